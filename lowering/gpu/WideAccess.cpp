//===- WideAccess.cpp - How wide the pieces of an access can be -----------===//

#include "lowering/gpu/WideAccess.h"

#include "dialects/lower/SharedLayout.h"
#include "dialects/tile/Attributes.h"
#include "dialects/tile/Facts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <numeric>

using namespace mlir;
using namespace tile;

int tile::unitAxis(Value view) {
  if (auto axis = dyn_cast_if_present<IntegerAttr>(argumentAttribute(view, attr::unitAxis)))
    return static_cast<int>(axis.getInt());
  return static_cast<int>(cast<ViewType>(view.getType()).getRank()) - 1;
}

static bool isUniformAlong(Value tile, int axis) {
  Operation *op = tile.getDefiningOp();
  if (!isTile(tile) || shapeOf(tile)[axis] == 1 || isa_and_present<SplatOp, arith::ConstantOp>(op))
    return true;
  return op && (isa<BroadcastOp>(op) || op->hasTrait<OpTrait::Elementwise>()) &&
         llvm::all_of(op->getOperands(), [&](Value part) { return isUniformAlong(part, axis); });
}

/// Whether the host knows `value` before the launch.
static bool isLaunchValue(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    Operation *owner = argument.getOwner()->getParentOp();
    return isa<func::FuncOp>(owner) &&
           argument.getArgNumber() >= integerAttribute(owner, attr::kernel);
  }
  return isa<DimOp>(value.getDefiningOp());
}

/// The `x` and `n` of `x // n` or `cdiv(x, n)`, for a small power of two.
static std::optional<End> asBlockCount(Value count) {
  constexpr int64_t widestShift = 10;
  auto roundUp = count.getDefiningOp<arith::SelectOp>();
  auto floor = (roundUp ? roundUp.getFalseValue() : count).getDefiningOp<arith::ShRSIOp>();
  std::optional<int64_t> shift = floor ? getConstantIntValue(floor.getRhs()) : std::nullopt;
  if (!shift || *shift < 0 || *shift > widestShift)
    return std::nullopt;
  End whole{floor.getLhs(), int64_t{1} << *shift};
  if (!roundUp)
    return whole;
  auto inexact = roundUp.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!inexact || inexact.getPredicate() != arith::CmpIPredicate::ne ||
      !isConstantIntValue(inexact.getRhs(), 0))
    return std::nullopt;
  auto rest = inexact.getLhs().getDefiningOp<arith::AndIOp>();
  bool matches = rest && rest.getLhs() == whole.value &&
                 isConstantIntValue(rest.getRhs(), whole.perElement - 1);
  return matches ? std::optional(whole) : std::nullopt;
}

/// A divisor of `most` that divides `end / perElement`, given that the same holds for the ends
/// added to `assumed`; 0 if `perElement` itself may not divide `end`.
static int64_t endMultiple(End end, int64_t most, SmallVectorImpl<End> &assumed) {
  auto within = [&](int64_t multiple) {
    return multiple % end.perElement == 0 ? std::gcd(multiple / end.perElement, most) : 0;
  };
  auto recurse = [&](Value part, int64_t limit) {
    return limit == 0 ? 0 : endMultiple({part, end.perElement}, limit, assumed);
  };
  int64_t known = within(knownMultiple(end.value));
  if (known == most)
    return most;
  if (isLaunchValue(end.value)) {
    assumed.push_back(end);
    return most;
  }
  Operation *op = end.value.getDefiningOp();
  if (auto assumption = dyn_cast_if_present<AssumeMultipleOp>(op))
    return std::max(known, recurse(assumption.getSource(), most));
  if (auto extent = dyn_cast_if_present<ExtentOp>(op))
    return recurse(extent.getEnd(), within(std::gcd(knownMultiple(extent.getBegin()),
                                                    static_cast<int64_t>(extent.getSize()))));
  if (isa_and_present<arith::MinSIOp, arith::MaxSIOp>(op))
    return recurse(op->getOperand(1), recurse(op->getOperand(0), most));

  if (std::optional<End> whole = asBlockCount(end.value); whole && end.perElement == 1)
    return std::max(known, endMultiple(*whole, most, assumed));
  return known;
}

/// A few wide pieces are not worth making the whole launch depend on this tensor's alignment.
static bool isMinor(const Kernel &kernel, AccessOp access) {
  auto sizeOf = [](AccessOp op) {
    return accessedTile(op).getNumElements() * bitsOf(accessedTile(op));
  };
  if (!isa<LoadOp, StoreOp>(access) || accessedTile(access).getNumElements() > 4 * kernel.threads())
    return false;
  if (kernel.target.needsWideAccesses && sizeOf(access) >= bulkBits)
    return false;
  auto isMajor = [least = 16 * sizeOf(access), &sizeOf](Operation *user) {
    auto other = dyn_cast<AccessOp>(user);
    return other && sizeOf(other) >= least;
  };
  return llvm::any_of(kernel.function->getRegion(0).getArguments(), [&](Value argument) {
    return isa<ViewType>(argument.getType()) && llvm::any_of(argument.getUsers(), isMajor);
  });
}

WideAccess::WideAccess(const Kernel &kernel, AccessOp access) {
  ViewType view = access.getView().getType();
  int unit = unitAxis(access.getView());
  if (unit < 0 || access.getAxes()[unit] < 0) {
    limit = "no axis of the tile runs along the tensor's unit-stride axis";
    return;
  }
  inner = static_cast<int>(access.getAxes()[unit]);
  RankedTensorType tile = accessedTile(access);
  if (!kernel.isFast() || bitsOf(tile) == 1 || isa<AtomicOp>(access))
    return;
  if (!llvm::all_of(access.getIndices(),
                    [&](Value index) { return isUniformAlong(index, inner); })) {
    limit = "a gathered index varies along the row";
    return;
  }

  auto narrow = [&](int64_t &width, int64_t multiple, StringRef reason) {
    if (multiple % width != 0)
      limit = reason;
    width = std::gcd(width, multiple);
  };
  start = widestBits / bitsOf(tile);
  int64_t length = view.getShape()[unit];
  bool isScratch = argumentAttribute(access.getView(), attr::scratch) != nullptr;
  constexpr StringLiteral oddRows = "the tensor's rows are not a multiple of 16 bytes";
  if (ShapedType::isStatic(length) && !isScratch)
    narrow(start, length, oddRows);
  narrow(start, tile.getDimSize(inner), "the tile's rows are not a multiple of 16 bytes");
  narrow(start, knownMultiple(access.getIndices()[unit]),
         "the tile may not start on a multiple of 16 bytes");
  if (ShapedType::isDynamic(length) && isMinor(kernel, access))
    return;
  whole = start;
  if (ShapedType::isStatic(length))
    narrow(whole, length, oddRows);
  narrow(whole, endMultiple({access.getExtents()[inner], 1}, whole, ends),
         "the tile may not end on a multiple of 16 bytes");
}

std::optional<Layout> tile::sideBySideLayout(const Kernel &kernel, AccessOp access) {
  RankedTensorType tile = accessedTile(access);
  int inner = WideAccess(kernel, access).inner;
  SharedLayout shared(tile, inner, SharedLayout::widestSwizzle(tile, inner));
  // Every bit that halves its axis evenly, by the distance that it makes in the buffer.
  std::map<int64_t, Bit> bits;
  for (auto [axis, size] : llvm::enumerate(tile.getShape()))
    for (Bit bit{static_cast<int>(axis), 0}; size % (2 * bit.step()) == 0; ++bit.shift)
      if (int64_t distance = shared.linear(offsetBy(Coordinates(tile.getRank(), 0), bit, 1));
          distance >= kernel.target.laneCopyBytes)
        bits[distance] = bit;
  Layout layout;
  for (auto [distance, bit] : bits)
    if (std::ssize(layout.bits) >= kernel.target.laneBits || distance == kernel.target.laneCopyBytes
                                                                             << layout.bits.size())
      layout.bits.push_back(bit);
  if (std::ssize(layout.bits) < kernel.target.laneBits)
    return std::nullopt;
  layout.bits.resize(kernel.threadBits());
  return layout;
}

Layout tile::chunkLayout(const Kernel &kernel, AccessOp access) {
  if (kernel.target.laneCopyBytes != 0 && WideAccess(kernel, access).startsAligned(access))
    if (std::optional<Layout> layout = sideBySideLayout(kernel, access))
      return *layout;
  RankedTensorType tile = accessedTile(access);
  int laneBits = kernel.target.laneBits, inner = WideAccess(kernel, access).inner;
  int64_t width = widestBits / bitsOf(tile);
  // Lanes stay on a row as far as they divide it evenly.
  int alongRow = llvm::countr_zero(static_cast<uint64_t>(tile.getDimSize(inner) / width));
  return blockedLayout(tile.getShape(), {inner, width, std::clamp(alongRow, 1, laneBits)}, laneBits,
                       kernel.warpBits());
}

bool tile::takesWholeRows(const Kernel &kernel, AccessOp access) {
  RankedTensorType tile = accessedTile(access);
  WideAccess wide(kernel, access);
  int unit = unitAxis(access.getView());
  return tile.getRank() == 2 && unit > 0 && wide.startsAligned(access) &&
         llvm::none_of(access.getIndices(), isTile) && access.getAxes()[unit - 1] >= 0 &&
         access.getView().getType().getShape()[unit] == tile.getDimSize(wide.inner);
}
