//===- PlaceBuffers.cpp - Give each buffer its place in the arena ---------===//
//
// Tiles can be far larger than a thread's stack. A buffer lives from its
// `llvm.alloca` to the end of the last op in that block which holds a use, so one
// that a loop uses lives through the whole loop. Places are chosen by first fit.
//
// Expects:  kernels as loops, whose buffers are arrays of a constant number of bytes.
// Ensures:  no `llvm.alloca`; each kernel states the size of its arena.
//
//===----------------------------------------------------------------------===//

#include "lowering/cpu/CpuCode.h"
#include "lowering/cpu/LoopEmitter.h"
#include "lowering/cpu/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

#include <map>

using namespace mlir;

namespace tile::cpu {
namespace {

/// The parts of an arena that are in use.
class FirstFit {
public:
  int64_t take(int64_t bytes) {
    int64_t offset = 0;
    for (auto [begin, end] : taken) {
      if (begin - offset >= bytes)
        break;
      offset = end;
    }
    taken[offset] = offset + bytes;
    peak = std::max(peak, offset + bytes);
    return offset;
  }
  void release(int64_t offset) { taken.erase(offset); }
  int64_t peakBytes() const { return peak; }

private:
  std::map<int64_t, int64_t> taken;
  int64_t peak = 0;
};

} // namespace

/// The last op of the buffer's block that reaches it, directly or through a derived address.
static Operation *findLastUse(LLVM::AllocaOp buffer) {
  Operation *last = buffer;
  SmallVector<Operation *> users(buffer->getUsers());
  while (!users.empty()) {
    Operation *user = users.pop_back_val();
    if (isa<LLVM::GEPOp>(user))
      llvm::append_range(users, user->getUsers());
    Operation *holder = buffer->getBlock()->findAncestorOpInBlock(*user);
    if (holder && last->isBeforeInBlock(holder))
      last = holder;
  }
  return last;
}

static LogicalResult placeBuffers(func::FuncOp kernel) {
  FirstFit arena;
  SmallVector<std::pair<LLVM::AllocaOp, int64_t>> places;
  DenseMap<Operation *, SmallVector<int64_t>> releasedAfter;
  // The walk reaches an op after those inside it.
  WalkResult walk = kernel.walk([&](Operation *op) -> WalkResult {
    if (auto buffer = dyn_cast<LLVM::AllocaOp>(op)) {
      APInt bytes;
      if (!buffer.getElemType().isInteger(8) ||
          !matchPattern(buffer.getArraySize(), m_ConstantInt(&bytes)))
        return buffer.emitOpError("is not a constant number of bytes");
      int64_t offset = arena.take(
          llvm::alignToPowerOf2(std::max<int64_t>(bytes.getSExtValue(), 1), cpuArenaAlignment));
      if (arena.peakBytes() > maxArenaBytes)
        return emitError(buffer.getLoc())
               << "the tiles in use here take " << arena.peakBytes()
               << " bytes, and the cpu target's limit is " << maxArenaBytes;
      places.emplace_back(buffer, offset);
      releasedAfter[findLastUse(buffer)].push_back(offset);
    }
    for (int64_t offset : releasedAfter.lookup(op))
      arena.release(offset);
    return WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return failure();

  for (auto [buffer, offset] : places) {
    ImplicitLocOpBuilder b(buffer.getLoc(), buffer);
    LoopEmitter loops(b);
    buffer.replaceAllUsesWith(
        loops.advance(kernel.getArgument(Arena), b.getI8Type(), loops.index(offset)));
    buffer.erase();
  }
  Builder b(kernel);
  kernel.setArgAttr(Arena, LLVM::LLVMDialect::getAlignAttrName(),
                    b.getI64IntegerAttr(cpuArenaAlignment));
  kernel->setAttr(arenaBytesAttr, b.getI64IntegerAttr(arena.peakBytes()));
  return success();
}

LogicalResult placeBuffers(ModuleOp module) {
  for (auto kernel : module.getOps<func::FuncOp>()) {
    if (kernel.getNumArguments() != Arena + 1 ||
        !isa<LLVM::LLVMPointerType>(kernel.getArgumentTypes()[Arena]))
      return kernel.emitError("expected a kernel that has been lowered to loops");
    if (failed(placeBuffers(kernel)))
      return failure();
  }
  return success();
}

} // namespace tile::cpu
