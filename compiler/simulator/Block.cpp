//===- Block.cpp - The threads of one block, and how they meet ------------===//

#include "compiler/simulator/Block.h"

#include "compiler/simulator/Cluster.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tile::sim {

void Thread::fail(const llvm::Twine &message, const Site *other) const {
  block.fail(*this, message, other);
}

Block::Block(const Launch &launch, uint64_t index, Cluster &cluster, std::vector<AgentInfo> &agents,
             Memory &memory)
    : launch(launch), index(index), rank(index % launch.clusterBlocks), cluster(cluster),
      memory(memory), fibers(cluster.fibers), liveThreads(launch.threads), agents(agents),
      earlierKernelsAgent(addAgent(AgentInfo::Deferred, "", 0)), warpMeetings(launch.threads),
      widerMeetings(launch.threads) {
  auto start = llvm::makeIntrusiveRefCnt<Clock>();
  if (!launch.overlaps)
    start->add(earlierKernels());
  threads.reserve(launch.threads);
  for (unsigned thread = 0; thread < launch.threads; ++thread) {
    Stamp first{addAgent(AgentInfo::Ordinary, "thread", thread), 1};
    threads.push_back({*this, thread, {start, {first}}});
  }
  vendorState = launch.instructions.startBlock(*this);
}

void Block::exit(Thread &thread) {
  thread.exited = true;
  if (--liveThreads == 0)
    vendorState->checkExit(*this);
  for (Barrier &barrier : barriers)
    releaseIfComplete(barrier);
}

Agent Block::addAgent(AgentInfo::Kind kind, const char *name, unsigned number) {
  agents.push_back({kind, name, number, index});
  return agents.size() - 1;
}

void Block::fence(Thread &thread, Fenced what) {
  Knowledge &knowledge = thread.knowledge;
  // By position, because learning can make the list longer.
  for (size_t position = 0, count = knowledge.own.size(); position < count; ++position) {
    Stamp stamp = knowledge.own[position];
    if (agents[stamp.agent].kind == AgentInfo::Asynchronous)
      continue;
    Agent fenced = agents[stamp.agent].fenced[unsigned(what)];
    if (fenced == noAgent) {
      fenced = addAgent(AgentInfo::Asynchronous, "", 0);
      agents[stamp.agent].fenced[unsigned(what)] = fenced;
    }
    knowledge.learn({fenced, stamp.tick});
  }
  knowledge.advance();
}

[[noreturn, gnu::noinline]] static void failDivergent(const Thread &thread, unsigned size,
                                                      const Thread *elsewhere) {
  if (!elsewhere)
    thread.fail(formatv("divergent collective: it needs a whole group of {0} threads, but the "
                        "block has {1}",
                        size, thread.block.launch.threads));
  thread.fail(formatv("divergent collective: {0} threads must execute this together, but thread "
                      "{1} is at another instruction",
                      size, elsewhere->index),
              elsewhere->site);
}

void Block::meet(Thread &thread, unsigned size, llvm::function_ref<void(Threads)> action) {
  unsigned first = thread.index & ~(size - 1);
  Meeting &meeting = (size == launch.instructions.warpSize ? warpMeetings : widerMeetings)[first];
  if (meeting.arrived++ == 0) {
    if (first + size > launch.threads)
      failDivergent(thread, size, nullptr);
    meeting = {allThreads().slice(first, size), &thread, 1};
  }
  if (meeting.first->site != thread.site)
    failDivergent(thread, size, meeting.first);
  if (meeting.arrived < size)
    return suspend();

  Threads group = std::exchange(meeting, {}).group;
  if (action)
    action(group);
  for (Thread &member : llvm::reverse(group))
    if (&member != &thread)
      wake(member);
}

void Block::synchronise(Threads group) {
  Arrivals arrivals;
  for (Thread &thread : group)
    arrivals.add(thread.knowledge);
  ClockRef clock = arrivals.take();
  for (Thread &thread : group)
    thread.knowledge.shared = clock;
}

void Block::arrive(Thread &thread, unsigned id, std::optional<unsigned> count, bool wait) {
  if (id >= barriers.size())
    thread.fail(formatv("there is no barrier {0}: a block has {1}", id, barriers.size()));
  if (count && (*count == 0 || *count % launch.instructions.warpSize != 0))
    thread.fail(formatv("a barrier counts whole warps, not {0} threads", *count));
  Barrier &barrier = barriers[id];
  if (barrier.arrived++ == 0)
    barrier.count = count;
  if (barrier.count.value_or(launch.threads) != count.value_or(launch.threads))
    thread.fail(formatv("barrier {0} is used for {1} threads while it is counting to {2}", id,
                        count.value_or(launch.threads), barrier.count.value_or(launch.threads)));
  barrier.arrivals.add(thread.knowledge);
  if (wait)
    barrier.waiting.push_back(&thread);
  releaseIfComplete(barrier);
  if (wait)
    suspend();
}

void Block::releaseIfComplete(Barrier &barrier) {
  if (barrier.arrived == 0 || barrier.arrived < barrier.count.value_or(liveThreads))
    return;
  ClockRef clock = barrier.arrivals.take();
  for (Thread *thread : llvm::reverse(barrier.waiting)) {
    thread->knowledge.shared = clock;
    wake(*thread);
  }
  barrier.waiting.clear();
  barrier.arrived = 0;
}

std::string Block::describe(const Thread &thread, const llvm::Twine &message) const {
  return formatv("{0}error: {1}\nnote: at '{2}' in thread {3} of block {4} of kernel '{5}'",
                 locationPrefix(thread.site->location), message.str(), thread.site->name,
                 thread.index, index, launch.kernel);
}

void Block::fail(const Thread &thread, const llvm::Twine &message, const Site *other) {
  cluster.fault = describe(thread, message);
  if (other)
    cluster.fault += formatv("\n{0}note: the other instruction is '{1}'",
                             locationPrefix(other->location), other->name);
  fibers.abandon();
}

std::string Block::describeStall() const {
  auto isStuck = [](const Thread &thread) { return !thread.exited; };
  std::string text =
      describe(*llvm::find_if(threads, isStuck), "deadlock: this wait can never end");
  for (const Meeting &meeting : llvm::concat<const Meeting>(widerMeetings, warpMeetings)) {
    const Thread *gone = llvm::find_if(meeting.group, [](Thread &thread) { return thread.exited; });
    if (gone != meeting.group.end())
      text = describe(*meeting.first,
                      formatv("divergent collective: thread {0} exits without it", gone->index));
  }
  return text;
}

std::string Block::listWaits() const {
  llvm::MapVector<const Site *, llvm::SmallVector<unsigned>> waiting;
  for (const Thread &thread : threads)
    if (!thread.exited)
      waiting[thread.site].push_back(thread.index);
  std::string text, place = launch.clusterBlocks > 1 ? " of block " + std::to_string(index) : "";
  for (const auto &[site, indices] : waiting)
    text +=
        formatv("\n{0}note: {1} thread(s), from thread {2}{3}, wait at '{4}'",
                locationPrefix(site->location), indices.size(), indices.front(), place, site->name);
  return text;
}

} // namespace tile::sim
