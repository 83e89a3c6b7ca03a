//===- LongFunctions.cpp - Call maths that is too long to repeat ----------===//
//
// A sine is a hundred instructions for each value that a thread holds, and the
// assemblers take more than linear time over a long kernel. Where such functions
// add up to very much code, each is emitted once and called.
//
// Expects:  layouts.
// Leaves:   the hardware's approximations; and kernels with asynchronous dots or
//           a producer, whose registers a call would disturb.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/threads/LongFunctions.h"

#include "lowering/gpu/Stages.h"
#include "lowering/scalar/Scalars.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace tile;

static constexpr int64_t mostInlinedOps = 16'000;
/// Unit on an elementwise op.
static constexpr StringLiteral called = "plan.called";

static bool isLongFunction(Operation *op) {
  if (isa<math::SinOp, math::CosOp, math::TanhOp, math::ErfOp, math::LogOp, math::Log2Op,
          arith::RemFOp>(op))
    return true;
  auto gate = dyn_cast<GateOp>(op);
  return (gate || isa<math::ExpOp, math::Exp2Op>(op)) &&
         (getElementTypeOrSelf(op->getResult(0)).isF64() ||
          (gate && gate.getActivation() == Activation::Gelu));
}

static SmallVector<Type> elementTypes(ValueRange values) {
  return llvm::map_to_vector(values,
                             [](Value value) { return registerType(getElementTypeOrSelf(value)); });
}

/// Fills the empty `block` with one element of `op`, computed from the block's arguments.
static Value emitInto(Block &block, Operation *op) {
  for (Type type : elementTypes(op->getOperands()))
    block.addArgument(type, op->getLoc());
  ImplicitLocOpBuilder b(op->getLoc(), op->getContext());
  b.setInsertionPointToEnd(&block);
  return emitElementwise(b, op, block.getArguments());
}

static std::string functionName(Operation *op) {
  std::string name = "tile_" + op->getName().stripDialect().str();
  llvm::raw_string_ostream out(name);
  if (auto gate = dyn_cast<GateOp>(op))
    out << "_" << stringifyActivation(gate.getActivation());
  out << "_" << getElementTypeOrSelf(op->getResult(0));
  return name;
}

LogicalResult tile::callLongFunctions(Kernel &kernel) {
  if (kernel.hasProducer() || !collect<lower::AsyncDotOp>(kernel.function).empty())
    return success();
  SmallVector<Operation *> ops;
  llvm::StringMap<int64_t> lengths;
  int64_t total = 0;
  kernel.function.walk([&](Operation *op) {
    if (!isLongFunction(op))
      return;
    auto [length, isNew] = lengths.try_emplace(functionName(op));
    if (isNew) {
      Block trial;
      emitInto(trial, op);
      length->second = llvm::count_if(
          trial, [](Operation &each) { return !each.hasTrait<OpTrait::ConstantLike>(); });
    }
    Value result = op->getResult(0);
    total +=
        length->second * (isTile(result) ? countRegisters(layoutOf(result), shapeOf(result)) : 1);
    ops.push_back(op);
  });
  if (total <= mostInlinedOps)
    return success();
  for (Operation *op : ops)
    op->setAttr(called, UnitAttr::get(op->getContext()));
  kernel.explain(kernel.function, "maths functions would take " + Twine(total) +
                                      " instructions in each thread, and past " +
                                      Twine(mostInlinedOps) + " they are called and not inlined");
  return success();
}

Value tile::emitInlineOrCall(ImplicitLocOpBuilder &b, Operation *op, ValueRange operands) {
  if (!op->hasAttr(called))
    return emitElementwise(b, op, operands);
  auto module = op->getParentOfType<ModuleOp>();
  std::string name = functionName(op);
  auto function = module.lookupSymbol<LLVM::LLVMFuncOp>(name);
  if (!function) {
    auto outer = ImplicitLocOpBuilder::atBlockBegin(op->getLoc(), module.getBody());
    auto type = LLVM::LLVMFunctionType::get(elementTypes(op->getResults()).front(),
                                            elementTypes(op->getOperands()));
    function = LLVM::LLVMFuncOp::create(outer, name, type, LLVM::Linkage::Internal);
    function.setNoInline(true);
    function.setNoUnwind(true);
    function.setWillReturn(true);
    function.setMemoryEffectsAttr(LLVM::MemoryEffectsAttr::get(
        b.getContext(), SmallVector<LLVM::ModRefInfo>(6, LLVM::ModRefInfo::NoModRef)));
    Block &body = function.getBody().emplaceBlock();
    Value result = emitInto(body, op);
    outer.setInsertionPointToEnd(&body);
    LLVM::ReturnOp::create(outer, result);
  }
  return LLVM::CallOp::create(b, function, operands).getResult();
}
