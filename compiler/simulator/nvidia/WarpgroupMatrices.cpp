//===- WarpgroupMatrices.cpp - wgmma --------------------------------------===//
//
// The product is computed when the instruction is issued. Its reads of shared memory carry the
// stamp of its group, and its results that group's number as their ticket, so neither is over for a
// thread until that thread is ordered after a wait.
//
//===----------------------------------------------------------------------===//

#include "compiler/simulator/nvidia/SharedMatrix.h"
#include "compiler/simulator/nvidia/State.h"

#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tile::sim::nvidia {
namespace {

/// One form of the instruction. Its operands are the accumulators, A, B, whether to accumulate, the
/// signs of A and B, and for 16-bit formats whether each operand in shared memory is MN-major.
struct Multiply {
  size_t n;
  Format formatA, formatB;
  bool hasRegisterA;

  size_t operandA() const { return n / 2; }
  size_t operandB() const { return operandA() + (hasRegisterA ? 4 : 1); }
  bool canTranspose() const { return widthOf(formatA) == 16; }
  size_t operandCount() const {
    size_t transposes = hasRegisterA ? 1 : 2;
    return operandB() + 4 + (canTranspose() ? transposes : 0);
  }

  void checkIssue(Threads group) const;
  void run(Threads group) const;
};

} // namespace

void Multiply::checkIssue(Threads group) const {
  for (const Thread &thread : group) {
    // Only a chain of multiplies on one accumulator, from shared memory, needs no fence.
    if (!State::own(thread).registersFenced && (hasRegisterA || thread.value(ticketOperand) == 0))
      thread.fail("missing fence: no wgmma.fence lies between the writing of this instruction's "
                  "registers and its issue");
    bool agrees = State::own(thread).multiplies.open() == State::own(group[0]).multiplies.open();
    for (size_t operand = hasRegisterA ? operandB() : operandA(); operand <= operandB() + 1;
         ++operand)
      agrees &= thread.get(operand) == group[0].get(operand);
    if (!agrees)
      thread.fail("divergent collective: the threads of a warpgroup differ in their descriptors, "
                  "in whether they accumulate, or in the groups that they have committed");
  }
}

void Multiply::run(Threads group) const {
  checkIssue(group);
  const Thread &leader = group[0];
  Stamp stamp{State::of(leader).warpgroupAgents[leader.index / warpgroupSize],
              State::own(leader).multiplies.open()};
  bool accumulates = leader.getWord(operandB() + 1) != 0;
  bool negates = leader.getWord(operandB() + 2) != leader.getWord(operandB() + 3);
  auto matrixB = SharedMatrix::forWgmma(leader, leader.get(operandB()),
                                        canTranspose() && leader.getWord(operandCount() - 1));
  size_t k = kOf(formatA);

  std::array<float, maxK * maxN> b;
  for (size_t firstLane = 0; firstLane < warpgroupSize; firstLane += warpSize) {
    Threads warp = group.slice(firstLane, warpSize);
    // Every warp reads all of B, which needs a new check only if this warp knows something else.
    if (firstLane == 0 || warp[0].knowledge.shared != group[firstLane - warpSize].knowledge.shared)
      matrixB.readRows(warp[0], stamp, formatB, 0, n, true, b.data());
    std::array<float, rowsPerWarp * maxK> a;
    if (hasRegisterA) {
      gatherA(warp, operandA(), formatA, a.data());
    } else {
      auto matrixA = SharedMatrix::forWgmma(leader, leader.get(operandA()),
                                            canTranspose() && leader.getWord(operandCount() - 2));
      matrixA.readRows(warp[0], stamp, formatA, firstLane / warpSize * rowsPerWarp, rowsPerWarp,
                       false, a.data());
    }
    if (negates)
      std::transform(a.begin(), a.begin() + rowsPerWarp * k, a.begin(), std::negate<>());

    std::array<float, rowsPerWarp * maxN> d;
    if (!accumulates)
      std::fill_n(d.begin(), rowsPerWarp * n, 0.0F);
    for (size_t index = 0; accumulates && index < n / 2; ++index)
      accumulatorFragment(0, index, n).gather(warp, d.data());
    multiplyAdd(d.data(), a.data(), b.data(), rowsPerWarp, n, k);
    for (size_t index = 0; index < n / 2; ++index)
      accumulatorFragment(0, index, n).scatter(warp, d.data());
  }
  for (Thread &thread : group)
    thread.frame[ticketOperand.slot] = stamp.tick;
}

static size_t bindMultiply(Match match, Site &site) {
  Multiply multiply{numberIn(match[1]), formatNamed(match[2]), formatNamed(match[3]), false};
  multiply.hasRegisterA = site.operands.size() > multiply.operandCount();
  site.hasLateResults = true;
  site.model = [multiply](Thread &thread) {
    if (multiply.n == 0 || multiply.n > maxN || multiply.n % 8 != 0)
      thread.fail(formatv("N must be a multiple of 8 up to 256, not {0}", multiply.n));
    thread.block.meet(thread, warpgroupSize, [&](Threads group) { multiply.run(group); });
  };
  return multiply.operandCount();
}

static size_t bindFence(Match, Site &site) {
  site.passesThrough = true;
  site.model = [](Thread &thread) {
    thread.block.meet(thread, warpSize);
    State::own(thread).registersFenced = true;
  };
  return 0;
}

static size_t bindCommit(Match, Site &site) {
  site.passesThrough = true;
  site.model = [](Thread &thread) {
    thread.block.meet(thread, warpSize);
    ++State::own(thread).multiplies.committed;
  };
  return 0;
}

static size_t bindWait(Match, Site &site) {
  site.passesThrough = true;
  site.model = [](Thread &thread) {
    thread.block.meet(thread, warpSize);
    ThreadState &state = State::own(thread);
    state.registersFenced = false;
    thread.finishedTicket =
        std::max(thread.finishedTicket, state.multiplies.finishedLeaving(thread.getWord(0)));
    const std::vector<Agent> &agents = State::of(thread).warpgroupAgents;
    if (thread.index / warpgroupSize >= agents.size())
      thread.fail("divergent collective: this warp is not part of a whole warpgroup");
    thread.knowledge.learn({agents[thread.index / warpgroupSize], thread.finishedTicket});
  };
  return 1;
}

llvm::ArrayRef<ModelEntry> warpgroupMatrixModels() {
  static constexpr ModelEntry entries[] = {
      {"wgmma.mma_async.sync.aligned.m64n([0-9]+)k8.f32.(tf32).(tf32)", bindMultiply},
      {"wgmma.mma_async.sync.aligned.m64n([0-9]+)k16.f32.(f16).(f16)", bindMultiply},
      {"wgmma.mma_async.sync.aligned.m64n([0-9]+)k16.f32.(bf16).(bf16)", bindMultiply},
      {"wgmma.mma_async.sync.aligned.m64n([0-9]+)k32.f32.(e4m3|e5m2).(e4m3|e5m2)", bindMultiply},
      {"wgmma.fence.sync.aligned", bindFence},
      {"wgmma.commit_group.sync.aligned", bindCommit},
      {"wgmma.wait_group.sync.aligned", bindWait},
  };
  return entries;
}

} // namespace tile::sim::nvidia
