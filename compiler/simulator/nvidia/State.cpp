//===- State.cpp - What the NVIDIA models keep for a block ----------------===//

#include "compiler/simulator/nvidia/State.h"

#include "compiler/simulator/nvidia/Models.h"

namespace tile::sim::nvidia {

State::State(Block &block) : threads(block.launch.threads) {
  for (auto [state, thread] : llvm::zip_equal(threads, block.allThreads()))
    state.atSetupFence = {thread.knowledge.shared, {Stamp()}};
  for (unsigned warp = 0; warp < threads.size() / warpSize; ++warp)
    warpLoads.push_back({block.addAgent(AgentInfo::Ordinary, "warp", warp), 0});
  for (unsigned group = 0; group < threads.size() / warpgroupSize; ++group)
    warpgroupAgents.push_back(
        block.addAgent(AgentInfo::Asynchronous, "a wgmma of warpgroup", group));
}

void State::checkExit(Block &block) {
  auto requireAwaited = [&](const IssuedCopy &copy, const char *fault) {
    auto hasWaited = [&](const Thread &thread) { return thread.knowledge.knows(copy.stamp); };
    if (!copy.site || llvm::any_of(block.allThreads(), hasWaited))
      return;
    copy.issuer->site = copy.site;
    copy.issuer->fail(llvm::Twine("missing wait: ") + fault);
  };
  for (const ThreadState &thread : threads)
    requireAwaited(thread.lastBulkStore,
                   "the block exits while this copy may still be reading its shared memory");
  for (const auto &[address, barrier] : mbarriers)
    requireAwaited(barrier.lastLoad,
                   "the block exits while this copy may still be writing its shared memory");
  for (const auto &[agent, arrival] : foreignArrivals)
    requireAwaited(arrival, "the other block may exit before this arrives");
  if (tensorMemory)
    tensorMemory->checkExit();
}

} // namespace tile::sim::nvidia
