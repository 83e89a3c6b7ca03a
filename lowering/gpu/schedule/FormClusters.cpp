//===- FormClusters.cpp - Let neighbouring trips share their copies -------===//
//
// With the `cluster` hint, a tile that neighbouring trips all load is fetched
// once for them. Their blocks must then fill its ring in step, so no loop or
// branch around any fill of that ring may tell the trips apart. The cluster lies
// along the axis of the grid where the most bytes can be shared.
//
// Expects:  rings are built.
// Ensures:  `plan.cluster` is on the kernel and on each ring with a copy that has
//           `plan.multicast`, if there is any such copy.
//
//===----------------------------------------------------------------------===//

#include "dialects/lower/SharedLayout.h"
#include "dialects/tile/Attributes.h"
#include "lowering/gpu/Cluster.h"
#include "lowering/gpu/Stages.h"
#include "lowering/gpu/schedule/ProducerSlice.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

using namespace mlir;
using namespace tile;
using lower::CopyInOp;

std::optional<CopyShare> tile::shareOf(lower::BufferType buffer, int64_t blocks) {
  SharedLayout shared(buffer);
  int64_t boxes = shared.rowBytes() / shared.pitch, takers = std::gcd(boxes, blocks);
  CopyShare share{shared.inner, blocks / takers, boxes / takers};
  if (share.parts == 1)
    return share;
  // Only along the outermost axis is a part one stretch of shared memory.
  for (auto [axis, size, stride] : llvm::enumerate(shared.shape, shared.strides)) {
    if (std::cmp_equal(axis, shared.inner) || size == 1)
      continue;
    share.axis = static_cast<int>(axis);
    if (size % share.parts == 0 && size / share.parts * stride % shared.alignment() == 0)
      return share;
    break;
  }
  return std::nullopt;
}

namespace {

/// What a loop of unknown length is taken to make.
constexpr double usualTrips = 16;

lower::RingOp ringOf(CopyInOp copy) { return copy.getRing().getDefiningOp<lower::RingOp>(); }

/// The position of the block's own trip on each axis of the grid.
ValueRange positionsOf(func::FuncOp function) {
  for (lower::PositionOp position : collect<lower::PositionOp>(function))
    if (isa<BlockArgument>(position.getTrip()))
      return position.getPositions();
  return function.getArguments().take_front(integerAttribute(function, attr::kernel));
}

double bytesPerTrip(CopyInOp copy) {
  auto bytes = static_cast<double>(SharedLayout(copy.getBuffer().getType()).slotBytes);
  for (auto loop = copy->getParentOfType<scf::ForOp>();
       loop && !loop.getStep().getDefiningOp<lower::TripsOp>();
       loop = loop->getParentOfType<scf::ForOp>()) {
    std::optional<APInt> count = loop.getStaticTripCount();
    bytes *= count ? count->roundToDouble() : usualTrips;
  }
  return bytes;
}

/// Whether what a spare trip fails to read could steer it, or move its accesses.
bool isSteeredByWrittenTensors(func::FuncOp function) {
  SetVector<Value> reached;
  function.walk([&](AccessOp access) {
    if (isWritten(access.getView()))
      reached.insert_range(access->getResults());
  });
  for (size_t next = 0; next < reached.size(); ++next)
    for (Operation *user : reached[next].getUsers()) {
      auto access = dyn_cast<AccessOp>(user);
      if (isa<ScalarOp>(user) || (access && llvm::is_contained(access.getIndices(), reached[next])))
        return true;
      if (auto write = dyn_cast<lower::WriteOp>(user))
        reached.insert(write.getBuffer());
      Operation *op = user->hasTrait<OpTrait::IsTerminator>() ? user->getParentOp() : user;
      reached.insert_range(llvm::make_filter_range(op->getResults(), isTile));
      for (Region &region : op->getRegions())
        if (!region.empty())
          reached.insert_range(llvm::make_filter_range(region.getArguments(), isTile));
    }
  return false;
}

/// Clusters of `blocks` trips that differ in `positions`.
struct Arrangement {
  int64_t blocks;
  ValueRange positions;

  /// Why the blocks cannot share `copy`; empty if they can.
  StringRef obstacle(CopyInOp copy) const {
    if (tellsApart({copy.getSlot().getDefiningOp()}))
      return "a loop or a branch around it differs from trip to trip";
    if (tellsApart({copy}))
      return "each trip reads another tile";
    if (tellsApart(
            llvm::filter_to_vector(copy.getRing().getUsers(), llvm::IsaPred<lower::AcquireOp>)))
      return "another loop that uses its ring differs from trip to trip";
    if (!shareOf(copy.getBuffer().getType(), blocks))
      return "the tile cannot be cut into equal, aligned shares";
    return "";
  }

  double sharedBytes(ArrayRef<CopyInOp> copies) const {
    double bytes = 0;
    for (CopyInOp copy : copies)
      bytes += obstacle(copy).empty() ? bytesPerTrip(copy) : 0;
    return bytes;
  }

private:
  bool tellsApart(ArrayRef<Operation *> ops) const {
    ProducerSlice slice(ops);
    return llvm::any_of(positions, [&](Value position) { return slice.contains(position); });
  }
};

StringRef obstacle(const Kernel &kernel) {
  if (kernel.target.clusterBlocks == 1)
    return "this target has none";
  if (!kernel.hasProducer())
    return "they need a producer warp";
  if (isSteeredByWrittenTensors(kernel.function))
    return "a scalar or an address comes from a tensor that the kernel writes";
  return "";
}

} // namespace

LogicalResult tile::formClusters(Kernel &kernel) {
  int64_t wanted = hint(kernel.function, "cluster").value_or(1);
  if (wanted == 1 || !kernel.isFast())
    return success();
  if (StringRef reason = obstacle(kernel); !reason.empty()) {
    kernel.explain(kernel.function, "no clusters, because " + reason);
    return success();
  }
  auto blocks = static_cast<int64_t>(
      llvm::bit_floor<uint64_t>(std::min(wanted, kernel.target.clusterBlocks)));
  if (blocks != wanted)
    kernel.explain(kernel.function, "cluster=" + Twine(wanted) + " becomes " + Twine(blocks) +
                                        ": a cluster has a power of two of blocks");
  SmallVector<CopyInOp> copies =
      llvm::filter_to_vector(collect<CopyInOp>(kernel.function),
                             [&](CopyInOp copy) { return kernel.isProduced(ringOf(copy)); });

  // Taking the trips in their order leaves the fewest spare ones, so that wins a tie.
  ValueRange positions = positionsOf(kernel.function);
  Arrangement best{blocks, positions};
  std::optional<int64_t> bestAxis;
  for (int64_t axis : llvm::reverse(llvm::seq(std::ssize(positions))))
    if (Arrangement along{blocks, positions.slice(axis, 1)};
        along.sharedBytes(copies) > best.sharedBytes(copies))
      std::tie(best, bestAxis) = std::pair(along, axis);

  if (best.sharedBytes(copies) == 0) {
    kernel.explain(kernel.function, "no clusters, because neighbouring trips can share no copy");
    best.positions = positions.take_back();
  } else {
    setIntegerAttribute(kernel.function, plan::cluster, blocks);
    if (bestAxis)
      setIntegerAttribute(kernel.function, plan::clusterAxis, *bestAxis);
    kernel.explain(kernel.function,
                   Twine(blocks) + " neighbouring trips" +
                       (bestAxis ? " along axis " + std::to_string(*bestAxis) : std::string()) +
                       " run as a cluster");
  }
  DenseSet<Location> explained;
  for (CopyInOp copy : copies) {
    StringRef reason = best.obstacle(copy);
    if (explained.insert(copy.getLoc()).second)
      kernel.explain(copy, reason.empty() ? "load: fetched once for the whole cluster"
                                          : "load: not multicast, because " + reason.str());
    if (reason.empty() && clusterBlocks(kernel.function) > 1) {
      copy->setAttr(plan::multicast, UnitAttr::get(copy.getContext()));
      setIntegerAttribute(ringOf(copy), plan::cluster, blocks);
    }
  }
  return success();
}
