//===- Stages.h - The steps from a kernel on tiles to one on threads ------===//
//
// In pipeline order. Each step is described at the top of its own file.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_GPU_STAGES_H
#define LOWERING_GPU_STAGES_H

#include "lowering/gpu/Kernel.h"

namespace tile {

// plan/
mlir::LogicalResult chooseWarps(Kernel &kernel);
mlir::LogicalResult decomposeDots(Kernel &kernel);
mlir::LogicalResult deferReductions(Kernel &kernel);
mlir::LogicalResult splitScans(Kernel &kernel);
mlir::LogicalResult planCopies(Kernel &kernel);
mlir::LogicalResult hintCaches(Kernel &kernel);
mlir::LogicalResult chooseProducer(Kernel &kernel);
mlir::LogicalResult chooseTeams(Kernel &kernel);
mlir::LogicalResult keepResident(Kernel &kernel);

// schedule/
mlir::LogicalResult warmCache(Kernel &kernel);
mlir::LogicalResult buildRings(Kernel &kernel);
mlir::LogicalResult overlayLoads(Kernel &kernel);
mlir::LogicalResult formClusters(Kernel &kernel);
mlir::LogicalResult relayLoop(Kernel &kernel);
mlir::LogicalResult prefetchLoads(Kernel &kernel);
mlir::LogicalResult issueAsyncDots(Kernel &kernel);
mlir::LogicalResult stageStores(Kernel &kernel);
mlir::LogicalResult hoistFills(Kernel &kernel);
mlir::LogicalResult shareOperands(Kernel &kernel);
mlir::LogicalResult joinLaunches(Kernel &kernel);
mlir::LogicalResult issueTensorDots(Kernel &kernel);

// layouts/
mlir::LogicalResult assignLayouts(Kernel &kernel);
mlir::LogicalResult checkCopies(Kernel &kernel);
mlir::LogicalResult solveSwizzles(Kernel &kernel);
mlir::LogicalResult sinkPrefetches(Kernel &kernel);
mlir::LogicalResult callLongFunctions(Kernel &kernel); ///< In threads/, beside its emitter.

// memory/
mlir::LogicalResult placeReleases(Kernel &kernel);
mlir::LogicalResult allocateShared(Kernel &kernel);
mlir::LogicalResult partBuffers(Kernel &kernel);
mlir::LogicalResult placeBarriers(Kernel &kernel);
mlir::LogicalResult placeTurns(Kernel &kernel);

/// After this many retreats a plan has nothing left to give up.
inline constexpr int64_t lastRetreat = 16;

/// Comes before all the above, unless the code is for the simulator.
void dropDebugOps(mlir::ModuleOp module, const Target &target);

} // namespace tile

#endif
