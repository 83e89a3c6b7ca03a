//===- Call.c - One call of an exported function --------------------------===//
//
// Host code never reads tensor data, so a variant's body first runs dry: it makes
// its checks, measures its workspace and records its launches. A call that fails
// a check has therefore written nothing. A body that prints, or launches more
// than a recording holds, then runs a second time.
//
//===----------------------------------------------------------------------===//

#include "runtime/Checks.h"

#include <inttypes.h>
#include <string.h>

static int64_t most_words(const struct tile_rt_function *function) {
  int64_t most = 1;
  for (int64_t i = 0; i < function->variant_count; ++i)
    if (function->variants[i].word_count > most)
      most = function->variants[i].word_count;
  return most;
}

/// The product of the sizes' ratios, each taken as at least 1. It is 0 if any of them is above 2.
static double distance_to(const struct tile_rt_tuning *tuning,
                          const struct tile_rt_variant *variant, const int64_t *words) {
  double distance = 1;
  for (int64_t i = 0; i < variant->size_count; ++i) {
    int64_t given = words[variant->size_words[i]];
    int64_t tuned = tuning->sizes[i];
    if (given == tuned)
      continue;
    int64_t low = given < tuned ? given : tuned;
    int64_t high = given < tuned ? tuned : given;
    if (low <= 0 || high - low > low)
      return 0;
    distance *= (double)high / (double)low;
  }
  return distance;
}

static const struct tile_rt_tuning *nearest_tuning(const struct tile_rt_frame *frame) {
  const struct tile_rt_tuning *nearest = NULL;
  double least = 0;
  for (int64_t i = 0; i < frame->variant->tuning_count; ++i) {
    const struct tile_rt_tuning *tuning = &frame->variant->tunings[i];
    double distance = tuning->target == frame->image->target
                          ? distance_to(tuning, frame->variant, frame->words)
                          : 0;
    if (distance > 0 && (!nearest || distance < least)) {
      nearest = tuning;
      least = distance;
    }
  }
  return nearest;
}

static tile_status run_dry(struct tile_rt_frame *frame, tile_rt_body *body) {
  frame->body = body;
  frame->scratch_end = frame->scratch_peak = 0;
  if (frame->recording) {
    frame->recording->is_whole = true;
    frame->recording->launch_count = frame->recording->word_count = 0;
  }
  return body(frame, frame->words);
}

static tile_status try_variant(struct tile_rt_frame *frame, const struct tile_rt_variant *variant,
                               const int64_t *arguments, int64_t *words) {
  // The compiler gives equal names one address.
  if (variant->target && variant->target != frame->image->target)
    return tile_rt_reject(frame, "a variant is for %s, not %s", variant->target,
                          frame->image->target);
  tile_status status = tile_rt_bind_shapes(frame, variant, arguments, words);
  if (status != TILE_OK)
    return status;
  frame->variant = variant;
  frame->words = words;
  // Tuned constants may fail an assert that the defaults pass, which must not cost the caller.
  const struct tile_rt_tuning *tuning = nearest_tuning(frame);
  frame->tentative = true;
  // A bad address is reported last, once a variant is chosen.
  frame->has_addresses =
      frame->recording && tile_rt_bind_addresses(frame, arguments, words) == TILE_OK;
  bool is_tuned = tuning && run_dry(frame, tuning->body) == TILE_OK;
  frame->tentative = false;
  return is_tuned ? TILE_OK : run_dry(frame, variant->body);
}

/// Tries every variant again, this time for its reason.
__attribute__((noinline)) static tile_status
explain_refusal(struct tile_rt_frame *frame, const int64_t *arguments, int64_t *words) {
  char reason[TILE_RT_MESSAGE_BYTES] = "";
  char reasons[TILE_RT_MESSAGE_BYTES] = "";
  int distinct = 0;
  frame->reason = reason;
  for (int64_t i = 0; i < frame->function->variant_count; ++i) {
    try_variant(frame, &frame->function->variants[i], arguments, words);
    if (!strstr(reasons, reason))
      tile_rt_append(reasons, "%s%s", distinct++ ? "; " : "", reason);
  }
  frame->reason = NULL;
  return tile_rt_fail(frame, TILE_ERROR_ARGUMENT, "%s%s", distinct > 1 ? "no variant fits: " : "",
                      reasons);
}

/// Chooses the image and the variant, by its dry run.
static tile_status plan(struct tile_rt_frame *frame, const int64_t *arguments,
                        const tile_call *call, int64_t *words) {
  if (call && call->size < sizeof call->size)
    return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                        "argument 'call' has size %zu, expected sizeof(tile_call)", call->size);
  if (call && call->size >= sizeof *call)
    frame->call = *call;
  else if (call)
    memcpy(&frame->call, call, call->size);
  tile_status status = tile_rt_find_device(frame, arguments);
  if (status == TILE_OK)
    status = tile_rt_find_image(frame);
  if (status != TILE_OK)
    return status;
  for (int64_t i = 0; i < frame->function->variant_count; ++i) {
    status = try_variant(frame, &frame->function->variants[i], arguments, words);
    if (status != TILE_RT_MISMATCH)
      return status;
  }
  return explain_refusal(frame, arguments, words);
}

static tile_status check_workspace(struct tile_rt_frame *frame) {
  if (frame->scratch_peak == 0)
    return TILE_OK;
  size_t given = frame->call.workspace ? frame->call.workspace_bytes : 0;
  if (given < (size_t)frame->scratch_peak)
    return tile_rt_fail(frame, TILE_ERROR_WORKSPACE,
                        "the workspace has %zu bytes, but this call needs %" PRId64
                        " (see %s_workspace)",
                        given, frame->scratch_peak, frame->function->name);
  if ((uintptr_t)frame->call.workspace % TILE_WORKSPACE_ALIGNMENT != 0)
    return tile_rt_fail(frame, TILE_ERROR_WORKSPACE,
                        "the workspace is at address %p, which is not a multiple of %d",
                        frame->call.workspace, TILE_WORKSPACE_ALIGNMENT);
  return TILE_OK;
}

static tile_status check_memory(struct tile_rt_frame *frame, const int64_t *arguments,
                                int64_t *words) {
  tile_status status = frame->has_addresses ? check_workspace(frame)
                                            : tile_rt_bind_addresses(frame, arguments, words);
  return status == TILE_OK ? tile_rt_check_overlap(frame) : status;
}

/// Loads the frame's image on its device, and runs its variant there if it has one.
static tile_status run_on_device(struct tile_rt_frame *frame) {
  const struct tile_rt_driver *driver = frame->image->driver;
  tile_status status = driver->enter ? driver->enter(frame) : TILE_OK;
  if (status == TILE_OK && frame->variant && frame->recording->is_whole) {
    status = tile_rt_start(frame, frame->recording->launches, frame->recording->launch_count);
  } else if (status == TILE_OK && frame->variant) {
    frame->launching = true;
    frame->scratch_end = 0;
    status = frame->body(frame, frame->words);
  }
  if (driver->leave)
    driver->leave(frame);
  return status;
}

tile_status tile_rt_call(const struct tile_rt_function *function, const int64_t *arguments,
                         const tile_call *call) {
  struct tile_rt_reach reaches[function->parameter_count + 1];
  struct tile_rt_span spans[function->parameter_count + 1];
  struct tile_rt_recording recording;
  struct tile_rt_frame frame = {
      .function = function, .reaches = reaches, .spans = spans, .recording = &recording};
  int64_t words[most_words(function)];
  tile_status status = plan(&frame, arguments, call, words);
  if (status == TILE_OK)
    status = check_memory(&frame, arguments, words);
  return status == TILE_OK ? run_on_device(&frame) : status;
}

tile_status tile_rt_workspace(const struct tile_rt_function *function, const int64_t *arguments,
                              const tile_call *call, size_t *bytes) {
  struct tile_rt_reach reaches[function->parameter_count + 1];
  struct tile_rt_frame frame = {.function = function, .reaches = reaches};
  if (!bytes)
    return tile_rt_fail(&frame, TILE_ERROR_ARGUMENT, "argument 'bytes' is null");
  int64_t words[most_words(function)];
  tile_status status = plan(&frame, arguments, call, words);
  if (status == TILE_OK)
    *bytes = (size_t)frame.scratch_peak;
  return status;
}

tile_status tile_rt_load(const struct tile_rt_function *function, tile_device device) {
  struct tile_rt_frame frame = {.function = function, .device = device};
  tile_status status = tile_rt_find_image(&frame);
  return status == TILE_OK ? run_on_device(&frame) : status;
}
