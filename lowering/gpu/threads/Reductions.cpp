//===- Reductions.cpp - Reductions and scans within a warp ----------------===//

#include "lowering/gpu/threads/ThreadEmitter.h"
#include "lowering/scalar/Scalars.h"

using namespace mlir;
using namespace tile;

Value ThreadEmitter::shuffle(Value element, int64_t laneMask) {
  Values packed = words.pack(element);
  for (Value &word : packed)
    word = machine.shuffleXor(word, laneMask);
  return words.unpack(packed, element.getType(), 1).front();
}

void ThreadEmitter::emit(lower::WarpReduceOp op) {
  auto axis = static_cast<int>(op.getAxis());
  Layout layout = layoutOf(op.getSource());
  Registers own = registersOf(op), theirs = registersOf(op.getSource());
  Values sources = values[op.getSource()];
  Expr neutral(b, emitConstant(b, neutralElement(op.getCombiner(), getElementTypeOrSelf(op))));
  Expr left = i32(shapeOf(op.getSource())[axis]) - coordinate(layout, axis);

  Values results;
  for (int64_t index : llvm::seq(own.size())) {
    Coordinates place = own.coordinates(index);
    Values terms;
    for (int64_t offset : theirs.along(axis)) {
      place[axis] = offset;
      Expr term(b, sources[theirs.index(place)]);
      bool mayBePadding = offset + layout.mask(axis) >= shapeOf(op.getSource())[axis];
      terms.push_back(mayBePadding ? term.unless(left <= offset, neutral) : term);
    }
    // A few chains hide each other's latency, and still let multiplies fuse into the additions.
    constexpr size_t chains = 4;
    for (size_t next = chains; next < terms.size(); ++next)
      terms[next % chains] = emitCombine(b, op.getCombiner(), terms[next % chains], terms[next]);
    for (size_t next = 1; next < std::min(chains, terms.size()); ++next)
      terms[0] = emitCombine(b, op.getCombiner(), terms[0], terms[next]);
    results.push_back(terms[0]);
  }
  // Both lanes of a pair must get one sum, so neither may add its own product unrounded.
  if (op.getCombiner() == Combiner::Add && isa<FloatType>(neutral.type()))
    for (Value &result : results)
      result = fenced(result);
  for (int position : llvm::seq(kernel.target.laneBits))
    if (layout.bits[position].axis == axis)
      for (Value &result : results)
        result = emitCombine(b, op.getCombiner(), result, shuffle(result, 1 << position));
  values[op] = results;
}

/// After the step for bit `s`, each element knows the total of its aligned run of 2^(s+1) and its
/// own prefix within that run. The other half of the run is in another register or another lane.
void ThreadEmitter::emit(CumSumOp op) {
  auto axis = static_cast<int>(op.getAxis());
  Layout layout = layoutOf(op);
  Registers registers = registersOf(op);
  Values prefixes = values[op.getSource()], totals = prefixes;
  for (Bit bit{axis, 0}; bit.step() < shapeOf(op)[axis]; ++bit.shift) {
    int64_t laneMask = int64_t{1} << (llvm::find(layout.bits, bit) - layout.bits.begin());
    DenseMap<Value, std::pair<Value, Value>> halves;
    Values earlier = totals;
    for (int64_t index : llvm::seq(registers.size())) {
      Coordinates partner = registers.coordinates(index);
      bool isUpper = (partner[axis] & bit.step()) != 0;
      partner[axis] ^= bit.step();
      bool isRegister = layout.isRegister(bit);
      if (isRegister && partner[axis] >= shapeOf(op)[axis])
        continue;
      auto &[other, total] = halves[earlier[index]];
      if (isRegister || !other) {
        other = isRegister ? earlier[registers.index(partner)] : shuffle(earlier[index], laneMask);
        total = Expr(b, other) + earlier[index];
      }
      totals[index] = total;
      Expr prefix(b, prefixes[index]);
      if (!isRegister)
        prefixes[index] = prefix.unless((Expr(b, thread) & laneMask).notEquals(0), prefix + other);
      else if (isUpper)
        prefixes[index] = prefix + other;
    }
  }
  values[op] = prefixes;
}
