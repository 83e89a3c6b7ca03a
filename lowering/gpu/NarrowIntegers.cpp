//===- NarrowIntegers.cpp - 32-bit arithmetic where values fit ------------===//
//
// A GPU takes two registers for a 64-bit integer, and from two to a hundred
// instructions for an op on it. LLVM narrows only divisions by range, and finds
// no range for a loop's counter, so one walk computes an interval for every
// integer and a second rewrites the ops that provably fit in 32 bits.
//
// Expects:  loops test their counter in the header, as `scf.for` leaves them.
// Ensures:  every value stays what it was; narrowed ones are extended again.
// Leaves:   whatever else a loop carries; and the casts between narrowed ops,
//           for `instcombine`.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/NarrowIntegers.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

constexpr unsigned narrow = 32, wide = 64;

class Intervals {
public:
  explicit Intervals(Function &function) : dominators(function) {}

  /// Operands come before their users, but for those of a phi.
  void add(Instruction &instruction) {
    if (!instruction.getType()->isIntegerTy())
      return;
    if (ConstantRange range = compute(instruction); !range.isFullSet() && !range.isEmptySet())
      known.try_emplace(&instruction, range);
  }

  ConstantRange of(Value *value) const {
    if (auto *constant = dyn_cast<ConstantInt>(value))
      return {constant->getValue()};
    auto found = known.find(value);
    return found == known.end() ? anyOf(value) : found->second;
  }

  bool fitsSigned(Value *value) const { return of(value).getMinSignedBits() <= narrow; }
  bool fitsUnsigned(Value *value) const { return of(value).getActiveBits() <= narrow; }

private:
  static ConstantRange anyOf(Value *value) {
    return ConstantRange::getFull(value->getType()->getIntegerBitWidth());
  }

  ConstantRange compute(Instruction &instruction) const {
    auto operand = [&](unsigned number) { return of(instruction.getOperand(number)); };
    if (auto *binary = dyn_cast<BinaryOperator>(&instruction))
      return ofBinary(binary->getOpcode(), operand(0), operand(1));
    if (isa<ZExtInst, SExtInst, TruncInst>(instruction))
      return operand(0).castOp(cast<CastInst>(instruction).getOpcode(),
                               instruction.getType()->getIntegerBitWidth());
    if (isa<SelectInst>(instruction))
      return operand(1).unionWith(operand(2));
    if (auto *extreme = dyn_cast<MinMaxIntrinsic>(&instruction))
      return ConstantRange::intrinsic(extreme->getIntrinsicID(), {operand(0), operand(1)});
    if (auto *call = dyn_cast<CallInst>(&instruction))
      return call->getRange().value_or(anyOf(call));
    if (auto *phi = dyn_cast<PHINode>(&instruction))
      return ofCounter(*phi).value_or(ofAnyInput(*phi));
    return anyOf(&instruction);
  }

  static ConstantRange ofBinary(Instruction::BinaryOps opcode, const ConstantRange &lhs,
                                const ConstantRange &rhs) {
    // LLVM's rule for shifts gives up on negative numbers.
    if (const APInt *count = rhs.getSingleElement(); count && opcode == Instruction::Shl)
      return lhs.multiply({APInt(lhs.getBitWidth(), 1).shl(*count)});
    return lhs.binaryOp(opcode, rhs);
  }

  /// An input that comes round a loop has no interval yet, and so may be anything.
  ConstantRange ofAnyInput(PHINode &phi) const {
    ConstantRange all = anyOf(&phi).inverse();
    for (Value *input : phi.incoming_values())
      all = all.unionWith(of(input));
    return all;
  }

  /// A counter moves on only from below its end, so it cannot pass that by a whole step.
  std::optional<ConstantRange> ofCounter(PHINode &phi) const {
    auto *branch = dyn_cast<BranchInst>(phi.getParent()->getTerminator());
    BinaryOperator *next = nullptr;
    Value *first = nullptr, *step = nullptr, *end = nullptr;
    if (!branch || !branch->isConditional() || !matchSimpleRecurrence(&phi, next, first, step) ||
        next->getOpcode() != Instruction::Add)
      return std::nullopt;
    CmpPredicate predicate;
    if (!match(branch->getCondition(), m_c_ICmp(predicate, m_Specific(&phi), m_Value(end))))
      return std::nullopt;
    BasicBlock *latch = phi.getIncomingBlock(phi.getIncomingValue(0) == next ? 0 : 1);
    if (!dominators.dominates(BasicBlockEdge(phi.getParent(), branch->getSuccessor(0)), latch))
      return std::nullopt;

    ConstantRange start = of(first), limit = of(end), stride = of(step);
    bool isBelow = predicate == CmpInst::ICMP_SLT ||
                   (predicate == CmpInst::ICMP_ULT && limit.isAllNonNegative());
    bool overflows = false;
    APInt past = limit.getSignedMax().sadd_ov(stride.getSignedMax(), overflows);
    if (!isBelow || !stride.isAllNonNegative() || overflows)
      return std::nullopt;
    return ConstantRange::getNonEmpty(start.getSignedMin(),
                                      APIntOps::smax(start.getSignedMax(), past) + 1);
  }

  DominatorTree dominators;
  DenseMap<Value *, ConstantRange> known;
};

class Narrowing {
public:
  Narrowing(Function &function, const Intervals &intervals)
      : intervals(intervals), b(function.getContext()) {}

  /// What may stand for `instruction`; null if it has to stay.
  Value *replacementOf(Instruction &instruction) {
    b.SetInsertPoint(&instruction);
    if (auto *comparison = dyn_cast<ICmpInst>(&instruction))
      return comparison->getOperand(0)->getType()->isIntegerTy(wide) ? compare(*comparison)
                                                                     : nullptr;
    bool isUnsigned = instruction.getType()->isIntegerTy(wide) && fitsUnsigned(&instruction);
    if (!isUnsigned && !(instruction.getType()->isIntegerTy(wide) && fitsSigned(&instruction)))
      return nullptr;
    Value *result = lowHalfOf(instruction);
    return result ? b.CreateIntCast(result, instruction.getType(), !isUnsigned) : nullptr;
  }

private:
  bool fitsSigned(Value *value) const { return intervals.fitsSigned(value); }
  bool fitsUnsigned(Value *value) const { return intervals.fitsUnsigned(value); }
  bool bothFitSigned(User &op) const {
    return fitsSigned(op.getOperand(0)) && fitsSigned(op.getOperand(1));
  }
  bool bothFitUnsigned(User &op) const {
    return fitsUnsigned(op.getOperand(0)) && fitsUnsigned(op.getOperand(1));
  }
  Value *low(User &op, unsigned operand) {
    return b.CreateTrunc(op.getOperand(operand), b.getInt32Ty());
  }

  /// Extending signs keeps both the signed and the unsigned order.
  Value *compare(ICmpInst &op) {
    if (!bothFitSigned(op) && !bothFitUnsigned(op))
      return nullptr;
    Value *lhs = low(op, 0), *rhs = low(op, 1);
    return b.CreateICmp(bothFitSigned(op) ? op.getPredicate() : op.getUnsignedPredicate(), lhs,
                        rhs);
  }

  Value *lowHalfOf(Instruction &instruction) {
    if (auto *op = dyn_cast<BinaryOperator>(&instruction))
      return lowHalfOf(*op);
    if (auto *phi = dyn_cast<PHINode>(&instruction))
      return lowHalfOf(*phi);
    if (auto *op = dyn_cast<SelectInst>(&instruction)) {
      Value *chosen = low(*op, 1), *other = low(*op, 2);
      return b.CreateSelect(op->getCondition(), chosen, other);
    }
    auto *op = dyn_cast<MinMaxIntrinsic>(&instruction);
    if (!op || (!bothFitSigned(*op) && !bothFitUnsigned(*op)))
      return nullptr;
    Intrinsic::ID extreme = op->getIntrinsicID();
    if (!bothFitSigned(*op))
      extreme = op->isMin() ? Intrinsic::umin : Intrinsic::umax;
    Value *lhs = low(*op, 0), *rhs = low(*op, 1);
    return b.CreateBinaryIntrinsic(extreme, lhs, rhs);
  }

  Value *lowHalfOf(BinaryOperator &op) {
    std::optional<Instruction::BinaryOps> opcode = narrowOpcode(op);
    if (!opcode)
      return nullptr;
    Value *lhs = low(op, 0), *rhs = low(op, 1);
    Value *result = b.CreateBinOp(*opcode, lhs, rhs);
    if (auto *made = dyn_cast<Instruction>(result); made && isa<OverflowingBinaryOperator>(made)) {
      made->setHasNoSignedWrap(bothFitSigned(op) && fitsSigned(&op));
      made->setHasNoUnsignedWrap(bothFitUnsigned(op) && fitsUnsigned(&op));
    }
    return result;
  }

  /// The op that gives the low half of the result from those of the operands.
  std::optional<Instruction::BinaryOps> narrowOpcode(BinaryOperator &op) const {
    ConstantRange lhs = intervals.of(op.getOperand(0)), rhs = intervals.of(op.getOperand(1));
    if (op.isShift() && rhs.getUnsignedMax().uge(narrow))
      return std::nullopt;
    auto divide = [&](Instruction::BinaryOps onNaturals) -> std::optional<Instruction::BinaryOps> {
      if (bothFitUnsigned(op))
        return onNaturals;
      bool mayOverflow = lhs.contains(APInt(wide, INT32_MIN, /*isSigned=*/true)) &&
                         rhs.contains(APInt::getAllOnes(wide));
      if (op.getOpcode() != onNaturals && bothFitSigned(op) && !mayOverflow)
        return op.getOpcode();
      return std::nullopt;
    };
    switch (op.getOpcode()) {
    case Instruction::UDiv:
    case Instruction::SDiv:
      return divide(Instruction::UDiv);
    case Instruction::URem:
    case Instruction::SRem:
      return divide(Instruction::URem);
    case Instruction::LShr:
    case Instruction::AShr:
      return divide(Instruction::LShr);
    default:
      return op.getOpcode();
    }
  }

  Value *lowHalfOf(PHINode &phi) {
    PHINode *narrowed = b.CreatePHI(b.getInt32Ty(), phi.getNumIncomingValues());
    for (auto [number, block] : enumerate(phi.blocks())) {
      // Two edges from one block must bring the same value.
      int earlier = narrowed->getBasicBlockIndex(block);
      b.SetInsertPoint(block->getTerminator());
      narrowed->addIncoming(earlier < 0 ? low(phi, number) : narrowed->getIncomingValue(earlier),
                            block);
    }
    b.SetInsertPoint(phi.getParent()->getFirstInsertionPt());
    return narrowed;
  }

  const Intervals &intervals;
  IRBuilder<> b;
};

} // namespace

void tile::narrowIntegers(Function &function) {
  if (function.isDeclaration())
    return;
  Intervals intervals(function);
  SmallVector<Instruction *> instructions;
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function))
    for (Instruction &instruction : *block) {
      intervals.add(instruction);
      instructions.push_back(&instruction);
    }
  // The intervals are those of the old instructions, which therefore stay until the end.
  Narrowing narrowing(function, intervals);
  SmallVector<std::pair<Instruction *, Value *>> replacements;
  for (Instruction *instruction : instructions)
    if (Value *replacement = narrowing.replacementOf(*instruction))
      replacements.emplace_back(instruction, replacement);
  for (auto [instruction, replacement] : replacements) {
    instruction->replaceAllUsesWith(replacement);
    instruction->eraseFromParent();
  }
}

void tile::exposeRangeClaims(Module &module) {
  Function *claim = module.getFunction(rangeClaim);
  if (!claim)
    return;
  claim->setDoesNotAccessMemory();
  claim->setDoesNotThrow();
  claim->setWillReturn();
  claim->setSpeculatable();
  for (User *user : claim->users()) {
    auto bound = [&](unsigned operand) {
      return cast<ConstantInt>(user->getOperand(operand))->getValue();
    };
    if (bound(1) != bound(2) + 1)
      cast<CallInst>(user)->addRangeRetAttr({bound(1), bound(2) + 1});
  }
}

void tile::dropRangeClaims(Module &module) {
  Function *claim = module.getFunction(rangeClaim);
  if (!claim)
    return;
  for (User *user : make_early_inc_range(claim->users())) {
    // Told that the upper half is zero, the back end would multiply by it.
    if (auto *low = dyn_cast<TruncInst>(user->getOperand(0)))
      low->dropPoisonGeneratingFlags();
    user->replaceAllUsesWith(user->getOperand(0));
    cast<CallInst>(user)->eraseFromParent();
  }
  claim->eraseFromParent();
}
