//===- Instruction.h - One PTX instruction as inline assembly -------------===//
//
// For what LLVM has no intrinsic for, and for predicated accesses: a branch
// around each would keep the loads of a tile from being issued together.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_NVVM_INSTRUCTION_H
#define LOWERING_NVVM_INSTRUCTION_H

#include "lowering/gpu/threads/Machine.h"

namespace tile {

/// The methods that add operands return how the text refers to them. Add outputs first.
class Instruction {
public:
  explicit Instruction(mlir::ImplicitLocOpBuilder &builder) : b(builder) {}

  std::string output(mlir::Type type);
  /// Outputs that keep `initial` unless the instruction writes them, as a list in braces.
  std::string updates(mlir::ValueRange initial);
  /// A pointer to shared memory is passed as its 32-bit address.
  std::string input(mlir::Value value);
  std::string inputs(mlir::ValueRange values);
  /// The prefix that makes the instruction conditional; empty if `active` is null.
  std::string predicate(mlir::Value active) { return active ? "@" + input(active) + " " : ""; }

  /// Emits an instruction that LLVM neither drops nor moves past any access to memory.
  Values emit(const llvm::Twine &text) { return create(text, true); }
  mlir::Value emitPure(const llvm::Twine &text) { return create(text, false).front(); }

private:
  Values create(const llvm::Twine &text, bool hasEffects);

  mlir::ImplicitLocOpBuilder &b;
  llvm::SmallVector<mlir::Type> outputs;
  Values operands;
  llvm::SmallVector<std::pair<size_t, mlir::Value>> tied;
};

} // namespace tile

#endif
