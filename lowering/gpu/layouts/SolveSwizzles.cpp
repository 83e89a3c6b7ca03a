//===- SolveSwizzles.cpp - Fit each buffer's swizzle to its accesses ------===//
//
// Where no hardware unit expects one pattern, any linear one will do. The lanes
// that shared memory serves together span a space of offsets over GF(2), and they
// conflict 2^d ways if d of its dimensions vanish on the way to the bank's number.
// A short random walk over patterns, always the same one, removes what it can.
//
// Expects:  layouts, and each buffer's order.
// Ensures:  the buffers of a fast version have `plan.pattern`, on targets with
//           `freeSwizzles`.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/WideAccess.h"
#include "lowering/gpu/layouts/SharedAccess.h"

#include <random>

using namespace mlir;
using namespace tile;

namespace {

constexpr int64_t wordBytes = 4;
constexpr int mostSteps = 4000;

using Offsets = SmallVector<int64_t, 6>;

int rankOf(const Offsets &offsets) {
  Offsets basis;
  for (int64_t offset : offsets) {
    for (int64_t known : basis)
      offset = std::min(offset, offset ^ known);
    if (offset != 0)
      basis.push_back(offset);
  }
  return static_cast<int>(basis.size());
}

/// The lanes that one kind of instruction has served together.
struct Group {
  Offsets offsets;
  int64_t bankMask; ///< The bits of an offset that number its bank.
  int64_t cycles;   ///< Of all such groups together, without conflicts.
};

class Solver {
public:
  Solver(const Kernel &kernel, Value buffer) : kernel(kernel), shared(bufferType(buffer)) {
    // Bits from the first that an odd number of rows sets are sums, in which XOR does not commute.
    int64_t period = llvm::isPowerOf2_64(shared.boxBytes)
                         ? static_cast<int64_t>(llvm::PowerOf2Ceil(shared.slotBytes))
                         : shared.boxBytes & -shared.boxBytes;
    sources = (period - 1) & -SharedLayout::lineBytes;
    targets = std::min(period, kernel.target.banks.forReads * wordBytes) - wordBytes;
    isCopiedTo = llvm::any_of(buffer.getUsers(), llvm::IsaPred<lower::CopyInOp>);
    isSolvable = llvm::isPowerOf2_64(shared.pitch) &&
                 llvm::all_of(buffer.getUsers(), [&](Operation *user) { return add(user); });
  }

  std::optional<SmallVector<int64_t>> solve() {
    // The lanes of a copy may be unable to make up for the usual pattern.
    if (!isSolvable || sources == 0 || targets <= 0)
      return isCopiedTo ? std::optional(SmallVector<int64_t>()) : std::nullopt;
    SmallVector<int64_t> &pattern =
        shared.pattern.emplace(llvm::Log2_64(sources / SharedLayout::lineBytes) + 1, 0);
    std::minstd_rand random; // NOLINT(bugprone-random-generator-seed): compilation must repeat.
    int64_t least = conflicts();
    auto keepIfNoWorse = [&](int64_t &mask, int64_t other) {
      std::swap(mask, other);
      if (int64_t now = conflicts(); now <= least)
        least = now;
      else
        mask = other;
    };
    for (int step = 0; step < mostSteps && least > 0; ++step) {
      size_t bit = random() % pattern.size();
      int64_t source = SharedLayout::lineBytes << bit;
      if (sources & source)
        keepIfNoWorse(pattern[bit], static_cast<int64_t>(random()) & targets & (source - 1));
    }
    // Each bit that a pattern flips doubles the addresses that a thread keeps.
    for (int64_t flipped = wordBytes; flipped <= targets; flipped *= 2)
      for (int64_t &mask : pattern)
        keepIfNoWorse(mask, mask & ~flipped);
    while (!pattern.empty() && pattern.back() == 0)
      pattern.pop_back();
    return pattern;
  }

private:
  /// False if `op` needs the usual pattern.
  bool add(Operation *op) {
    Coordinates none(shared.shape.size(), 0);
    if (auto copy = dyn_cast<lower::CopyInOp>(op)) {
      // Lanes make up for the pattern by trading places, once for all the chunks that they copy.
      // One that holds the index of a row has to stay on it.
      sources &= shared.linear(offsetBy(none, chunkLayout(kernel, copy).bits, -1)) &
                 -kernel.target.banks.forReads * wordBytes;
      targets &= -SharedLayout::chunkBytes;
      if (llvm::any_of(copy.getIndices(), isTile))
        targets &= shared.pitch - 1;
      return kernel.target.laneCopyBytes != 0;
    }
    auto read = dyn_cast<lower::ReadOp>(op);
    if (!isa<lower::ReadOp, lower::WriteOp>(op) || (read && read.getFlat()))
      return isa<lower::RingOp>(op);

    Value tile = read ? op->getResult(0) : op->getOperand(0);
    Transfer transfer = describeTransfer(op, layoutOf(tile), shared);
    SharedAccess access = planSharedAccess(kernel.target, shared, transfer);
    int64_t bytes = std::max(wordBytes, shared.elementBytes << access.packed.size());
    targets &= -bytes;

    const Banks &banks = kernel.target.banks;
    int64_t allBanks = (read ? banks.forReads : banks.forWrites) * wordBytes;
    Offsets lanes(banks.wideReadLanes);
    if (!read || bytes != SharedLayout::chunkBytes || lanes.empty()) {
      lanes.clear();
      for (int64_t lane = 1; lane < allBanks / bytes; lane *= 2)
        lanes.push_back(lane);
    }
    Group &group = groups.emplace_back(Group{{}, allBanks - bytes, 0});
    for (int64_t lane : lanes)
      group.offsets.push_back(shared.linear(offsetBy(none, access.addressing.bits, lane)) & -bytes);
    group.cycles =
        (countRegisters(transfer.layout, transfer.shape) >> access.packed.size()) * bytes;
    return true;
  }

  int64_t conflicts() const {
    int64_t extra = 0;
    for (const Group &group : groups) {
      Offsets banks = group.offsets;
      for (int64_t &offset : banks)
        offset = shared.swizzled(offset) & group.bankMask;
      extra += (group.cycles << (rankOf(group.offsets) - rankOf(banks))) - group.cycles;
    }
    return extra;
  }

  const Kernel &kernel;
  SharedLayout shared;
  SmallVector<Group> groups;
  /// The bits of an offset that may flip others, and those that may be flipped.
  int64_t sources, targets;
  bool isSolvable, isCopiedTo;
};

} // namespace

LogicalResult tile::solveSwizzles(Kernel &kernel) {
  if (!kernel.target.freeSwizzles || !kernel.isFast())
    return success();
  kernel.function.walk([&](lower::AllocOp alloc) {
    if (std::optional<SmallVector<int64_t>> pattern = Solver(kernel, alloc).solve())
      alloc->setAttr(plan::pattern, Builder(alloc).getDenseI64ArrayAttr(*pattern));
  });
  return success();
}
