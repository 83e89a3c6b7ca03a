//===- Cluster.h - Blocks that run together and share their copies --------===//
//
// The blocks of a cluster take neighbouring trips along one axis of the grid, or
// in the order of all trips. Where those run out first, a block makes a *spare*
// trip: it repeats the last one to keep in step, and touches no written tensor.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_GPU_CLUSTER_H
#define LOWERING_GPU_CLUSTER_H

#include "lowering/gpu/Kernel.h"

namespace tile {

namespace plan {
/// Integer on a kernel: the blocks of a cluster. On a ring: the blocks that fill each other's
/// slots.
inline constexpr llvm::StringLiteral cluster = "plan.cluster";
/// Integer on a kernel: the axis of the grid along which a cluster lies, if there is one.
inline constexpr llvm::StringLiteral clusterAxis = "plan.cluster_axis";
/// Unit on a copy: each block of the cluster fetches a share, and sends it to all.
inline constexpr llvm::StringLiteral multicast = "plan.multicast";
} // namespace plan

/// Of a kernel or a ring; 1 without a cluster.
inline int64_t clusterBlocks(mlir::Operation *op) { return integerAttribute(op, plan::cluster, 1); }

/// How a tile is dealt out to the blocks of a cluster: each box is cut into `parts` along `axis`,
/// and a block takes the same part of `boxes` boxes.
struct CopyShare {
  int axis;
  int64_t parts;
  int64_t boxes;
};

/// Nothing if the shares would not be equal and aligned.
std::optional<CopyShare> shareOf(lower::BufferType buffer, int64_t blocks);

} // namespace tile

#endif
