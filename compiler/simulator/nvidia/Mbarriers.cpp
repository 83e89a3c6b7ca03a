//===- Mbarriers.cpp - Barriers in shared memory --------------------------===//
//
// A phase ends when its arrivals and its bytes are all in. The barrier is an agent with a tick for
// each phase, and copies that it counts carry the stamp of their phase.
//
//===----------------------------------------------------------------------===//

#include "compiler/simulator/Memory.h"
#include "compiler/simulator/nvidia/Models.h"
#include "compiler/simulator/nvidia/State.h"

#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tile::sim::nvidia {

/// What a live barrier holds in memory, by which an overwritten one is noticed.
static constexpr uint64_t signature = 0x7265'6972'7261'626D;
static constexpr uint32_t countLimit = 1U << 20;

static Span spanAt(SharedPlace place) {
  return {Space::Shared, place.address, sizeof signature, sizeof signature, &place.block};
}

/// An operand that is an address of the `shared::cta` space.
static SharedPlace ownPlace(const Thread &thread, size_t operand) {
  return {thread.block, thread.getWord(operand)};
}

static Mbarrier &find(Thread &thread, SharedPlace place) {
  auto &mbarriers = State::of(place.block).mbarriers;
  auto found = mbarriers.find(place.address);
  if (found == mbarriers.end() || !thread.knowledge.knows(found->second.initialised))
    thread.fail(formatv("uninitialised mbarrier: no mbarrier.init of shared byte {0} is ordered "
                        "before this",
                        int64_t(place.address - Memory::sharedBase)));
  const char *bytes = thread.block.memory.read(thread, spanAt(place), thread.knowledge.now());
  if (std::memcmp(bytes, &signature, sizeof signature) != 0)
    thread.fail("uninitialised mbarrier: it has been overwritten or invalidated");
  return found->second;
}

/// The barrier at `place`, to whose current phase `thread` is about to add.
static Mbarrier &findToSignal(Thread &thread, SharedPlace place) {
  Mbarrier &barrier = find(thread, place);
  if (barrier.phase > 0 && !thread.knowledge.knows({barrier.agent, barrier.phaseEnd().tick - 1}))
    thread.fail(
        formatv("mbarrier overrun: phase {0} already has all its arrivals and bytes, and no "
                "wait for it is ordered before this",
                barrier.phase - 1));
  return barrier;
}

static void endPhaseIfComplete(Thread &thread, Mbarrier &barrier) {
  if (barrier.pendingArrivals != 0 || barrier.pendingBytes > 0)
    return;
  if (barrier.pendingBytes < 0)
    thread.fail(formatv("mbarrier overrun: the copies of phase {0} bring {1} bytes more than it "
                        "expects",
                        barrier.phase, -barrier.pendingBytes));
  ClockRef clock = barrier.arrivals.take();
  clock->add(barrier.phaseEnd());
  barrier.lastPhase = Signal(clock);
  ++barrier.phase;
  barrier.pendingArrivals = barrier.expectedArrivals;
  for (Thread *waiter : llvm::reverse(barrier.waiting))
    thread.block.wake(*waiter);
  barrier.waiting.clear();
}

Mbarrier &mbarrierForCopy(Thread &thread, SharedPlace place) {
  Mbarrier &barrier = findToSignal(thread, place);
  if (!thread.block.knowsFenced(thread, barrier.initialised, Fenced::BarrierSetup) &&
      !thread.block.knowsFenced(thread, barrier.initialised, Fenced::SharedMemory))
    thread.fail(
        "missing fence: no fence.mbarrier_init lies between the mbarrier.init and this copy");
  barrier.lastLoad = {barrier.phaseEnd(), thread.site, &thread};
  // In its own block the issuer arrives too. In another, the copy alone shows how far it had come.
  if (&place.block != &thread.block)
    barrier.arrivals.add(thread.knowledge);
  return barrier;
}

void completeBytes(Thread &thread, Mbarrier &barrier, uint32_t bytes) {
  barrier.pendingBytes -= bytes;
  endPhaseIfComplete(thread, barrier);
}

static void initialise(Thread &thread) {
  uint32_t address = thread.getWord(0);
  uint32_t count = thread.getWord(1);
  if (count == 0 || count >= countLimit)
    thread.fail(formatv("an mbarrier cannot count {0} arrivals", count));
  thread.block.memory.write(thread, spanAt(ownPlace(thread, 0)), &signature,
                            thread.knowledge.now());

  Mbarrier &barrier = State::of(thread).mbarriers[address];
  if (barrier.lastLoad.site && !thread.knowledge.knows(barrier.lastLoad.stamp))
    thread.fail("missing wait: the mbarrier is set up again while it still counts a copy",
                barrier.lastLoad.site);
  if (barrier.agent == noAgent)
    barrier.agent = thread.block.addAgent(AgentInfo::Asynchronous,
                                          "a TMA load counted by the mbarrier at shared byte",
                                          address - Memory::sharedBase);
  barrier = {.agent = barrier.agent,
             .initialised = thread.knowledge.now(),
             .firstTick = barrier.phaseEnd().tick,
             .expectedArrivals = count,
             .pendingArrivals = count};
}

static size_t bindInitialise(Match, Site &site) {
  site.model = initialise;
  return 2;
}

static size_t bindInvalidate(Match, Site &site) {
  site.model = [](Thread &thread) {
    find(thread, ownPlace(thread, 0));
    uint64_t dead = 0;
    thread.block.memory.write(thread, spanAt(ownPlace(thread, 0)), &dead, thread.knowledge.now());
  };
  return 1;
}

static size_t bindSetupFence(Match, Site &site) {
  site.model = [](Thread &thread) {
    thread.block.fence(thread, Fenced::BarrierSetup);
    State::own(thread).atSetupFence = thread.knowledge;
    thread.knowledge.advance();
  };
  return 0;
}

static void expectBytes(Thread &thread, Mbarrier &barrier, uint32_t bytes) {
  barrier.pendingBytes += bytes;
  if (barrier.pendingBytes >= countLimit)
    thread.fail(formatv("an mbarrier cannot expect {0} bytes", barrier.pendingBytes));
}

static size_t bindExpect(Match, Site &site) {
  site.model = [](Thread &thread) {
    expectBytes(thread, findToSignal(thread, ownPlace(thread, 0)), thread.getWord(1));
  };
  return 2;
}

static void arrive(Thread &thread, SharedPlace place, Mbarrier &barrier, uint32_t count,
                   Knowledge &passed) {
  if (&place.block != &thread.block)
    State::of(place.block).foreignArrivals[passed.now().agent] = {passed.now(), thread.site,
                                                                  &thread};
  if (count > barrier.pendingArrivals)
    thread.fail(formatv("mbarrier overrun: phase {0} gets more than its {1} arrival(s)",
                        barrier.phase, barrier.expectedArrivals));
  barrier.pendingArrivals -= count;
  barrier.arrivals.add(passed);
  endPhaseIfComplete(thread, barrier);
}

void arriveAfter(Thread &thread, SharedPlace place, Stamp stamp) {
  // The thread itself learns of the end only by waiting, like any other.
  Knowledge passed = thread.knowledge;
  passed.learn(stamp);
  arrive(thread, place, findToSignal(thread, place), 1, passed);
  thread.knowledge.advance();
}

static size_t bindArrive(Match match, Site &site) {
  bool expects = !match[1].empty();
  bool hasCount = !expects && site.operands.size() > 2;
  bool mayBeForeign = match[3] == "::cluster";
  site.model = [=](Thread &thread) {
    SharedPlace place =
        mayBeForeign ? placeInCluster(thread, thread.getWord(1)) : ownPlace(thread, 1);
    Mbarrier &barrier = findToSignal(thread, place);
    if (expects)
      expectBytes(thread, barrier, thread.getWord(2));
    arrive(thread, place, barrier, hasCount ? thread.getWord(2) : 1, thread.knowledge);
  };
  return expects || hasCount ? 3 : 2;
}

static size_t bindWait(Match, Site &site) {
  site.model = [](Thread &thread) {
    Mbarrier &barrier = find(thread, ownPlace(thread, 1));
    uint32_t parity = thread.getWord(2);
    if (parity > 1)
      thread.fail(formatv("a parity is 0 or 1, not {0}", parity));
    // A thread that is woken late can find the next phase over too, and is stuck as on a device.
    while (barrier.phase % 2 == parity) {
      barrier.waiting.push_back(&thread);
      thread.block.suspend();
    }
    barrier.lastPhase.deliver(thread.knowledge);
    thread.set(0, 1);
  };
  // A fourth operand only limits the time of one try.
  return site.operands.size() == 4 ? 4 : 3;
}

llvm::ArrayRef<ModelEntry> mbarrierModels() {
  static constexpr ModelEntry entries[] = {
      {"mbarrier.init.shared(::cta)?(.b64)?", bindInitialise},
      {"mbarrier.inval.shared(::cta)?(.b64)?", bindInvalidate},
      {"fence.mbarrier_init.release.cluster", bindSetupFence},
      {"mbarrier.expect_tx(.relaxed.cta)?.shared(::cta)?.b64", bindExpect},
      {"mbarrier.arrive(.expect_tx)?(.release.cta|.release.cluster)?.shared(::cta|::cluster)?.b64",
       bindArrive},
      {"mbarrier.try_wait.parity(.acquire.cta)?.shared(::cta)?.b64", bindWait},
  };
  return entries;
}

} // namespace tile::sim::nvidia
