//===- Ordering.h - Happens-before, with vector clocks --------------------===//
//
// An agent is anything that accesses memory in a sequence: a thread, a thread's asynchronous
// copies, the phases of a barrier in memory. Each access is stamped with its agent and a tick, and
// is ordered before a thread's next step exactly when the thread knows that stamp.
//
// Asynchronous work therefore needs no queue. Its data moves at once, but its stamp is learnt only
// from the matching wait, so to everyone else it completes as late as is legal.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_SIMULATOR_ORDERING_H
#define COMPILER_SIMULATOR_ORDERING_H

#include "llvm/ADT/IntrusiveRefCntPtr.h"
#include "llvm/ADT/SmallVector.h"

#include <cstdint>
#include <vector>

namespace tile::sim {

using Agent = uint16_t;
constexpr Agent noAgent = 0;

/// Ticks count from 1.
struct Stamp {
  Agent agent = noAgent;
  uint32_t tick = 0;
};

/// The last known tick of every agent. Never changed once threads share it.
class Clock : public llvm::RefCountedBase<Clock> {
public:
  bool covers(Stamp stamp) const {
    return stamp.agent < ticks.size() && ticks[stamp.agent] >= stamp.tick;
  }
  void add(Stamp stamp);
  void merge(const Clock &other);

private:
  std::vector<uint32_t> ticks;
};
using ClockRef = llvm::IntrusiveRefCntPtr<Clock>;

/// What one thread knows: a clock that it shares with the threads it last synchronised with, which
/// keeps a barrier linear in their number, and the few stamps that it has learnt by itself.
struct Knowledge {
  ClockRef shared;
  llvm::SmallVector<Stamp, 4> own; ///< The first is the thread's own.

  Stamp now() const { return own.front(); }
  void advance() { ++own.front().tick; }
  void learn(Stamp stamp);
  bool knows(Stamp stamp) const {
    if (shared->covers(stamp))
      return true;
    for (Stamp known : own)
      if (known.agent == stamp.agent)
        return known.tick >= stamp.tick;
    return false;
  }
};

/// Collects what the threads that arrive at a barrier know.
class Arrivals {
public:
  void add(Knowledge &arriving);
  /// Hands over the result, and starts afresh.
  ClockRef take();

private:
  ClockRef collected = llvm::makeIntrusiveRefCnt<Clock>();
  ClockRef lastMerged;
};

/// Passes a clock on to threads that need not have contributed to it.
class Signal {
public:
  Signal() = default;
  explicit Signal(ClockRef clock) : clock(std::move(clock)) {}
  void deliver(Knowledge &receiver);

private:
  ClockRef clock;
  ClockRef lastBefore, lastAfter; ///< Neighbouring threads usually start from the same clock.
};

} // namespace tile::sim

#endif
