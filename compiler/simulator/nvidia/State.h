//===- State.h - What the NVIDIA models keep for a block ------------------===//

#ifndef COMPILER_SIMULATOR_NVIDIA_STATE_H
#define COMPILER_SIMULATOR_NVIDIA_STATE_H

#include "compiler/simulator/nvidia/TensorMemory.h"

#include <map>

namespace tile::sim::nvidia {

/// Asynchronous work that is committed in groups, which finish in order. A group's number is its
/// tick.
struct Groups {
  uint32_t committed = 0;

  uint32_t open() const { return committed + 1; }
  /// The last group that has finished once at most `pending` have not.
  uint32_t finishedLeaving(uint32_t pending) const {
    return committed - std::min(committed, pending);
  }
};

/// An asynchronous copy or an arrival from another block, for the check that it ends before its
/// block does.
struct IssuedCopy {
  Stamp stamp;
  const Site *site = nullptr;
  Thread *issuer = nullptr;
};

struct ThreadState {
  Groups copies, bulkStores, multiplies;
  Agent copyAgent = noAgent;
  Agent bulkReadAgent = noAgent;
  Agent bulkWriteAgent = noAgent;
  IssuedCopy lastBulkStore;
  /// What it knew at its last `fence.mbarrier_init`, which is all that a relaxed arrival passes on.
  Knowledge atSetupFence;
  /// There has been a `wgmma.fence` since the last `wgmma.wait_group`.
  bool registersFenced = false;
};

struct Mbarrier {
  Agent agent = noAgent;
  Stamp initialised;
  uint32_t firstTick = 1; ///< Of phase 0. Ticks go on counting if the barrier is set up again.
  uint32_t phase = 0;
  uint32_t expectedArrivals = 0;
  uint32_t pendingArrivals = 0;
  int64_t pendingBytes = 0;
  Arrivals arrivals;
  Signal lastPhase;
  std::vector<Thread *> waiting;
  IssuedCopy lastLoad;

  /// Known to those who have seen the current phase end.
  Stamp phaseEnd() const { return {agent, firstTick + phase}; }
};

struct State final : BlockState {
  explicit State(Block &block);
  void checkExit(Block &block) override;

  static State &of(Block &block) { return static_cast<State &>(block.state()); }
  static State &of(const Thread &thread) { return of(thread.block); }
  static ThreadState &own(const Thread &thread) { return of(thread).threads[thread.index]; }

  std::vector<ThreadState> threads;
  std::vector<Stamp> warpLoads; ///< The last `ldmatrix` of each warp.
  std::vector<Agent> warpgroupAgents;
  std::map<uint32_t, Mbarrier> mbarriers;
  std::map<Agent, IssuedCopy> foreignArrivals; ///< The last of each thread of another block.
  std::unique_ptr<TensorMemory> tensorMemory;
};

/// An address in the shared memory of some block of the cluster.
struct SharedPlace {
  Block &block;
  uint32_t address;
};

/// What an address of the `shared::cluster` space names.
SharedPlace placeInCluster(const Thread &thread, uint32_t address);
/// The same place in each block that has a bit in `ranks`.
std::vector<SharedPlace> placesInCluster(const Thread &thread, uint32_t address, uint32_t ranks);

/// The mbarrier at `place`, on which `thread` is about to have a copy counted.
Mbarrier &mbarrierForCopy(Thread &thread, SharedPlace place);
void completeBytes(Thread &thread, Mbarrier &barrier, uint32_t bytes);
/// Arrives on the mbarrier at `place` for `thread`, once the work that has `stamp` has finished.
void arriveAfter(Thread &thread, SharedPlace place, Stamp stamp);

} // namespace tile::sim::nvidia

#endif
