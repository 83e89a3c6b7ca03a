//===- Ordering.cpp - Happens-before, with vector clocks ------------------===//

#include "compiler/simulator/Ordering.h"

#include <algorithm>
#include <utility>

namespace tile::sim {

void Clock::add(Stamp stamp) {
  if (stamp.agent >= ticks.size())
    ticks.resize(stamp.agent + 1);
  ticks[stamp.agent] = std::max(ticks[stamp.agent], stamp.tick);
}

void Clock::merge(const Clock &other) {
  size_t count = other.ticks.size();
  if (count > ticks.size())
    ticks.resize(count);
  for (size_t agent = 0; agent < count; ++agent)
    ticks[agent] = std::max(ticks[agent], other.ticks[agent]);
}

void Knowledge::learn(Stamp stamp) {
  for (Stamp &known : own) {
    if (known.agent == stamp.agent) {
      known.tick = std::max(known.tick, stamp.tick);
      return;
    }
  }
  own.push_back(stamp);
}

void Arrivals::add(Knowledge &arriving) {
  if (arriving.shared != lastMerged) {
    collected->merge(*arriving.shared);
    lastMerged = arriving.shared;
  }
  for (Stamp stamp : arriving.own)
    collected->add(stamp);
  arriving.advance();
}

ClockRef Arrivals::take() {
  lastMerged = nullptr;
  return std::exchange(collected, llvm::makeIntrusiveRefCnt<Clock>());
}

void Signal::deliver(Knowledge &receiver) {
  if (!clock || receiver.shared == lastAfter)
    return;
  if (receiver.shared != lastBefore) {
    lastBefore = receiver.shared;
    lastAfter = llvm::makeIntrusiveRefCnt<Clock>(*clock);
    lastAfter->merge(*lastBefore);
  }
  receiver.shared = lastAfter;
}

} // namespace tile::sim
