//===- Ordering.cpp - An order of instructions that needs few registers ---===//

#include "lowering/rocdl/Ordering.h"

#include "lowering/gpu/threads/Machine.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

/// Whether this adds a row's distance to a thread's offset, for accesses that may be masked.
static bool isRowOffset(const Instruction &instruction) {
  return instruction.getOpcode() == Instruction::Add &&
         all_of(instruction.users(), [](const User *user) {
           using namespace PatternMatch;
           return match(user, m_Select(m_Value(), m_Value(),
                                       m_SpecificInt(tile::RegionAccessor::regionBytes)));
         });
}

/// A mask takes two of about a hundred scalar registers, and an offset a vector one for each row.
/// Either takes one instruction to make again.
static void computeWhereUsed(Function &kernel) {
  SmallVector<Instruction *> cheap;
  for (Instruction &instruction : instructions(kernel))
    if (instruction.getType()->isIntegerTy(1)
            ? isa<ICmpInst, BinaryOperator, SelectInst>(instruction)
            : isRowOffset(instruction))
      cheap.push_back(&instruction);
  for (Instruction *original : reverse(cheap)) {
    SmallDenseMap<BasicBlock *, Instruction *> copies;
    for (Use &use : make_early_inc_range(original->uses())) {
      BasicBlock *block = cast<Instruction>(use.getUser())->getParent();
      if (block == original->getParent() || isa<PHINode, BranchInst>(use.getUser()))
        continue;
      Instruction *&copy = copies[block];
      if (!copy) {
        copy = original->clone();
        copy->insertBefore(block->getFirstInsertionPt());
      }
      use.set(copy);
    }
    if (original->use_empty())
      original->eraseFromParent();
  }
}

static bool readsLds(const Instruction &instruction) {
  return !instruction.mayWriteToMemory() && instruction.mayReadFromMemory() &&
         any_of(instruction.operands(), [](const Value *operand) {
           return operand->getType()->isPointerTy() &&
                  operand->getType()->getPointerAddressSpace() == tile::sharedSpace;
         });
}

/// Whether `instruction` only passes on, regroups or widens what `isRead` accepts.
static bool unpacks(const Instruction &instruction, function_ref<bool(const Value *)> isRead) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  if (isa<PHINode>(instruction) || instruction.mayReadOrWriteMemory() ||
      instruction.isTerminator() || (call && call->isConvergent()))
    return false;
  return all_of(instruction.operands(),
                [&](const Value *operand) { return isa<Constant>(operand) || isRead(operand); });
}

/// Moves instructions down to their first use, but not past the end of `stretch`.
static void sinkWithin(ArrayRef<Instruction *> stretch, Instruction *end) {
  DenseSet<const Value *> movable;
  for (Instruction *instruction : stretch)
    if (readsLds(*instruction) || isa<ICmpInst>(instruction) ||
        unpacks(*instruction, [&](const Value *operand) { return movable.contains(operand); }))
      movable.insert(instruction);

  // Asking the block for its order after each move would take quadratic time.
  DenseMap<const Instruction *, size_t> places;
  for (auto [place, instruction] : enumerate(stretch))
    places[instruction] = place;

  // Fused with a sum beyond the end, a product would keep what it has read until then.
  auto staysWithin = [&](User *user) { return places.contains(cast<Instruction>(user)); };
  for (Instruction *product : stretch)
    if (product->getOpcode() == Instruction::FMul && !all_of(product->users(), staysWithin) &&
        any_of(product->operands(), [&](Value *operand) { return movable.contains(operand); }))
      product->setHasAllowContract(false);

  std::vector<Instruction *> firstAt(stretch.begin(), stretch.end());
  firstAt.push_back(end);
  for (Instruction *instruction : reverse(stretch)) {
    if (!movable.contains(instruction))
      continue;
    size_t place = stretch.size();
    for (User *user : instruction->users())
      place = std::min(place, places.lookup_or(cast<Instruction>(user), place));
    instruction->moveBefore(firstAt[place]->getIterator());
    firstAt[place] = instruction;
    places[instruction] = place;
  }
}

void tile::rocdl::shortenLiveRanges(Function &kernel) {
  computeWhereUsed(kernel);
  for (BasicBlock &block : kernel) {
    SmallVector<Instruction *> stretch;
    for (Instruction *instruction : to_vector(make_pointer_range(block))) {
      if (instruction->mayHaveSideEffects() || instruction->isTerminator())
        sinkWithin(std::exchange(stretch, {}), instruction);
      else if (!isa<PHINode>(instruction))
        stretch.push_back(instruction);
    }
  }
}
