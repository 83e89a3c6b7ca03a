//===- Ordering.cpp - An order of instructions that needs few registers ---===//

#include "lowering/rocdl/Ordering.h"

#include "lowering/gpu/threads/Machine.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

/// A mask takes two of about a hundred scalar registers, and one instruction to make again.
static void compareWhereUsed(Function &kernel) {
  SmallVector<Instruction *> masks;
  for (Instruction &instruction : instructions(kernel))
    if (instruction.getType()->isIntegerTy(1) &&
        isa<ICmpInst, BinaryOperator, SelectInst>(instruction))
      masks.push_back(&instruction);
  for (Instruction *mask : reverse(masks)) {
    SmallDenseMap<BasicBlock *, Instruction *> copies;
    for (Use &use : make_early_inc_range(mask->uses())) {
      BasicBlock *block = cast<Instruction>(use.getUser())->getParent();
      if (block == mask->getParent() || isa<PHINode, BranchInst>(use.getUser()))
        continue;
      Instruction *&copy = copies[block];
      if (!copy) {
        copy = mask->clone();
        copy->insertBefore(block->getFirstInsertionPt());
      }
      use.set(copy);
    }
    if (mask->use_empty())
      mask->eraseFromParent();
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
  compareWhereUsed(kernel);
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
