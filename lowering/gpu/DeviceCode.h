//===- DeviceCode.h - What the GPU pipeline hands to the host side --------===//
//
// A kernel's parameters, in order:
//
//   i64                   the number of its first trip; block `i` runs trip `first + i`
//   i64 per grid axis     the extents; trips count through them, last axis fastest
//   per launch argument   a view: its pointer, every size, then every stride (i64, in elements,
//                         four-bit types too); a scalar: its bits in the low end of an i64
//   128 bytes per map     the version's tensor maps, each 64-byte aligned
//
// An absent view has a null pointer, and sizes and strides of 0. In a version with `mostTrips`, the
// upper half of each extent `n` but the first holds ceil(2^(31 + ceil(log2 n)) / n).
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_GPU_DEVICECODE_H
#define LOWERING_GPU_DEVICECODE_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Module.h"

#include <string>

namespace tile {

/// A version needs this view to have stride 1 along `unitAxis`, and its pointer and other strides
/// to be multiples of `alignment` bytes. Axes of size 1 and empty or absent views always qualify.
struct RowRequirement {
  unsigned argument; ///< Among the launch's `arguments`.
  unsigned unitAxis;
  unsigned alignment;
};

/// A version needs a size of this view, or this integer if `axis` is -1, to be a multiple of
/// `factor`, which is a power of two.
struct MultipleRequirement {
  unsigned argument;
  int axis;
  unsigned factor;
};

/// A version needs this view's stride along `axis` to be from 0 to `largest`, unless the axis has
/// at most one element.
struct StrideRequirement {
  unsigned argument;
  unsigned axis;
  int64_t largest;
};

/// The limit of sizes, strides and trips in a version with 32-bit indices. It leaves room for some
/// tiles below 2^31.
inline constexpr int64_t largestIndex = 2'000'000'000;

/// A version needs a size of this view, this integer if `axis` is -1, or an extent of the grid to
/// be from `least` to `most`.
struct RangeRequirement {
  static constexpr int grid = -1;
  int argument;
  int axis;
  int64_t least, most;
};

/// A tiled tensor map that the host encodes for each launch, with no interleave and zero fill.
/// Elements are unsigned integers of the view's width; four-bit types count in bytes. A version
/// whose maps cannot be encoded (an empty view, a size from 2^31, a stride that is not positive
/// or too large) does not fit the call.
struct TensorMap {
  unsigned argument;
  llvm::SmallVector<unsigned> axes; ///< Every axis of the view, innermost first.
  llvm::SmallVector<unsigned> box;  ///< In the order of `axes`.
  unsigned swizzleBytes;            ///< 0, 32, 64 or 128.
  /// If above 1, rows are cut into pieces as wide as the box. One more axis, the outermost, counts
  /// those, and a copy takes this many.
  unsigned boxesPerCopy = 1;

  bool operator==(const TensorMap &) const = default;
};

/// Which launches a kernel may start before the end of, because it waits for them itself.
enum class Overlap : uint8_t { None, Any, OfSameCall };

struct KernelVersion {
  std::string symbol;
  unsigned threads = 0;
  unsigned sharedBytes = 0; ///< Dynamic shared memory.
  unsigned tensorColumns = 0;
  Overlap overlap = Overlap::None;
  /// If not 0, at most this many blocks are launched per processor, and they share out all trips.
  unsigned persistentBlocks = 0;
  /// Blocks are launched in clusters of this many. The grid's extent along `clusterAxis`, or the
  /// number of all trips if that is -1, counts as rounded up to a multiple.
  unsigned clusterBlocks = 1;
  int clusterAxis = -1;
  llvm::SmallVector<RowRequirement> requirements;
  llvm::SmallVector<MultipleRequirement> multiples;
  llvm::SmallVector<TensorMap> tensorMaps;
  llvm::SmallVector<StrideRequirement> strides;
  llvm::SmallVector<RangeRequirement> ranges;
  /// If not 0, the version takes no more trips than this, and gets reciprocals with its extents.
  int64_t mostTrips = 0;
};

/// Every kernel of a module, for one target.
struct DeviceCode {
  /// By the name in `tile.launch`. A call takes the first version that fits; the last always does.
  llvm::StringMap<llvm::SmallVector<KernelVersion, 2>> kernels;
  /// Optimised, as the back end receives it and the simulator executes it.
  std::unique_ptr<llvm::Module> module;
};

struct GpuOptions {
  std::string target;
  bool explain = false;  ///< Report each plan, and each fast path not taken, as remarks.
  bool lineInfo = false; ///< Keep source lines in the LLVM module.
  bool simulate = false; ///< Keep `tile.print` and `tile.assert`, which only the simulator can run.
};

/// The GPU targets that this compiler knows.
llvm::SmallVector<llvm::StringRef> gpuTargetNames();

/// The MLIR stages between outlined kernels and LLVM IR, in order.
llvm::SmallVector<llvm::StringRef> gpuStageNames(llvm::StringRef target);

/// What a target's vendor calls its code.
struct GpuFormats {
  llvm::StringLiteral assembly;
  llvm::StringLiteral binary;
};

GpuFormats gpuFormats(llvm::StringRef target);

/// Lowers the kernels of `module` in place, up to and including `lastStage`, and drops the rest.
mlir::LogicalResult lowerGpuKernels(mlir::ModuleOp module, const GpuOptions &options,
                                    llvm::StringRef lastStage);

/// Compiles the kernels of `module`, which stays as it is. Failures are reported as diagnostics.
mlir::FailureOr<DeviceCode> compileGpuKernels(mlir::ModuleOp module, const GpuOptions &options,
                                              llvm::LLVMContext &context);

/// The assembly text of `code`: PTX for an NVIDIA target.
mlir::FailureOr<std::string> emitGpuAssembly(const DeviceCode &code, const GpuOptions &options);

/// The relocatable object of `code`, for a target whose machine code LLVM writes itself.
mlir::FailureOr<std::string> emitGpuObject(const DeviceCode &code, const GpuOptions &options);

/// For a context or tool that runs the above.
void registerGpuDialects(mlir::DialectRegistry &registry);
void registerGpuPasses();

} // namespace tile

#endif
