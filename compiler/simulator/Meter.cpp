//===- Meter.cpp - Count bytes and bank conflicts -------------------------===//
//
// Shared memory serves a warp in groups of lanes. A group takes a cycle for
// each different word that it needs from its busiest bank.
//
//===----------------------------------------------------------------------===//

#include "compiler/simulator/Meter.h"

namespace tile::sim {

static constexpr unsigned wordBytes = 4;

void Meter::recordGlobal(const Thread &thread, Span span, bool isWrite, llvm::StringRef tensor) {
  // A copy that reads only part of its chunk is aligned to the whole.
  auto width = std::min(Traffic::fullWidth, int64_t(std::max(span.bytes, span.alignment)));
  globalBytes[{thread.site, tensor, isWrite, width}] += int64_t(span.bytes);
}

void Meter::recordShared(const Thread &thread, Span span, bool isWrite) {
  SharedSite &site = sharedSites[thread.site];
  site.isWrite = isWrite;
  site.bytes = span.bytes;
  const Launch &launch = thread.block.launch;
  site.addresses.resize(size_t{launch.clusterBlocks} * launch.threads);
  site.addresses[thread.block.rank * launch.threads + thread.index].push_back(span.address);
}

static uint32_t groupOf(const BankRule &rule, unsigned lane, unsigned bytes) {
  if (bytes == Traffic::fullWidth)
    for (auto [group, members] : llvm::enumerate(rule.wideGroups))
      if (members >> lane % 32 & 1)
        return 2 * group + lane / 32;
  return lane * std::max(bytes, wordBytes) / (rule.banks * wordBytes);
}

static void countCycles(llvm::ArrayRef<std::vector<uint32_t>> lanes, unsigned bytes, BankRule rule,
                        Traffic::Counts &counts) {
  size_t runs = 0;
  for (const std::vector<uint32_t> &lane : lanes)
    runs = std::max(runs, lane.size());
  llvm::SmallVector<std::array<uint32_t, 3>, 64> needs;
  for (size_t run = 0; run < runs; ++run) {
    needs.clear();
    // Accesses are aligned to their size, so two that meet in any bank meet in their first.
    for (auto [lane, addresses] : llvm::enumerate(lanes))
      if (run < addresses.size()) {
        uint32_t word = addresses[run] / wordBytes;
        needs.push_back({groupOf(rule, lane, bytes), word % rule.banks, word});
        counts.bytes += bytes;
      }
    llvm::sort(needs);
    needs.erase(llvm::unique(needs), needs.end());
    std::array<int64_t, 64> cycles = {};
    int64_t depth = 0;
    for (auto [index, need] : llvm::enumerate(needs)) {
      bool isSameBank =
          index > 0 && needs[index - 1][0] == need[0] && needs[index - 1][1] == need[1];
      depth = isSameBank ? depth + 1 : 1;
      cycles[need[0]] = std::max(cycles[need[0]], depth);
    }
    int64_t groups = llvm::count_if(cycles, [](int64_t count) { return count > 0; });
    counts.cycles += groups;
    counts.conflictCycles += llvm::sum_of(cycles) - groups;
  }
}

void Meter::finishCluster(const InstructionSet &instructions, Traffic &traffic) {
  for (const auto &[key, bytes] : globalBytes) {
    auto [site, tensor, isWrite, width] = key;
    traffic.accesses[{tensor.str(), site->location, isWrite != 0, width}].bytes += bytes;
  }
  for (const auto &[site, use] : sharedSites) {
    Traffic::Counts &counts = traffic.accesses[{"", site->location, use.isWrite, use.bytes}];
    BankRule rule = use.isWrite ? instructions.writeBanks : instructions.readBanks;
    for (llvm::ArrayRef threads = use.addresses; !threads.empty();) {
      llvm::ArrayRef warp = threads.take_front(instructions.warpSize);
      countCycles(warp, use.bytes, rule, counts);
      threads = threads.drop_front(warp.size());
    }
  }
  globalBytes.clear();
  sharedSites.clear();
}

} // namespace tile::sim
