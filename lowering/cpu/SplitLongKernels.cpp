//===- SplitLongKernels.cpp - Keep each function short for LLVM -----------===//
//
// LLVM's loop passes and register allocator take time that is quadratic in the
// number of a function's loops and branches. Long runs of them become functions.
//
// Expects:  structured control flow, on values of the machine's own types.
// Leaves:   kernels of ordinary length, and ops that call the runtime, which may
//           have to end the kernel.
//
//===----------------------------------------------------------------------===//

#include "lowering/cpu/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace tile::cpu {

/// These count the ops that have regions.
static constexpr int64_t longestKernel = 400;
static constexpr int64_t partLength = 100;

static int64_t lengthOf(Operation *root) {
  int64_t length = 0;
  root->walk([&](Operation *op) { length += op->getNumRegions() > 0 ? 1 : 0; });
  return length;
}

/// Replaces consecutive ops with a call.
static void outline(ArrayRef<Operation *> ops, func::FuncOp kernel, int64_t number) {
  DenseSet<Operation *> inside;
  for (Operation *op : ops)
    op->walk([&](Operation *nested) { inside.insert(nested); });
  auto isOutside = [&](Operation *op) { return !inside.contains(op); };

  SetVector<Value> inputs, constants;
  SmallVector<Value> outputs;
  for (Operation *op : ops) {
    op->walk([&](Operation *nested) {
      for (Value operand : nested->getOperands()) {
        Operation *source = operand.getDefiningOp();
        if (isOutside(source ? source : operand.getParentBlock()->getParentOp()))
          (source && source->hasTrait<OpTrait::ConstantLike>() ? constants : inputs)
              .insert(operand);
      }
    });
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUsers(), isOutside))
        outputs.push_back(result);
  }

  ImplicitLocOpBuilder b(ops.front()->getLoc(), kernel);
  ValueRange arguments = inputs.getArrayRef();
  auto part = func::FuncOp::create(b, ("tile.part." + Twine(number)).str(),
                                   b.getFunctionType(arguments, ValueRange(outputs)));
  part->setAttr("llvm.linkage", b.getAttr<LLVM::LinkageAttr>(LLVM::Linkage::Internal));
  Block *body = part.addEntryBlock();
  b.setInsertionPoint(ops.front());
  auto call = func::CallOp::create(b, part, arguments);
  for (auto [output, result] : llvm::zip_equal(outputs, call.getResults()))
    output.replaceUsesWithIf(result, [&](OpOperand &use) { return isOutside(use.getOwner()); });

  IRMapping within;
  within.map(arguments, body->getArguments());
  b.setInsertionPointToEnd(body);
  for (Value constant : constants)
    b.clone(*constant.getDefiningOp(), within);
  for (Operation *op : ops)
    op->moveBefore(body, body->end());
  func::ReturnOp::create(b, outputs);
  for (Operation *op : inside)
    for (OpOperand &operand : op->getOpOperands())
      operand.set(within.lookupOrDefault(operand.get()));
}

void splitLongKernels(ModuleOp module) {
  int64_t parts = 0;
  for (func::FuncOp kernel : llvm::to_vector(module.getOps<func::FuncOp>())) {
    if (lengthOf(kernel) <= longestKernel)
      continue;
    // Inner blocks come first, so a long loop is short by the time that it is counted.
    SmallVector<Block *> blocks;
    kernel.walk([&](Block *block) { blocks.push_back(block); });
    for (Block *block : blocks) {
      SmallVector<Operation *> run;
      int64_t length = 0;
      for (Operation &op : llvm::make_early_inc_range(block->without_terminator())) {
        if (op.walk([](LLVM::CallOp) { return WalkResult::interrupt(); }).wasInterrupted()) {
          if (std::exchange(length, 0) > 0)
            outline(run, kernel, parts++);
          run.clear();
        } else if (!op.hasTrait<OpTrait::ConstantLike>()) {
          run.push_back(&op);
          if ((length += lengthOf(&op)) >= partLength) {
            outline(std::exchange(run, {}), kernel, parts++);
            length = 0;
          }
        }
      }
    }
  }
}

} // namespace tile::cpu
