//===- Cluster.h - The blocks that run at the same time -------------------===//
//
// That is one block, unless the kernel asks for more. They share their agents,
// so an access in one block can be ordered before an access in another.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_SIMULATOR_CLUSTER_H
#define COMPILER_SIMULATOR_CLUSTER_H

#include "compiler/simulator/Block.h"

#include <deque>

namespace tile::sim {

class Cluster {
public:
  Cluster(const Launch &launch, uint64_t firstBlock, Fibers &fibers, Memory &memory);

  /// Runs `kernel` on every thread, up to the first fault.
  llvm::Error run(llvm::function_ref<void()> kernel);
  /// What compiled code calls at each site.
  static void execute(const Site *site, uint64_t *frame);

  /// The block of this rank, on which `thread` is about to act.
  Block &reach(const Thread &thread, unsigned rank);

  /// The cluster's barrier, which counts every thread that has not exited.
  void arrive(Thread &thread, Knowledge &passed);
  void wait(Thread &thread);

private:
  friend class Block;

  void releaseIfComplete();
  std::string describeStall() const;

  Fibers &fibers;
  std::vector<AgentInfo> agents;
  std::deque<Block> blocks;
  std::vector<Thread *> threads; ///< By fiber.
  std::string fault;

  unsigned phase = 0;
  unsigned missing; ///< The threads that have neither arrived in this phase nor exited.
  unsigned liveThreads;
  Arrivals arrivals;
  Signal lastPhase;
  std::vector<Thread *> waiting;
};

} // namespace tile::sim

#endif
