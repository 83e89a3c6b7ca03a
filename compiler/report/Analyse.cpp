//===- Analyse.cpp - A kernel's occupancy and instruction mix -------------===//

#include "compiler/report/Report.h"
#include "lowering/gpu/Target.h"

#include <deque>

using namespace llvm;

namespace tile::report {

// Every target so far has these. A warp takes its registers from one quarter of a processor.
static constexpr int64_t threadsPerProcessor = 2048, blocksPerProcessor = 32, quarters = 4,
                         registerUnit = 8, scalarRegistersPerQuarter = 800;

static Occupancy occupancyOf(const KernelReport &kernel, const Target &target) {
  int64_t lanes = int64_t{1} << target.laneBits;
  int64_t warps = divideCeilSigned(int64_t{kernel.version.threads}, lanes);
  Occupancy result{blocksPerProcessor, 0, "blocks"};
  auto limitTo = [&](int64_t blocks, StringRef reason) {
    if (blocks < result.blocks)
      result = {blocks, 0, reason};
  };
  limitTo(threadsPerProcessor / lanes / warps, "threads");
  if (int64_t shared = kernel.version.sharedBytes + target.sharedReserved)
    limitTo(target.sharedPerProcessor / shared, "shared memory");
  if (int64_t columns = kernel.version.tensorColumns)
    limitTo(target.tensorColumns / columns, "tensor memory");
  if (const std::optional<Resources> &resources = kernel.resources) {
    int64_t units = std::max<int64_t>(1, divideCeilSigned(resources->registers, registerUnit));
    int64_t perQuarter = target.registersPerProcessor / quarters / (units * registerUnit * lanes);
    limitTo(perQuarter * quarters / warps, "registers");
    if (int64_t scalars = resources->scalarRegisters.value_or(0))
      limitTo(scalarRegistersPerQuarter / scalars * quarters / warps, "scalar registers");
  }
  result.warps = result.blocks * warps;
  return result;
}

/// A thread's global accesses end in order. The first trip only fills their queue.
static int64_t countMatrixBesideLoads(const Listing &listing, ArrayRef<size_t> order, int trips,
                                      const Syntax &syntax) {
  std::deque<bool> pendingIsLoad;
  int64_t count = 0;
  for (int trip = 0; trip < trips; ++trip) {
    count = 0;
    for (size_t position : order) {
      const Instruction &instruction = listing[position];
      Kind kind = instruction.kind;
      if (kind == Kind::Matrix)
        count += is_contained(pendingIsLoad, true);
      else if (is_contained({Kind::GlobalLoad, Kind::Copy, Kind::GlobalStore, Kind::Spill}, kind))
        pendingIsLoad.push_back(kind == Kind::GlobalLoad || kind == Kind::Copy);
      else if (kind == Kind::Wait)
        for (size_t most = syntax.pendingAfter(instruction).value_or(SIZE_MAX);
             pendingIsLoad.size() > most;)
          pendingIsLoad.pop_front();
    }
  }
  return count;
}

void analyse(KernelReport &kernel, const Target &target, const Listing &listing,
             const Syntax &syntax) {
  kernel.occupancy = occupancyOf(kernel, target);
  std::vector<size_t> order = findMainLoop(listing);
  kernel.hasLoop = !order.empty();
  if (!kernel.hasLoop)
    append_range(order, seq(listing.size()));
  for (size_t position : order)
    ++kernel.mix.opcodes[listing[position].kind][listing[position].opcode.str()];
  if (syntax.pendingAfter)
    kernel.mix.matrixBesideLoads =
        countMatrixBesideLoads(listing, order, kernel.hasLoop ? 2 : 1, syntax);
}

} // namespace tile::report
