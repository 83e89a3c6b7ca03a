//===- LateResults.h - Catch uses of registers that are still being written ===//
//
// An asynchronous matrix multiply defines its results at once in LLVM IR, but they may be read only
// after a wait. Its model returns a ticket with them, and a wait raises the thread's finished
// ticket. The ticket follows the results through phis and moves, and each real use compares the
// two:
//
//     %d = multiply(%c)            %d = multiply(%c)  ; gives %ticket
//     wait                   =>    wait
//     %e = fmul %d, %s             check(%ticket)
//                                  %e = fmul %d, %s
//
// Accumulating into a result is not a use. The later multiply is given the oldest ticket of its
// accumulators, or 0 if any of them was last written by something else.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_SIMULATOR_LATERESULTS_H
#define COMPILER_SIMULATOR_LATERESULTS_H

#include "compiler/simulator/SiteBuilder.h"

namespace tile::sim {

/// The code at a site with late results.
struct LateCall {
  llvm::SmallVector<llvm::StoreInst *> accumulators;
  llvm::CallInst *call = nullptr;
  llvm::SmallVector<llvm::Value *> results;
};

/// `calls` are all those of the builder's function.
void checkLateResults(SiteBuilder &builder, llvm::ArrayRef<LateCall> calls);

} // namespace tile::sim

#endif
