//===- LoopEmitter.h - Loop nests and the buffers that they run over ------===//

#ifndef LOWERING_CPU_LOOPEMITTER_H
#define LOWERING_CPU_LOOPEMITTER_H

#include "lowering/scalar/Expr.h"

#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"

namespace tile::cpu {

/// One `i64` per axis of a tile.
using Position = llvm::SmallVector<mlir::Value, 4>;
using PositionFn = llvm::function_ref<void(const Position &)>;
using ElementFn = llvm::function_ref<mlir::Value(const Position &)>;

/// A tile in memory, in row-major order. Each element has at least a byte to itself.
struct Buffer {
  mlir::Value pointer;
  mlir::RankedTensorType type;
};

/// The type in which a buffer holds elements of `elementType`.
mlir::Type storageType(mlir::Type elementType);
int64_t storageBytes(mlir::Type elementType);

class LoopEmitter {
public:
  explicit LoopEmitter(mlir::ImplicitLocOpBuilder &b)
      : b(b), accesses(mlir::LLVM::AccessGroupAttr::get(b.getContext())) {}

  Expr expr(mlir::Value value) const { return {b, value}; }
  Expr index(int64_t value) const { return Expr::get(b, b.getI64Type(), value); }
  mlir::Type pointerType() const;

  /// The address of item `offset` in an array of `type`.
  mlir::Value advance(mlir::Value pointer, mlir::Type type, mlir::Value offset) const;
  /// Accesses a scalar, or a vector that is aligned only as its elements are.
  Expr read(mlir::Value address, mlir::Type type) const;
  void write(mlir::Value address, mlir::Value value) const;
  void copyBytes(mlir::Value to, mlir::Value from, mlir::Value count) const;

  /// The buffer lives until the end of the current block.
  Buffer allocate(mlir::RankedTensorType type) const;
  mlir::Value address(Buffer buffer, const Position &at) const;
  /// These two take and give register types.
  mlir::Value load(Buffer buffer, const Position &at) const;
  void store(Buffer buffer, const Position &at, mlir::Value element) const;
  void clear(Buffer buffer) const;
  void copy(Buffer to, Buffer from) const;
  void fill(Buffer buffer, ElementFn element) const;
  Buffer generate(mlir::RankedTensorType type, ElementFn element) const;

  void when(mlir::Value condition, llvm::function_ref<void()> body) const;
  /// A loop that is not worth LLVM's time to vectorise.
  void scalarLoop(mlir::Value begin, mlir::Value end, int64_t step,
                  llvm::function_ref<void(Expr)> body) const;
  /// Visits the positions of `shape` in row-major order.
  void forEach(llvm::ArrayRef<int64_t> shape, PositionFn body) const;
  /// The same, where no visit touches what another writes. LLVM often cannot tell that itself,
  /// since all buffers lie in one arena.
  void forEachIndependent(llvm::ArrayRef<int64_t> shape, PositionFn body) const;

  mlir::ImplicitLocOpBuilder &b;

private:
  void emitNest(llvm::ArrayRef<int64_t> shape, mlir::LLVM::LoopAnnotationAttr annotation,
                PositionFn body) const;

  /// Holds every `read` and `write`.
  mlir::LLVM::AccessGroupAttr accesses;
};

} // namespace tile::cpu

#endif
