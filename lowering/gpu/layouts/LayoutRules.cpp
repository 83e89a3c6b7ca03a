//===- LayoutRules.cpp - The layouts that each op accepts, and their cost -===//

#include "lowering/gpu/layouts/LayoutRules.h"

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TensorMemory.h"
#include "lowering/gpu/WideAccess.h"
#include "lowering/gpu/layouts/Conversion.h"
#include "lowering/gpu/layouts/MmaLayouts.h"
#include "lowering/gpu/layouts/SharedAccess.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <numeric>

using namespace mlir;
using namespace tile;

static constexpr int64_t barrierCost = 60;
/// For a conversion that would leave no shared memory for anything else.
static constexpr int64_t overflowCost = int64_t{1} << 24;
static constexpr int64_t shuffleCost = 4;
/// For each narrow piece of a tile of at least `bulkBits`, where the target needs wide ones.
static constexpr int64_t narrowCost = 1024;
static constexpr int64_t lineBits = 1024;
static constexpr int64_t sectorBits = 256;

static int lastAxis(Shape shape) { return static_cast<int>(shape.size()) - 1; }
static int64_t registersOf(const Node &node, const Choice &choice, size_t port) {
  return countRegisters(choice[port], shapeOf(node.port(port)));
}

Layout LayoutRules::plainLayout(Shape shape) const {
  int laneBits = kernel.target.laneBits;
  return blockedLayout(shape, {lastAxis(shape), 1, laneBits}, laneBits, kernel.warpBits());
}

SmallVector<Layout> LayoutRules::accessLayouts(AccessOp access) const {
  RankedTensorType tile = accessedTile(access);
  WideAccess wide(kernel, access);
  if (wide.inner < 0)
    return {plainLayout(tile.getShape())};
  if (isa<lower::CopyInOp>(access))
    return {chunkLayout(kernel, access)};
  return rowLayouts(tile, wide.inner, wide.whole);
}

SmallVector<Layout> LayoutRules::rowLayouts(RankedTensorType tile, int inner,
                                            int64_t widest) const {
  int laneBits = kernel.target.laneBits;

  // The widest pieces, and the widest that keep all threads busy; along a row as far as the warp
  // reaches, and only as far as a cache line, which leaves fewer lanes to reduce over.
  auto share = static_cast<int64_t>(
      llvm::bit_floor<uint64_t>(std::max<int64_t>(1, tile.getNumElements() / kernel.threads())));
  SmallVector<Layout> layouts;
  for (int64_t vector : {std::min(widest, share), widest}) {
    int lineLaneBits = static_cast<int>(llvm::Log2_64(lineBits / (vector * memoryBits(tile))));
    for (int innerLaneBits : {laneBits, std::min(laneBits, lineLaneBits)})
      for (bool warpsInner : {false, true})
        if (Layout layout =
                blockedLayout(tile.getShape(), {inner, vector, innerLaneBits, warpsInner}, laneBits,
                              kernel.warpBits());
            !llvm::is_contained(layouts, layout))
          layouts.push_back(layout);
  }
  return layouts;
}

bool LayoutRules::accepts(const Node &node, const Layout &layout) const {
  if (auto scan = dyn_cast<CumSumOp>(node.op))
    return Layout(ArrayRef(layout.bits).drop_front(kernel.target.laneBits))
               .mask(static_cast<int>(scan.getAxis())) == 0;
  if (isa<lower::CodeDotOp>(node.op))
    return layout.mask(lastAxis(shapeOf(node.port(0)))) == 0;
  // Only one of the threads that hold a copy performs the update and sees the old value.
  if (isa<AtomicOp>(node.op))
    return node.op->use_empty() || layout.copyMask() == 0;
  return true;
}

SmallVector<Choice> LayoutRules::seeds(const Node &node) const {
  SmallVector<Choice> choices;
  if (auto dot = dyn_cast<DotOp>(node.op)) {
    for (const MmaLayouts &mma : warpMmaLayouts(kernel, dot))
      choices.push_back({mma.lhs, mma.rhs, mma.accumulator, mma.accumulator});
    return choices;
  }
  if (auto dot = dyn_cast<DotScaledOp>(node.op))
    return llvm::to_vector(scaledMmaLayouts(kernel, dot));
  if (auto dot = dyn_cast<lower::AsyncDotOp>(node.op)) {
    for (const MmaLayouts &mma : asyncMmaLayouts(kernel, dot))
      choices.emplace_back(node.ports(), mma.accumulator).front() =
          isTile(dot.getLhs()) ? mma.lhs : mma.accumulator;
    return choices;
  }

  Shape shape = shapeOf(node.port(0));
  SmallVector<Layout> layouts;
  if (auto access = dyn_cast<AccessOp>(node.op)) {
    layouts = accessLayouts(access);
  } else if (auto read = dyn_cast<lower::ReadOp>(node.op);
             read && read.getBuffer().getType().getInner() >= 0) {
    RankedTensorType tile = read.getType();
    int inner = read.getBuffer().getType().getInner();
    layouts = rowLayouts(tile, inner, std::gcd(widestBits / bitsOf(tile), shape[inner]));
  } else if (auto scan = dyn_cast<CumSumOp>(node.op)) {
    int laneBits = kernel.target.laneBits, axis = static_cast<int>(scan.getAxis());
    Layout layout = blockedLayout(shape, {axis, 1, laneBits, false}, laneBits, kernel.warpBits());
    for (Bit &bit : llvm::drop_begin(layout.bits, laneBits))
      bit = bit.axis == axis ? Bit() : bit;
    layouts = {layout};
  } else if (isa<lower::TensorLoadOp, lower::TensorStoreOp>(node.op)) {
    layouts = tensorLayouts(kernel, tileType(node.port(0)));
  } else if (isa<lower::CodeDotOp>(node.op)) {
    layouts = {plainLayout(shapeOf(node.outputs.front()))};
  } else if (isa<ReduceOp>(node.op)) {
    return {initial(node)};
  }
  for (Layout &layout : layouts) {
    // An atomic's spare threads hold padding instead of copies.
    int shift = shape.empty() ? 0 : static_cast<int>(llvm::Log2_64_Ceil(shape.front()));
    if (!accepts(node, layout))
      for (Bit &bit : layout.bits)
        bit = bit.isCopy() ? Bit{0, shift++} : bit;
    choices.emplace_back(node.ports(), layout);
  }
  return choices;
}

Choice LayoutRules::initial(const Node &node) const {
  if (!isa<ReduceOp>(node.op))
    if (SmallVector<Choice> own = seeds(node); !own.empty())
      return own.front();
  Choice plain;
  for (size_t port : llvm::seq(node.ports()))
    plain.push_back(plainLayout(shapeOf(node.port(port))));
  size_t port = isa<ReduceOp>(node.op) ? 0 : node.ports() - 1;
  return adapt(node, plain, port, plain[port]).value_or(plain);
}

bool tile::staysInRegisters(Operation *op, const Choice &choice) {
  const Layout &layout = choice.front();
  if (isa<ReshapeOp>(op))
    return layout.reshaped(shapeOf(op->getOperand(0)), shapeOf(op->getResult(0))) == choice.back();
  auto slice = dyn_cast<SliceOp>(op);
  auto axis = static_cast<int>(slice ? slice.getAxis() : cast<ConcatOp>(op).getAxis());
  int64_t seam = slice ? static_cast<int64_t>(slice.getOffset()) : shapeOf(op->getOperand(0))[axis];
  return llvm::all_equal(choice) && seam % llvm::NextPowerOf2(layout.mask(axis)) == 0;
}

std::optional<Choice> LayoutRules::adapt(const Node &node, const Choice &current, size_t port,
                                         const Layout &layout) const {
  Operation *op = node.op;
  if (isa<DotOp, DotScaledOp, lower::AsyncDotOp, lower::CopyInOp, lower::TensorLoadOp,
          lower::TensorStoreOp>(op)) {
    if (current[port] == layout)
      return current;
    for (const Choice &choice : seeds(node))
      if (choice[port] == layout)
        return choice;
    return std::nullopt;
  }
  if (auto permute = dyn_cast<PermuteOp>(op))
    return port == 0 ? Choice{layout, layout.permuted(permute.getOrder())}
                     : Choice{layout.permuted(invertPermutationVector(permute.getOrder())), layout};

  // A small tile's layout does not say how to spread the large one.
  if (isa<BroadcastOp, ReduceOp>(op)) {
    size_t large = isa<BroadcastOp>(op) ? 1 : 0;
    if (port != large)
      return std::nullopt;
    Choice choice(2, layout);
    for (auto [axis, size] : llvm::enumerate(shapeOf(node.port(1 - large))))
      if (size != shapeOf(node.port(large))[axis] ||
          (isa<ReduceOp>(op) && axis == cast<ReduceOp>(op).getAxis()))
        choice[1 - large] = choice[1 - large].without(static_cast<int>(axis));
    return choice;
  }

  Choice choice(node.ports(), layout);
  if (isa<ReshapeOp>(op))
    choice[1 - port] = layout.reshaped(shapeOf(node.port(port)), shapeOf(node.port(1 - port)))
                           .value_or(current[1 - port]);
  if (isa<SliceOp, ConcatOp>(op) && !staysInRegisters(op, choice)) {
    choice = current;
    choice[port] = layout;
  }
  return accepts(node, layout) ? std::optional(choice) : std::nullopt;
}

int64_t LayoutRules::accessCost(AccessOp access, const Layout &layout) const {
  RankedTensorType tile = accessedTile(access);
  WideAccess wide(kernel, access);
  int64_t vector = wide.inner < 0 ? 1 : layout.run(wide.inner, wide.whole);
  // Each lane bit that leaves a cache line or a sector doubles how many a warp touches.
  int64_t lines = 1, sectors = 1;
  for (Bit bit : ArrayRef(layout.bits).take_front(kernel.target.laneBits)) {
    if (bit.isCopy() || bit.step() >= tile.getDimSize(bit.axis))
      continue;
    int64_t distance = bit.axis == wide.inner ? bit.step() * memoryBits(tile) : lineBits;
    lines *= distance >= lineBits ? 2 : 1;
    sectors *= distance >= sectorBits ? 2 : 1;
  }
  int64_t pieces = countRegisters(layout, tile.getShape()) / vector;
  bool isTooNarrow = kernel.target.needsWideAccesses && vector < wide.whole &&
                     tile.getNumElements() * memoryBits(tile) >= bulkBits;
  return pieces *
         (kernel.target.accessCycles + lines / 2 + sectors + (isTooNarrow ? narrowCost : 0));
}

int64_t LayoutRules::reductionCost(const Layout &layout, Shape shape, int axis) const {
  int64_t laneSteps = 0, warps = 1;
  for (auto [position, bit] : llvm::enumerate(layout.bits)) {
    if (bit.axis == axis && std::cmp_less(position, kernel.target.laneBits))
      ++laneSteps;
    else if (bit.axis == axis)
      warps *= 2;
  }
  Coordinates reduced(shape);
  reduced[axis] = 1;
  int64_t results = countRegisters(layout, reduced);
  return countRegisters(layout, shape) + results * laneSteps * shuffleCost +
         (warps > 1 ? barrierCost + 3 * results * warps : 0);
}

int64_t LayoutRules::dotCost(const Node &node, const Layout &accumulator) const {
  Shape shape = shapeOf(node.outputs.front());
  auto async = dyn_cast<lower::AsyncDotOp>(node.op);
  RankedTensorType rhs = async ? asyncRhsType(async) : tileType(node.port(1));
  int64_t steps = rhs.getDimSize(0) * bitsOf(rhs) / kernel.target.mma.depthBits;
  int64_t work = countRegisters(accumulator, shape) * steps;
  // Each asynchronous instruction reads its left operand again, so wide ones are better.
  return async ? work + 32 * work / asyncMmaColumns(kernel, accumulator, shape[1]) : work;
}

int64_t LayoutRules::cost(const Node &node, const Choice &choice) const {
  Operation *op = node.op;
  int64_t registers = registersOf(node, choice, node.ports() - 1);
  if (isa<LoadOp, StoreOp, AtomicOp>(op))
    return accessCost(cast<AccessOp>(op), choice.front());
  if (isa<DotOp, DotScaledOp, lower::AsyncDotOp>(op))
    return dotCost(node, choice.back());
  if (isa<ReduceOp, CumSumOp>(op))
    return reductionCost(choice.front(), shapeOf(node.port(0)),
                         static_cast<int>(integerAttribute(op, "axis")));
  if (isa<lower::ReadOp, lower::WriteOp>(op)) {
    int64_t best = std::numeric_limits<int64_t>::max();
    for (const SharedLayout &buffer : sharedLayoutChoices(op->getOperand(node.inputs.size()))) {
      SharedLayout shared = seenBy(op, buffer);
      Transfer transfer = describeTransfer(op, choice.front(), shared);
      best = std::min(best, planSharedAccess(kernel.target, shared, transfer).cost);
    }
    return best;
  }
  if (isa<ReshapeOp, SliceOp, ConcatOp>(op))
    return staysInRegisters(op, choice)
               ? 0
               : barrierCost + 3 * (registersOf(node, choice, 0) + registers);
  if (isa<lower::CodeDotOp>(op))
    return registersOf(node, choice, 0);
  if (op->hasAttr(plan::finite))
    return registers * kernel.target.splitCost;
  return isa<SplatOp, BroadcastOp, PermuteOp, lower::AwaitOp, lower::CopyInOp>(op) ? 0 : registers;
}

int64_t LayoutRules::conversionCost(RankedTensorType type, const Layout &from, const Layout &to) {
  if (from == to)
    return 0;
  int64_t share = integerAttribute(kernel.function, plan::retreats) > lastRetreat ? 3 : 1;
  if (type.getNumElements() * bitsOf(type) / 8 >= kernel.target.sharedPerBlock / share)
    return overflowCost;
  auto [entry, isNew] = conversionCosts.try_emplace({withLayout(type, from), withLayout(type, to)});
  if (isNew)
    entry->second = barrierCost + planConversion(kernel.target, type, from, to).cost;
  return entry->second;
}
