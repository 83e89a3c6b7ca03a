//===- Lanes.cpp - Moves between the lanes of a wave ----------------------===//

#include "compiler/simulator/amd/Models.h"

#include "llvm/Support/FormatVariadic.h"

namespace tile::sim::amd {

static constexpr unsigned rowSize = 16;

/// Gives each lane the operand `source` of the lane that `pick(thread, lane)` names.
template <typename Pick>
static Model gatherFrom(size_t source, Pick pick) {
  return [=](Thread &thread) {
    thread.block.meet(thread, waveSize, [&](Threads wave) {
      const Operand &operand = thread.site->operands[source];
      for (auto [lane, member] : llvm::enumerate(wave)) {
        const Thread &from = wave[pick(member, lane) % waveSize];
        if (operand.bytes > sizeof(uint64_t))
          std::memcpy(member.bytes(0), from.bytes(source), operand.bytes);
        else
          member.set(0, from.value(operand));
      }
    });
  };
}

static size_t bindFirstLane(Match, Site &site) {
  site.model = gatherFrom(1, [](const Thread &, unsigned) { return 0U; });
  return 2;
}

static size_t bindReadLane(Match, Site &site) {
  // The lane's number is scalar, so the first lane's counts.
  site.model = gatherFrom(1, [](const Thread &thread, unsigned lane) {
    return thread.block.allThreads()[thread.index - lane].getWord(2);
  });
  return 3;
}

static size_t bindBackwardPermute(Match, Site &site) {
  site.model = gatherFrom(2, [](const Thread &thread, unsigned) { return thread.getWord(1) / 4; });
  return 3;
}

static unsigned inQuad(unsigned lane, uint32_t selectors) {
  return (lane & ~3U) + (selectors >> 2 * (lane % 4) & 3);
}

static size_t bindSwizzle(Match, Site &site) {
  site.model = gatherFrom(1, [](const Thread &thread, unsigned lane) {
    uint32_t pattern = thread.getWord(2);
    if (pattern >> 8 == 0x80)
      return inQuad(lane, pattern);
    if (pattern >= 0x8000)
      thread.fail(llvm::formatv("cannot simulate the swizzle {0:x}", pattern));
    return (lane & 32) | ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
  });
  return 3;
}

static std::optional<unsigned> dppSource(const Thread &thread, unsigned lane, uint32_t control) {
  auto onlyIf = [](bool exists, unsigned source) {
    return exists ? std::optional(source) : std::nullopt;
  };
  unsigned place = lane % rowSize;
  unsigned distance = control % rowSize;
  if (control <= 0xFF)
    return inQuad(lane, control);
  if (control > 0x100 && control < 0x110)
    return onlyIf(place + distance < rowSize, lane + distance);
  if (control > 0x110 && control < 0x120)
    return onlyIf(place >= distance, lane - distance);
  if (control > 0x120 && control < 0x130)
    return lane - place + (place - distance) % rowSize;
  if (control == 0x140 || control == 0x141)
    return lane ^ (control == 0x140 ? 15 : 7);
  if (control == 0x142)
    return onlyIf(lane >= rowSize, lane - place - 1);
  if (control == 0x143)
    return onlyIf(lane >= 32, 31);
  thread.fail(llvm::formatv("cannot simulate the DPP control {0:x}", control));
}

static void moveByDpp(Threads wave) {
  uint32_t control = wave[0].getWord(3);
  uint32_t rows = wave[0].getWord(4);
  uint32_t banks = wave[0].getWord(5);
  bool zeroesMissing = wave[0].getWord(6) != 0;
  for (auto [lane, member] : llvm::enumerate(wave)) {
    std::optional<unsigned> source = dppSource(member, lane, control);
    bool isEnabled = (rows >> lane / rowSize & 1) && (banks >> lane / 4 % 4 & 1);
    if (isEnabled && source)
      member.set(0, wave[*source].get(2));
    else
      member.set(0, isEnabled && zeroesMissing ? 0 : member.get(1));
  }
}

static size_t bindDpp(Match, Site &site) {
  site.model = [](Thread &thread) { thread.block.meet(thread, waveSize, moveByDpp); };
  return 7;
}

/// The first register's odd groups of lanes change places with the second's even ones.
static size_t bindSwap(Match match, Site &site) {
  site.model = [size = numberIn(match[1])](Thread &thread) {
    thread.block.meet(thread, waveSize, [size](Threads wave) {
      for (auto [lane, member] : llvm::enumerate(wave)) {
        const Thread &partner = wave[lane ^ size];
        member.set(0, lane & size ? partner.get(3) : member.get(2));
        member.set(1, lane & size ? member.get(3) : partner.get(2));
      }
    });
  };
  return 6;
}

static size_t bindBallot(Match, Site &site) {
  site.model = [](Thread &thread) {
    thread.block.meet(thread, waveSize, [](Threads wave) {
      uint64_t votes = 0;
      for (auto [lane, member] : llvm::enumerate(wave))
        votes |= member.get(1) << lane;
      for (const Thread &member : wave)
        member.set(0, votes);
    });
  };
  return 2;
}

llvm::ArrayRef<ModelEntry> laneModels() {
  static constexpr ModelEntry entries[] = {
      {"readfirstlane", bindFirstLane},
      {"readlane", bindReadLane},
      {"ds.bpermute", bindBackwardPermute},
      {"ds.swizzle", bindSwizzle},
      {"update.dpp", bindDpp},
      {"permlane(16|32).swap", bindSwap},
      {"ballot", bindBallot},
  };
  return entries;
}

} // namespace tile::sim::amd
