//===- Words.h - Elements packed in 32-bit words --------------------------===//

#ifndef LOWERING_GPU_THREADS_WORDS_H
#define LOWERING_GPU_THREADS_WORDS_H

#include "lowering/gpu/threads/Machine.h"

namespace tile {

/// Packs and unpacks elements, remembering which word each came from. Packing them again then
/// costs nothing, or one byte permute, and the unpacking is left dead.
class Words {
public:
  struct Origin {
    mlir::Value word;
    unsigned shift = 0;
  };

  Words(mlir::ImplicitLocOpBuilder &builder, Machine &machine, bool permutesBytes)
      : b(builder), machine(machine), permutesBytes(permutesBytes) {}

  /// The first element takes the lowest bits. Bits past the last one are unspecified.
  Values pack(mlir::ValueRange elements);
  Values unpack(mlir::ValueRange words, mlir::Type element, int64_t count);

  /// A word that holds this element of at most 32 bits, and where.
  Origin locate(mlir::Value element);
  mlir::Value elementAt(Origin origin, mlir::Type type);

  /// A word that holds these two elements side by side, and which of its pairs they are.
  std::pair<mlir::Value, int> packPair(mlir::Value low, mlir::Value high);

  /// A 16-bit element in the high half of a word whose low half is zero.
  mlir::Value inHighHalf(mlir::Value element);

private:
  mlir::Value packWord(mlir::ValueRange elements);
  mlir::Value reuseWords(mlir::ValueRange elements, unsigned bits);

  mlir::ImplicitLocOpBuilder &b;
  Machine &machine;
  bool permutesBytes;
  llvm::DenseMap<mlir::Value, Origin> origins;
};

} // namespace tile

#endif
