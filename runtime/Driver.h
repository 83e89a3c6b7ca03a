//===- Driver.h - A call in progress, and what it asks of a device --------===//

#ifndef RUNTIME_DRIVER_H
#define RUNTIME_DRIVER_H

#include "runtime/Program.h"

#ifdef __cplusplus
extern "C" {
#endif

struct tile_rt_properties {
  int64_t architecture; ///< Such as 90 for compute capability 9.0, or 0x942 for gfx942.
  int64_t processors;
  int64_t shared_bytes; ///< The most that a block may have.
};

/// How many elements' room a view takes before its address, and from it on. Empty if `after` is 0.
struct tile_rt_reach {
  int64_t before;
  int64_t after;
};

struct tile_rt_frame {
  const struct tile_rt_function *function;
  const struct tile_rt_variant *variant;
  tile_rt_body *body;            ///< The variant's own, or a tuned one.
  const int64_t *words;          ///< The variant's parameters.
  struct tile_rt_reach *reaches; ///< Of each parameter.
  struct tile_rt_span *spans;    ///< Likewise, once it `has_addresses`.
  bool has_addresses;
  tile_call call;

  tile_device device;
  struct tile_rt_properties properties;
  struct tile_rt_image *image;
  uint64_t context_number;
  bool switched_context;
  bool is_at_home; ///< Whether the launches go to the context that first loaded the image.
  int previous_device;

  /// False during the dry run, which makes every check and measures the workspace.
  bool launching;
  struct tile_rt_recording *recording; ///< Where the dry run notes its launches, or null.
  bool has_launched;
  /// A failure now only rules out a tuned body, and leaves no message.
  bool tentative;
  int64_t scratch_end;
  int64_t scratch_peak;
  /// Where to say why a variant does not fit. Null until none has, as formatting is slow.
  char *reason;
};

/// A tensor map's shape, innermost axis first.
struct tile_rt_map_shape {
  void *address;
  uint32_t rank;
  uint32_t element_bytes;
  uint32_t swizzle_bytes;
  uint64_t sizes[TILE_RT_MAP_RANK];
  uint64_t strides[TILE_RT_MAP_RANK]; ///< In bytes, from the second axis on.
  uint32_t box[TILE_RT_MAP_RANK];
};

struct tile_rt_launch_request {
  const struct tile_rt_kernel *kernel;
  const struct tile_rt_version *version;
  int64_t *words; ///< If the version has `parameter_bytes`, they begin here.
  /// Otherwise, the address of each word, then of each tensor map.
  void **parameters;
  int64_t trips; ///< From 1 to 2^31 - 1.
  bool overlaps; ///< It may start before the stream's last launch has ended.
};

/// One kind of device. Entries that it has no use for are null; only the first three are needed.
struct tile_rt_driver {
  uint64_t device_types; ///< A bit per DLPack device type.
  /// Fills in the properties of the frame's device.
  tile_status (*describe)(struct tile_rt_frame *frame);
  tile_status (*launch)(struct tile_rt_frame *frame, const struct tile_rt_launch_request *request);
  /// Makes the device current and loads the frame's image. `leave` follows even a failure.
  tile_status (*enter)(struct tile_rt_frame *frame);
  void (*leave)(struct tile_rt_frame *frame);
  bool (*encode_map)(void *map, const struct tile_rt_map_shape *shape);
  void (*unload)(struct tile_rt_image *image);
  int64_t most_threads_per_launch; ///< Of all blocks together.
};

extern const struct tile_rt_driver tile_rt_cpu_driver;
extern const struct tile_rt_driver tile_rt_cuda_driver;
extern const struct tile_rt_driver tile_rt_hip_driver;

/// Lets calls fill in the version's maps without the driver, if that gives the driver's own bytes.
void tile_rt_make_blanks(const struct tile_rt_driver *driver, struct tile_rt_version *version);

/// Sets this thread's message, after the function's name, and returns `status`.
__attribute__((cold, format(printf, 3, 4))) tile_status
tile_rt_fail(const struct tile_rt_frame *frame, tile_status status, const char *format, ...);

/// The bytes from `begin` up to `end` hold every element of a view. They are equal if it is empty.
struct tile_rt_span {
  uintptr_t begin;
  uintptr_t end;
};

struct tile_rt_span tile_rt_span_of(const int64_t *words, struct tile_rt_view view);

#ifdef __cplusplus
}
#endif

#endif
