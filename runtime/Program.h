//===- Program.h - What generated code and the runtime know of each other -===//
//
// Each object carries its own copy of the runtime, so nothing here is a stable
// interface. The compiler writes the tables below as constants
// (lowering/host/Tables.cpp); every field takes 8 bytes to keep that simple.
//
// Values travel as 64-bit words: a scalar is one word, and a view is its
// address, every size, then every stride.
//
//===----------------------------------------------------------------------===//

#ifndef RUNTIME_PROGRAM_H
#define RUNTIME_PROGRAM_H

#include "runtime/tile.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  /// A status that callers never see: this variant does not fit, so try the next.
  TILE_RT_MISMATCH = -1,
  TILE_RT_MESSAGE_BYTES = 1024,
  TILE_RT_MAP_BYTES = 128,
  TILE_RT_MAP_RANK = 5,
  TILE_RT_MAP_ROW_ALIGNMENT = 16,
  TILE_RT_CONTEXTS = 16,
};

struct tile_rt_driver;
struct tile_rt_frame;

/// Where a view lies among some words.
struct tile_rt_view {
  int64_t word;
  int64_t rank;
  int64_t bits;
};

/// See `RowRequirement` in lowering/gpu/DeviceCode.h.
struct tile_rt_requirement {
  struct tile_rt_view view;
  int64_t unit_axis;
  int64_t alignment;
};

/// See `MultipleRequirement` in lowering/gpu/DeviceCode.h.
struct tile_rt_multiple {
  int64_t word;
  int64_t factor;
};

/// See `StrideRequirement` in lowering/gpu/DeviceCode.h.
struct tile_rt_stride {
  struct tile_rt_view view;
  int64_t axis;
  int64_t largest;
};

/// See `RangeRequirement` in lowering/gpu/DeviceCode.h.
struct tile_rt_range {
  int64_t word;
  int64_t least;
  int64_t most;
};

/// See `TensorMap` in lowering/gpu/DeviceCode.h.
struct tile_rt_map {
  struct tile_rt_view view;
  const int64_t *axes;
  const int64_t *box;
  int64_t swizzle_bytes;
  int64_t boxes_per_copy;
  /// Whether all but the view's words is as in the map before, which may then be copied.
  int64_t is_like_previous;
};

/// Which launches a kernel may start before the end of, because it waits for them itself.
enum tile_rt_overlap { TILE_RT_OVERLAPS_NONE, TILE_RT_OVERLAPS_ANY, TILE_RT_OVERLAPS_SAME_CALL };

struct tile_rt_version {
  void *handle; ///< The driver's name for the loaded code; on the CPU, the function.
  /// What the driver loads. Null if that of the version before holds this one too.
  const void *code;
  // The driver's own, and null at first.
  void *library;
  void *function;
  /// The size of the kernel's parameters if a launch gives them in one piece, with the maps last.
  int64_t parameter_bytes;
  int64_t has_blanks;

  /// Room for each map, as it is for any tensor; see `tile_rt_make_blanks`.
  void *blanks;
  const char *symbol;
  int64_t word_count; ///< That of its kernel.
  int64_t threads;
  int64_t shared_bytes; ///< On the CPU, the size of a thread's arena.
  int64_t overlap;      ///< A tile_rt_overlap.
  int64_t persistent_blocks;
  int64_t cluster_blocks;
  int64_t cluster_axis;
  /// The driver lowers this to the clusters that every device in use can run at once.
  int64_t resident_clusters;
  int64_t requirement_count;
  const struct tile_rt_requirement *requirements;
  int64_t multiple_count;
  const struct tile_rt_multiple *multiples;
  int64_t map_count;
  const struct tile_rt_map *maps;
  int64_t stride_count;
  const struct tile_rt_stride *strides;
  int64_t range_count;
  const struct tile_rt_range *ranges;
  int64_t most_trips;
};

/// A kernel's words are the number of its first trip, the grid's extents, then its arguments.
struct tile_rt_kernel {
  const char *name;
  int64_t index;
  int64_t grid_rank;
  int64_t word_count;
  int64_t view_count;
  const struct tile_rt_view *views;
};

/// The kernels of a program, in a form that some devices can load.
struct tile_rt_image {
  const char *target;
  const struct tile_rt_driver *driver;
  int64_t first_architecture;
  int64_t last_architecture;
  /// Kernel `i` has the versions from `kernel_starts[i]` up to `kernel_starts[i + 1]`.
  const int64_t *kernel_starts;
  int64_t version_count;
  struct tile_rt_version *versions;

  // The driver's own, and zero at first.
  void *library;
  uint64_t home_context;
  int64_t home_device;
  uint64_t load_count;
  uint64_t loaded_contexts[TILE_RT_CONTEXTS];
};

/// A device runs the first image that suits it.
struct tile_rt_program {
  int64_t image_count;
  struct tile_rt_image *images;
};

struct tile_rt_parameter {
  const char *name;
  struct tile_rt_view view; ///< Among the variant's words. A scalar has rank -1.
  int64_t code;
  const int64_t *sizes; ///< Negative where any size will do.
  int64_t unit_axis;    ///< Or -1.
  int64_t optional;
  int64_t written;
};

// NOLINTNEXTLINE(modernize-use-using)
typedef tile_status tile_rt_body(struct tile_rt_frame *frame, const int64_t *words);

/// Another body for a variant, which takes its calls near one shape.
struct tile_rt_tuning {
  tile_rt_body *body;
  const char *target;
  const int64_t *sizes;
};

struct tile_rt_variant {
  tile_rt_body *body;
  const char *target; ///< Or null, to serve all.
  int64_t word_count;
  const struct tile_rt_parameter *parameters;
  int64_t size_count;
  const int64_t *size_words; ///< Where a call has the sizes that each tuning lists.
  int64_t tuning_count;
  const struct tile_rt_tuning *tunings;
};

struct tile_rt_function {
  const char *name;
  const struct tile_rt_program *program;
  int64_t parameter_count;
  int64_t variant_count;
  const struct tile_rt_variant *variants;
};

// The exported functions are these three. `arguments` has a word per parameter: the address of a
// tile_tensor, or the bits of a scalar.

tile_status tile_rt_call(const struct tile_rt_function *function, const int64_t *arguments,
                         const tile_call *call);
tile_status tile_rt_workspace(const struct tile_rt_function *function, const int64_t *arguments,
                              const tile_call *call, size_t *bytes);
tile_status tile_rt_load(const struct tile_rt_function *function, tile_device device);

/// Frees what the drivers hold for `program`, when its object is unloaded.
void tile_rt_unload(const struct tile_rt_program *program);

// A variant's body calls these, and returns at once any status but TILE_OK.

/// Reports a failed `tile.require`. `{0}`, `{1}`, ... in the message stand for `values`.
tile_status tile_rt_refuse(struct tile_rt_frame *frame, const char *message, const int64_t *values,
                           int64_t value_count, int64_t selects);
/// Given the sizes in `view`, fills in the address and the strides.
tile_status tile_rt_scratch(struct tile_rt_frame *frame, int64_t *view, int64_t rank, int64_t bits);
/// The end of the scratch in use, and a way back to it.
int64_t tile_rt_scratch_mark(struct tile_rt_frame *frame);
void tile_rt_scratch_release(struct tile_rt_frame *frame, int64_t mark);
int64_t tile_rt_processors(struct tile_rt_frame *frame);
/// Where the next launch's words go: in `words`, or where the runtime keeps them. Null in a run
/// that only checks and measures. The grid's extents go in `words` in any case.
int64_t *tile_rt_place_arguments(struct tile_rt_frame *frame, const struct tile_rt_kernel *kernel,
                                 int64_t *words);
/// Fills in the first word itself.
tile_status tile_rt_launch(struct tile_rt_frame *frame, const struct tile_rt_kernel *kernel,
                           int64_t *words);

#ifdef __cplusplus
}
#endif

#endif
