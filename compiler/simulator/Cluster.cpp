//===- Cluster.cpp - The blocks that run at the same time -----------------===//

#include "compiler/simulator/Cluster.h"

#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tile::sim {

static thread_local Cluster *runningCluster = nullptr;

Cluster::Cluster(const Launch &launch, uint64_t firstBlock, Fibers &fibers, Memory &memory)
    : fibers(fibers), agents(1), missing(launch.clusterBlocks * launch.threads),
      liveThreads(missing) {
  for (unsigned rank = 0; rank < launch.clusterBlocks; ++rank)
    for (Thread &thread :
         blocks.emplace_back(launch, firstBlock + rank, *this, agents, memory).allThreads())
      threads.push_back(&thread);
}

llvm::Error Cluster::run(llvm::function_ref<void()> kernel) {
  runningCluster = this;
  fibers.run(threads.size(), [&] {
    kernel();
    Thread &thread = *threads[fibers.current()];
    thread.block.exit(thread);
    --liveThreads;
    if (thread.clusterArrivals <= phase)
      --missing;
    releaseIfComplete();
  });
  runningCluster = nullptr;
  if (fault.empty() && liveThreads != 0)
    fault = describeStall();
  return fault.empty() ? llvm::Error::success() : llvm::createStringError(fault);
}

void Cluster::execute(const Site *site, uint64_t *frame) {
  Thread &thread = *runningCluster->threads[runningCluster->fibers.current()];
  thread.site = site;
  thread.frame = frame;
  if (thread.value(site->predicate))
    site->model(thread);
}

Block &Cluster::reach(const Thread &thread, unsigned rank) {
  if (rank >= blocks.size())
    thread.fail(
        formatv("out of range: there is no block {0} in a cluster of {1}", rank, blocks.size()));
  if (blocks[rank].hasExited())
    thread.fail(formatv("missing wait: block {0} has already exited", blocks[rank].index));
  return blocks[rank];
}

void Cluster::arrive(Thread &thread, Knowledge &passed) {
  if (thread.clusterArrivals != thread.clusterWaits)
    thread.fail("missing wait: the thread arrives at the cluster's barrier a second time");
  ++thread.clusterArrivals;
  --missing;
  arrivals.add(passed);
  releaseIfComplete();
}

void Cluster::wait(Thread &thread) {
  if (thread.clusterArrivals == thread.clusterWaits++)
    thread.fail("deadlock: the thread waits at the cluster's barrier, but has not arrived");
  if (thread.clusterArrivals > phase) {
    waiting.push_back(&thread);
    fibers.suspend();
  }
  lastPhase.deliver(thread.knowledge);
}

void Cluster::releaseIfComplete() {
  if (missing != 0 || liveThreads == 0)
    return;
  ++phase;
  missing = liveThreads;
  lastPhase = Signal(arrivals.take());
  for (Thread *thread : llvm::reverse(waiting))
    thread->block.wake(*thread);
  waiting.clear();
}

std::string Cluster::describeStall() const {
  std::string text;
  for (const Block &block : blocks) {
    if (block.hasExited())
      continue;
    if (text.empty())
      text = block.describeStall();
    text += block.listWaits();
  }
  return text;
}

} // namespace tile::sim
