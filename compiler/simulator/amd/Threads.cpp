//===- Threads.cpp - Thread numbers, barriers and waits -------------------===//
//
// `s_barrier` waits for no memory operation, so it passes on only the accesses that a wait or a
// release fence has finished. `vmcnt` counts ordinary accesses too, but the back end may move or
// merge those, so only later loads into LDS count as standing between such a load and a wait.
//
//===----------------------------------------------------------------------===//

#include "compiler/simulator/amd/Models.h"

namespace tile::sim::amd {

static size_t bindId(Match match, Site &site) {
  site.model = [isItem = match[1] == "item", isX = match[2] == "x"](Thread &thread) {
    uint64_t index = isItem ? thread.index : thread.block.index;
    thread.set(0, isX ? index : 0);
  };
  return 1;
}

static size_t bindCountLanesBelow(Match match, Site &site) {
  site.model = [shift = match[1] == "hi" ? 32 : 0](Thread &thread) {
    uint64_t below = llvm::maskTrailingOnes<uint64_t>(thread.index % waveSize) >> shift;
    thread.set(0, llvm::popcount(thread.getWord(1) & below) + thread.getWord(2));
  };
  return 3;
}

static void settleOwnAccesses(Thread &thread) {
  State::own(thread).settledTick = thread.knowledge.now().tick;
  thread.knowledge.advance();
}

static void finishLdsLoads(Thread &thread, uint32_t pending) {
  Stamp last = State::own(thread).lastLdsLoad;
  if (last.tick > pending)
    thread.knowledge.learn({last.agent, last.tick - pending});
}

void release(Thread &thread) {
  settleOwnAccesses(thread);
  finishLdsLoads(thread, 0);
}

static size_t bindWait(Match, Site &site) {
  site.model = [](Thread &thread) {
    uint32_t fields = thread.getWord(0);
    uint32_t vmcnt = (fields & 0xF) | (fields >> 14 & 3) << 4;
    uint32_t lgkmcnt = fields >> 8 & 0xF;
    // The largest count means no wait.
    if (vmcnt != 63)
      finishLdsLoads(thread, vmcnt);
    if (lgkmcnt == 0)
      settleOwnAccesses(thread);
  };
  return 1;
}

static size_t bindBarrier(Match, Site &site) {
  site.model = [](Thread &thread) {
    thread.block.meet(thread, waveSize);
    uint32_t tick =
        std::exchange(thread.knowledge.own.front().tick, State::own(thread).settledTick);
    thread.block.arrive(thread, 0, std::nullopt, /*wait=*/true);
    thread.knowledge.own.front().tick = tick;
  };
  return 0;
}

/// A wave's accesses run in order.
static size_t bindWaveBarrier(Match, Site &site) {
  site.model = [](Thread &thread) { thread.block.meet(thread, waveSize, Block::synchronise); };
  return 0;
}

static size_t bindHint(Match, Site &site) { return site.operands.size(); }

llvm::ArrayRef<ModelEntry> threadModels() {
  static constexpr ModelEntry entries[] = {
      {"work(item|group).id.([xyz])", bindId},
      {"mbcnt.(lo|hi)", bindCountLanesBelow},
      {"s.waitcnt", bindWait},
      {"s.barrier", bindBarrier},
      {"wave.barrier", bindWaveBarrier},
      {"(sched.barrier|sched.group.barrier|iglp.opt|s.setprio|s.nop)", bindHint},
  };
  return entries;
}

} // namespace tile::sim::amd
