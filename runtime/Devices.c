//===- Devices.c - From the tensors' device to the code that runs ---------===//

#include "runtime/Checks.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/// Pinned and managed memory run the code of the device that they belong to.
static tile_device executor_of(tile_device device) {
  if (device.device_type == TILE_CPU || device.device_type == TILE_CUDA_HOST ||
      device.device_type == TILE_ROCM_HOST)
    return tile_cpu();
  return device.device_type == TILE_CUDA_MANAGED ? tile_cuda(device.device_id) : device;
}

static bool is_same(tile_device a, tile_device b) { return memcmp(&a, &b, sizeof a) == 0; }

struct device_name {
  char text[48];
};

static struct device_name name_of(tile_device device) {
  struct device_name name = {"cpu"};
  if (device.device_type == TILE_CUDA || device.device_type == TILE_ROCM)
    snprintf(name.text, sizeof name.text, "%s:%d",
             device.device_type == TILE_CUDA ? "cuda" : "rocm", device.device_id);
  else if (device.device_type != TILE_CPU)
    snprintf(name.text, sizeof name.text, "device type %d", device.device_type);
  return name;
}

static bool serves(const struct tile_rt_image *image, tile_device device) {
  return (uint32_t)device.device_type < 64 &&
         (image->driver->device_types >> device.device_type & 1);
}

static bool any_serves(const struct tile_rt_program *program, tile_device device) {
  for (int64_t i = 0; i < program->image_count; ++i)
    if (serves(&program->images[i], device))
      return true;
  return false;
}

/// The best `--target` for a device whose architecture is known, or else is 0. NULL if none runs.
static const char *target_for(tile_device device, int64_t architecture) {
  if (device.device_type == TILE_CUDA) {
    if (architecture == 90 || architecture == 100)
      return architecture == 90 ? "sm_90a" : "sm_100a";
    // Its PTX runs on every later chip.
    return architecture == 0 || architecture >= 80 ? "sm_80" : NULL;
  }
  if (device.device_type == TILE_ROCM) {
    if (architecture == 0x942 || architecture == 0x950)
      return architecture == 0x942 ? "gfx942" : "gfx950";
    return architecture == 0 ? "gfx942 or gfx950" : NULL;
  }
  return device.device_type == TILE_CPU ? "cpu" : NULL;
}

static tile_status fail_for_lack_of_code(struct tile_rt_frame *frame, const char *subject,
                                         int64_t architecture) {
  const struct tile_rt_program *program = frame->function->program;
  char targets[TILE_RT_MESSAGE_BYTES] = "";
  for (int64_t i = 0; i < program->image_count; ++i)
    if (i == 0 || program->images[i].target != program->images[i - 1].target)
      tile_rt_append(targets, "%s%s", i ? ", " : "", program->images[i].target);
  const char *missing = target_for(frame->device, architecture);
  return tile_rt_fail(frame, TILE_ERROR_DEVICE, "%s, but this object has code only for %s; %s%s",
                      subject, targets, missing ? "add --target " : "no target runs on it",
                      missing ? missing : "");
}

tile_status tile_rt_find_device(struct tile_rt_frame *frame, const int64_t *arguments) {
  const struct tile_rt_function *function = frame->function;
  const struct tile_rt_parameter *parameters = function->variants[0].parameters;
  const char *first = NULL;
  const tile_device *first_device = NULL;
  for (int64_t i = 0; i < function->parameter_count; ++i) {
    if (parameters[i].view.rank < 0 || !arguments[i])
      continue;
    const tile_device *device = &((const tile_tensor *)arguments[i])->device;
    if (!first) {
      first = parameters[i].name;
      first_device = device;
      frame->device = executor_of(*device);
    } else if (!is_same(*device, *first_device) && !is_same(executor_of(*device), frame->device)) {
      return tile_rt_fail(frame, TILE_ERROR_ARGUMENT, "argument '%s' is on %s, but '%s' is on %s",
                          parameters[i].name, name_of(executor_of(*device)).text, first,
                          name_of(frame->device).text);
    }
  }
  if (!first) {
    frame->device = any_serves(function->program, tile_cuda(0)) ? tile_cuda(0) : tile_rocm(0);
    if (any_serves(function->program, tile_cpu()))
      frame->device = tile_cpu();
  } else if (!any_serves(function->program, frame->device)) {
    char subject[TILE_RT_MESSAGE_BYTES] = "";
    tile_rt_append(subject, "argument '%s' is on %s", first, name_of(frame->device).text);
    return fail_for_lack_of_code(frame, subject, 0);
  }
  return TILE_OK;
}

tile_status tile_rt_find_image(struct tile_rt_frame *frame) {
  const struct tile_rt_program *program = frame->function->program;
  frame->device = executor_of(frame->device);
  bool described = false;
  for (int64_t i = 0; i < program->image_count; ++i) {
    struct tile_rt_image *image = &program->images[i];
    if (!serves(image, frame->device))
      continue;
    frame->image = image;
    tile_status status = described ? TILE_OK : image->driver->describe(frame);
    if (status != TILE_OK)
      return status;
    described = true;
    if (image->first_architecture <= frame->properties.architecture &&
        frame->properties.architecture <= image->last_architecture)
      return TILE_OK;
  }
  char subject[TILE_RT_MESSAGE_BYTES] = "";
  tile_rt_append(subject, "the device is %s", name_of(frame->device).text);
  if (described && frame->device.device_type == TILE_ROCM)
    tile_rt_append(subject, ", a gfx%" PRIx64, frame->properties.architecture);
  else if (described)
    tile_rt_append(subject, ", of architecture %" PRId64, frame->properties.architecture);
  return fail_for_lack_of_code(frame, subject, described ? frame->properties.architecture : 0);
}

int64_t tile_rt_processors(struct tile_rt_frame *frame) { return frame->properties.processors; }

void tile_rt_unload(const struct tile_rt_program *program) {
  for (int64_t i = 0; i < program->image_count; ++i)
    if (program->images[i].driver->unload)
      program->images[i].driver->unload(&program->images[i]);
}
