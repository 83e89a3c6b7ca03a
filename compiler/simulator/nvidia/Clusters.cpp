//===- Clusters.cpp - Other blocks' addresses, and the cluster's barrier --===//

#include "compiler/simulator/Cluster.h"
#include "compiler/simulator/nvidia/Models.h"
#include "compiler/simulator/nvidia/State.h"

#include "llvm/Support/FormatVariadic.h"

namespace tile::sim::nvidia {

/// From this bit up, an address that `mapa` gave holds its block's rank plus one.
static constexpr unsigned rankShift = 24;
static constexpr uint32_t offsetMask = (1U << rankShift) - 1;

SharedPlace placeInCluster(const Thread &thread, uint32_t address) {
  uint32_t tag = address >> rankShift;
  return {tag ? thread.block.cluster.reach(thread, tag - 1) : thread.block, address & offsetMask};
}

std::vector<SharedPlace> placesInCluster(const Thread &thread, uint32_t address, uint32_t ranks) {
  if (ranks == 0 || ranks > UINT16_MAX)
    thread.fail(llvm::formatv("{0:x} is no mask of a cluster's blocks", ranks));
  std::vector<SharedPlace> places;
  for (; ranks != 0; ranks &= ranks - 1)
    places.push_back(
        {thread.block.cluster.reach(thread, llvm::countr_zero(ranks)), address & offsetMask});
  return places;
}

static size_t bindMap(Match, Site &site) {
  site.model = [](Thread &thread) {
    uint32_t tag = std::min<uint32_t>(thread.getWord(2), UINT8_MAX - 1) + 1;
    thread.set(0, (thread.getWord(1) & offsetMask) | tag << rankShift);
  };
  return 3;
}

static size_t bindArrive(Match match, Site &site) {
  site.model = [isRelaxed = match[1] == ".relaxed", isAligned = !match[2].empty()](Thread &thread) {
    if (isAligned)
      thread.block.meet(thread, warpSize);
    // Arriving moves a clock on, and this one must stay where it is.
    Knowledge fenced = State::own(thread).atSetupFence;
    thread.block.cluster.arrive(thread, isRelaxed ? fenced : thread.knowledge);
  };
  return 0;
}

static size_t bindWait(Match match, Site &site) {
  site.model = [isAligned = !match[2].empty()](Thread &thread) {
    if (isAligned)
      thread.block.meet(thread, warpSize);
    thread.block.cluster.wait(thread);
  };
  return 0;
}

llvm::ArrayRef<ModelEntry> clusterModels() {
  static constexpr ModelEntry entries[] = {
      {"mapa.shared::cluster.u32", bindMap},
      {"barrier.cluster.arrive(.release|.relaxed)?(.aligned)?", bindArrive},
      {"barrier.cluster.wait(.acquire)?(.aligned)?", bindWait},
  };
  return entries;
}

} // namespace tile::sim::nvidia
