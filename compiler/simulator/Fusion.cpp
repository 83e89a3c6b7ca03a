//===- Fusion.cpp - Fuse multiplies into additions ------------------------===//

#include "compiler/simulator/Fusion.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace tile::sim {

static Instruction *fusableProduct(Instruction &sum, unsigned side) {
  auto *product = dyn_cast<Instruction>(sum.getOperand(side));
  bool fuses = product && product->getOpcode() == Instruction::FMul &&
               product->hasAllowContract() && product->getParent() == sum.getParent();
  return fuses ? product : nullptr;
}

void fuseMultiplies(Function &function) {
  for (Instruction &sum : make_early_inc_range(instructions(function))) {
    bool subtracts = sum.getOpcode() == Instruction::FSub;
    if ((!subtracts && sum.getOpcode() != Instruction::FAdd) || !sum.hasAllowContract())
      continue;
    unsigned side = fusableProduct(sum, 0) ? 0 : 1;
    Instruction *product = fusableProduct(sum, side);
    if (!product)
      continue;
    IRBuilder<> builder(&sum);
    Value *factor = product->getOperand(0), *addend = sum.getOperand(1 - side);
    if (Value *&subtracted = side == 0 ? addend : factor; subtracts)
      subtracted = builder.CreateFNeg(subtracted);
    sum.replaceAllUsesWith(builder.CreateFMA(factor, product->getOperand(1), addend));
    sum.eraseFromParent();
  }
}

} // namespace tile::sim
