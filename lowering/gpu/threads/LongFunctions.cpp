//===- LongFunctions.cpp - Call maths that is too long to repeat ----------===//
//
// A sine is a hundred instructions for each value that a thread holds, and the
// assemblers take more than linear time over a long kernel. They also expand each
// division and root into branches. Where such functions add up to very much code,
// each is emitted once and called.
//
// Expects:  layouts.
// Rejects:  more calls than ptxas assembles in about linear time.
// Leaves:   the hardware's approximations, and divisions that become products.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/threads/LongFunctions.h"

#include "lowering/gpu/Stages.h"
#include "lowering/scalar/Expr.h"
#include "lowering/scalar/Scalars.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace tile;

static constexpr int64_t mostInlinedOps = 16'000;
/// A call makes ptxas serialise asynchronous dots, so their kernels put up with more.
static constexpr int64_t mostInlinedBesideDots = 48'000;
static constexpr int64_t mostValues = 2048;
/// What an assembler's expansion costs it, counted in plain instructions.
static constexpr int64_t expansionOps = 40;
/// Unit on an elementwise op.
static constexpr StringLiteral called = "plan.called";

static bool isExpandedByAssembler(Operation *op) {
  if (isa<arith::DivSIOp, arith::RemSIOp, arith::FloorDivSIOp, arith::CeilDivSIOp, arith::DivUIOp,
          arith::RemUIOp, arith::CeilDivUIOp>(op))
    return !matchPattern(op->getOperand(1), m_Constant());
  if (APFloat divisor(0.0); isa<arith::DivFOp>(op))
    return !matchPattern(op->getOperand(1), m_ConstantFloat(&divisor)) ||
           !divisor.getExactInverse(nullptr);
  return isa<math::SqrtOp>(op);
}

static bool isLongFunction(Operation *op) {
  if (isExpandedByAssembler(op) || isa<math::SinOp, math::CosOp, math::TanhOp, math::ErfOp,
                                       math::LogOp, math::Log2Op, arith::RemFOp>(op))
    return true;
  auto gate = dyn_cast<GateOp>(op);
  return (gate || isa<math::ExpOp, math::Exp2Op, math::RsqrtOp>(op)) &&
         (getElementTypeOrSelf(op->getResult(0)).isF64() ||
          (gate && gate.getActivation() == Activation::Gelu));
}

/// Whether `op` rounds to a storage float for which the target has no instruction.
static bool narrowsInSoftware(const Target &target, Operation *op) {
  Type to = isa<ConvertOp>(op) ? getElementTypeOrSelf(op->getResult(0)) : Type();
  return to && isa<FloatType>(to) && bitsOf(to) <= 8 && !target.isNativeFp8(to) &&
         !(target.convertsE2M1 && isa<Float4E2M1FNType>(to)) &&
         getElementTypeOrSelf(op->getOperand(0)).isF32();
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
  SmallVector<Operation *> ops;
  llvm::StringMap<int64_t> lengths;
  int64_t total = 0, values = 0;
  Operation *firstTooMany = nullptr;
  kernel.function.walk([&](Operation *op) {
    bool isNarrowing = narrowsInSoftware(kernel.target, op);
    if (!isLongFunction(op) && !isNarrowing)
      return;
    auto [length, isNew] = lengths.try_emplace(functionName(op));
    if (isNew) {
      Block trial;
      emitInto(trial, op);
      length->second = llvm::count_if(
          trial, [](Operation &each) { return !each.hasTrait<OpTrait::ConstantLike>(); });
      length->second += isExpandedByAssembler(op) ? expansionOps : 0;
    }
    Value result = op->getResult(0);
    int64_t count = isTile(result) ? countRegisters(layoutOf(result), shapeOf(result)) : 1;
    total += length->second * count;
    values += isNarrowing ? 0 : count;
    if (values > mostValues && !firstTooMany)
      firstTooMany = op;
    // A producer computes scalars too, and has no registers for a call.
    if (isTile(result) || !kernel.hasProducer())
      ops.push_back(op);
  });
  if (firstTooMany)
    return emitError(firstTooMany->getLoc())
           << "this launch is too large for " << kernel.target.name << ": unrolled, it has "
           << values << " divisions, roots and maths functions in each thread, and the limit is "
           << mostValues << "; use loops, smaller tiles or more warps";
  int64_t most =
      collect<lower::AsyncDotOp>(kernel.function).empty() ? mostInlinedOps : mostInlinedBesideDots;
  if (total <= most)
    return success();
  for (Operation *op : ops)
    op->setAttr(called, UnitAttr::get(op->getContext()));
  kernel.explain(kernel.function, "maths functions would take " + Twine(total) +
                                      " instructions in each thread, and past " + Twine(most) +
                                      " they are called and not inlined");
  return success();
}

static Value emitCall(ImplicitLocOpBuilder &b, ModuleOp module, Operation *op,
                      ValueRange operands) {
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

/// `//` needs both the quotient and the remainder. Calls are pure, so LLVM then keeps only one.
template <typename Division>
static Value remainderByCall(ImplicitLocOpBuilder &b, ModuleOp module, ValueRange operands) {
  Expr lhs(b, operands[0]), rhs(b, operands[1]);
  OwningOpRef<Division> division = Division::create(b, lhs, rhs);
  return (lhs - rhs * emitCall(b, module, *division, operands)).unless(rhs.equals(0), 0);
}

Value tile::emitInlineOrCall(ImplicitLocOpBuilder &b, Operation *op, ValueRange operands) {
  if (!op->hasAttr(called))
    return emitElementwise(b, op, operands);
  // The builder may be filling a loop that is not yet part of the module.
  auto module = op->getParentOfType<ModuleOp>();
  if (isa<arith::RemSIOp>(op))
    return remainderByCall<arith::DivSIOp>(b, module, operands);
  if (isa<arith::RemUIOp>(op))
    return remainderByCall<arith::DivUIOp>(b, module, operands);
  return emitCall(b, module, op, operands);
}
