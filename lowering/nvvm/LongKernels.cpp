//===- LongKernels.cpp - Keep ptxas's time in step with a kernel's length -===//
//
// ptxas takes quadratic time over the accesses that it is free to reorder, and
// over the loops that it unrolls. A very long kernel denies it both, in the PTX
// itself, so that a driver which assembles it gains too.
//
// Expects:  an optimised kernel.
// Leaves:   kernels of ordinary length, exactly as they are.
//
//===----------------------------------------------------------------------===//

#include "lowering/nvvm/LongKernels.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

static constexpr size_t mostFreeAccesses = 384, accessesOfPart = 32;
static constexpr size_t mostUnrolledLoops = 24;

static bool isGlobalAccess(const Instruction *instruction) {
  if (const auto *call = dyn_cast<CallInst>(instruction); call && call->isInlineAsm())
    return cast<InlineAsm>(call->getCalledOperand())->getAsmString().contains(".global");
  return isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction);
}

static void fenceAccesses(Function &kernel, tile::Explainer explain) {
  auto accesses = filter_to_vector(make_pointer_range(instructions(kernel)), isGlobalAccess);
  if (accesses.size() <= mostFreeAccesses)
    return;
  // This signals no event to the profiler, and ptxas moves nothing across it. It does move loads
  // across branches and across a warp's barrier.
  InlineAsm *fence = InlineAsm::get(FunctionType::get(Type::getVoidTy(kernel.getContext()), false),
                                    "pmevent.mask 0;", "", /*hasSideEffects=*/true);
  for (size_t at = accessesOfPart; at < accesses.size(); at += accessesOfPart)
    IRBuilder<>(accesses[at]).CreateCall(fence);
  explain("has " + Twine(accesses.size()) + " accesses in each thread, and past " +
          Twine(mostFreeAccesses) + " they are reordered only " + Twine(accessesOfPart) +
          " at a time");
}

static void keepLoopsRolled(Function &kernel, tile::Explainer explain) {
  DominatorTree dominators(kernel);
  LoopInfo analysis(dominators);
  SmallVector<Loop *, 4> loops = analysis.getLoopsInPreorder();
  if (loops.size() <= mostUnrolledLoops)
    return;
  for (Loop *loop : loops)
    loop->setLoopAlreadyUnrolled();
  explain("has " + Twine(loops.size()) + " loops, and past " + Twine(mostUnrolledLoops) +
          " none is unrolled");
}

void tile::restrainPtxas(Function &kernel, Explainer explain) {
  fenceAccesses(kernel, explain);
  keepLoopsRolled(kernel, explain);
}
