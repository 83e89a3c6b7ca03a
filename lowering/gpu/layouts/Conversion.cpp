//===- Conversion.cpp - How a tile changes layout through shared memory ---===//

#include "lowering/gpu/layouts/Conversion.h"

#include "lowering/gpu/layouts/SharedAccess.h"

using namespace mlir;
using namespace tile;

Layout Renumbering::apply(Layout layout) const {
  for (Bit &bit : layout.bits)
    if (int place = bit.shift - first; bit.axis == axis && place >= 0 && place < lower + upper)
      bit.shift += place < lower ? upper : -lower;
  return layout;
}

Value Renumbering::apply(TileBuilder &b, Value tile) const {
  RankedTensorType type = tileType(tile);
  Coordinates cut(type.getShape());
  cut[axis] >>= first + lower + upper;
  cut.insert(cut.begin() + axis + 1, {1 << upper, 1 << lower, 1 << first});
  auto order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(cut)));
  std::swap(order[axis + 1], order[axis + 2]);

  Layout layout = layoutOf(tile), parts = layout.reshaped(type.getShape(), cut).value_or(Layout());
  tile = ReshapeOp::create(b, withLayout(type.clone(cut), parts), tile);
  std::swap(cut[axis + 1], cut[axis + 2]);
  tile = PermuteOp::create(b, withLayout(type.clone(cut), parts.permuted(order)), tile, order);
  return ReshapeOp::create(b, withLayout(type, apply(layout)), tile);
}

/// The renumbering that gives each of four neighbouring lanes of `reader` one word of a row.
static std::optional<Renumbering> forMatrixLoads(RankedTensorType type, const Layout &reader) {
  constexpr int laneBits = 2;
  Bit lane = reader.bits[0];
  if (lane.isCopy() || reader.bits[1] != Bit{lane.axis, lane.shift + 1} || bitsOf(type) < 8 ||
      bitsOf(type) > 32 || type.getRank() > 2)
    return std::nullopt;
  int first = static_cast<int>(llvm::Log2_32(32 / bitsOf(type)));
  if (lane.shift <= first || type.getDimSize(lane.axis) % (lane.step() << laneBits) != 0)
    return std::nullopt;
  return Renumbering{lane.axis, first, lane.shift - first, laneBits};
}

static Layout inPairs(Layout layout, int axis) {
  for (Bit &bit : layout.bits)
    bit.shift -= bit.axis == axis;
  return layout;
}

static RankedTensorType inPairs(RankedTensorType type, const Layout &layout, int axis) {
  Coordinates shape(type.getShape());
  shape[axis] /= 2;
  return withLayout(type.clone(shape, IntegerType::get(type.getContext(), 8)),
                    inPairs(layout, axis));
}

Value Conversion::write(TileBuilder &b, Value tile) const {
  if (pairedAxis)
    tile = lower::RepackOp::create(b, inPairs(tileType(tile), layoutOf(tile), *pairedAxis), tile,
                                   *pairedAxis);
  return b.share(renumbering ? renumbering->apply(b, tile) : tile);
}

Value Conversion::read(TileBuilder &b, RankedTensorType type, Value buffer) const {
  RankedTensorType held = pairedAxis ? inPairs(type, layoutIn(type), *pairedAxis) : type;
  if (renumbering)
    held = withLayout(held, renumbering->apply(layoutIn(held)));
  Value tile = b.read(held, buffer);
  if (renumbering)
    tile = renumbering->inverse().apply(b, tile);
  return pairedAxis ? lower::RepackOp::create(b, type, tile, *pairedAxis) : tile;
}

static Conversion planUnpaired(const Target &target, RankedTensorType type, const Layout &from,
                               const Layout &to) {
  auto costOf = [&](const Layout &writer, const Layout &reader) {
    int64_t least = std::numeric_limits<int64_t>::max();
    for (const SharedLayout &shared : sharedLayoutChoices(type))
      least = std::min(least,
                       planSharedAccess(target, shared, {writer, type.getShape(), true}).cost +
                           planSharedAccess(target, shared, {reader, type.getShape(), false}).cost);
    return least;
  };
  Conversion plain{costOf(from, to), std::nullopt, std::nullopt};
  std::optional<Renumbering> renumbering = forMatrixLoads(type, to);
  auto overhangs = [&](const Layout &layout) {
    return llvm::any_of(llvm::seq<int>(static_cast<int>(type.getRank())),
                        [&](int axis) { return layout.overhangs(axis, type.getDimSize(axis)); });
  };
  if (!target.matrixLoads || !renumbering || overhangs(from) || overhangs(to))
    return plain;
  int64_t cost = costOf(renumbering->apply(from), renumbering->apply(to));
  // A vector load leaves each word of an MMA's operand in the wrong register.
  int64_t moves = countRegisters(to, type.getShape()) * bitsOf(type) / 32;
  return cost < plain.cost + moves ? Conversion{cost, std::nullopt, renumbering} : plain;
}

Conversion tile::planConversion(const Target &target, RankedTensorType type, const Layout &from,
                                const Layout &to) {
  for (int axis : llvm::reverse(llvm::seq(static_cast<int>(type.getRank())))) {
    if (bitsOf(type) != 4 || type.getDimSize(axis) % 2 != 0 || !from.isRegister({axis, 0}) ||
        !to.isRegister({axis, 0}))
      continue;
    Conversion paired =
        planUnpaired(target, inPairs(type, from, axis), inPairs(from, axis), inPairs(to, axis));
    paired.pairedAxis = axis;
    return paired;
  }
  return planUnpaired(target, type, from, to);
}
