//===- Array.h - A tensor in host memory, and the files that hold one -----===//

#ifndef COMPILER_RUN_ARRAY_H
#define COMPILER_RUN_ARRAY_H

#include "runtime/tile.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

#include <string>

namespace tile {

/// In place of a `TILE_CODE`, for the elements of a file that gives only their width.
inline constexpr uint8_t unnamedTypeCode = 3;

/// Little-endian items of whole bytes, with no gaps. Four-bit elements come two to an item.
struct Array {
  tile_dtype dtype;
  llvm::SmallVector<int64_t> shape;
  /// The axis with stride 1, or -1 at rank 0. The others are in row-major order.
  int64_t unitAxis;
  std::string bytes;

  int64_t rank() const { return static_cast<int64_t>(shape.size()); }
  int64_t itemBytes() const { return dtype.bits * dtype.lanes / 8; }
  llvm::SmallVector<int64_t> strides() const; ///< In items.
  void setUnitAxis(int64_t axis);             ///< Moves the items to suit.
};

/// The bytes that an array of this shape holds; nothing if a size is negative or that overflows.
std::optional<int64_t> byteCount(llvm::ArrayRef<int64_t> shape, int64_t itemBytes);

/// Fills `array.bytes` from `source`, where its items lie at `strides`.
void gatherItems(Array &array, llvm::StringRef source, llvm::ArrayRef<int64_t> strides);

/// Fortran order gives an array whose first axis has stride 1.
llvm::Expected<Array> parseNpy(llvm::StringRef file);

/// A type that NumPy lacks is written as unsigned integers.
std::string printNpy(Array array);

/// The tensor called `key`. Unless `isExact`, the only tensor of a file will do as well.
llvm::Expected<Array> parseSafetensors(llvm::StringRef file, llvm::StringRef key, bool isExact);

} // namespace tile

#endif
