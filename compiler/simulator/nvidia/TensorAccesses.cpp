//===- TensorAccesses.cpp - What warps do with tensor memory --------------===//

#include "compiler/simulator/Memory.h"
#include "compiler/simulator/nvidia/Models.h"
#include "compiler/simulator/nvidia/TensorMemory.h"

#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tile::sim::nvidia {
namespace {

/// A `tcgen05.ld` or `tcgen05.st`. One repeat moves `lanes` lanes of `bits` bits.
struct Transfer {
  bool isStore;
  uint32_t lanes, bits, repeats;

  uint32_t columns() const { return repeats * bits / 32; }
  uint32_t registers() const { return columns() * lanes / warpSize; }

  /// The lane and column of register `r` of thread `l`, from the instruction's address.
  std::pair<uint32_t, uint32_t> place(uint32_t l, uint32_t r) const {
    if (bits == 32)
      return {l, r};
    if (bits == 64)
      return {l / 4 + 8 * (l % 2), l / 2 % 2 + 2 * r};
    if (bits == 128)
      return {l / 4 + 8 * (r % 2), l % 4 + 4 * (r / 2)};
    return {l / 4 + 8 * (r / 2 % 2), 2 * (l % 4) + r % 2 + 8 * (r / 4)};
  }

  void run(Threads warp) const;
};

} // namespace

/// An operand that the whole warp must agree on.
static uint32_t uniformWord(Threads warp, size_t operand) {
  for (const Thread &thread : warp)
    if (thread.getWord(operand) != warp[0].getWord(operand))
      thread.fail("divergent collective: the threads of a warp differ in an address or a count");
  return warp[0].getWord(operand);
}

void Transfer::run(Threads warp) const {
  if (!llvm::isPowerOf2_32(repeats) || registers() > 128)
    warp[0].fail("the repeats must be a power of two, and fill at most 128 registers");
  TensorSpan span = TensorSpan::at(uniformWord(warp, isStore ? 0 : registers()), lanes, columns());
  uint32_t own = warp[0].index % TensorMemory::lanes;
  if (span.lane < own || span.lane + lanes > own + warpSize)
    warp[0].fail(formatv(
        "out of range: warp {0} reaches only lanes {1} to {2} of tensor memory, not "
        "{3} to {4}",
        warp[0].index / warpSize, own, own + warpSize - 1, span.lane, span.lane + lanes - 1));
  TensorMemory &memory = TensorMemory::of(warp[0]);
  memory.start(warp, isStore ? TensorOperation::Store : TensorOperation::Load);
  if (isStore)
    memory.write(span);
  else
    memory.read(span);
  for (auto [l, thread] : llvm::enumerate(warp))
    for (uint32_t r = 0, count = registers(); r < count; ++r) {
      auto [lane, column] = place(l, r);
      uint32_t &word = memory.lane(span.lane + lane)[span.column + column];
      if (isStore)
        word = thread.getWord(1 + r);
      else
        thread.set(r, word);
    }
}

static size_t bindTransfer(Match match, Site &site) {
  auto [lanes, bits] = match[2].drop_back().split('x');
  Transfer transfer{match[1] == "st", numberIn(lanes), numberIn(bits), numberIn(match[3])};
  site.model = [transfer](Thread &thread) {
    thread.block.meet(thread, warpSize, [&](Threads warp) { transfer.run(warp); });
  };
  return transfer.registers() + 1;
}

static size_t bindWait(Match match, Site &site) {
  TensorOperation::Kind kind = match[1] == "st" ? TensorOperation::Store : TensorOperation::Load;
  site.model = [kind](Thread &thread) {
    thread.block.meet(thread, warpSize, [&](Threads warp) {
      TensorQueue &queue = TensorMemory::of(thread).queue(thread, kind);
      ++queue.closed;
      for (Thread &member : warp)
        member.knowledge.learn({queue.finished, queue.closed});
    });
  };
  return 0;
}

static size_t bindFence(Match match, Site &site) {
  if (match[1] == "before")
    site.model = [](Thread &thread) { TensorMemory::of(thread).fenceBefore(thread); };
  else
    site.model = [](Thread &thread) { TensorMemory::of(thread).fenceAfter(thread); };
  return 0;
}

static size_t bindAllocate(Match, Site &site) {
  site.model = [](Thread &thread) {
    thread.block.meet(thread, warpSize, [](Threads warp) {
      uint32_t address = TensorMemory::of(warp[0]).allocate(warp[0], uniformWord(warp, 1));
      warp[0].block.memory.write(warp[0], {Space::Shared, uniformWord(warp, 0), 4, 4}, &address,
                                 warp[0].knowledge.now());
    });
  };
  return 2;
}

static size_t bindFree(Match, Site &site) {
  site.model = [](Thread &thread) {
    thread.block.meet(thread, warpSize, [](Threads warp) {
      TensorMemory::of(warp[0]).free(warp, uniformWord(warp, 0), uniformWord(warp, 1));
    });
  };
  return 2;
}

static size_t bindRelinquish(Match, Site &site) {
  site.model = [](Thread &thread) {
    thread.block.meet(thread, warpSize);
    TensorMemory::of(thread).relinquish();
  };
  return 0;
}

llvm::ArrayRef<ModelEntry> tensorAccessModels() {
  static constexpr ModelEntry entries[] = {
      {"tcgen05.(ld|st).sync.aligned.(32x32b|16x64b|16x128b|16x256b).x([0-9]+).b32", bindTransfer},
      {"tcgen05.wait::(ld|st).sync.aligned", bindWait},
      {"tcgen05.fence::(before|after)_thread_sync", bindFence},
      {"tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32", bindAllocate},
      {"tcgen05.dealloc.cta_group::1.sync.aligned.b32", bindFree},
      {"tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned", bindRelinquish},
  };
  return entries;
}

} // namespace tile::sim::nvidia
