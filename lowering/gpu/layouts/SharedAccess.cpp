//===- SharedAccess.cpp - The best way between registers and shared memory ===//
//
// A matrix instruction moves 8 rows of 16 bytes per 32-bit register. Four
// neighbouring lanes share a row, or a column of 16-bit units if it transposes.
// Rows may lie anywhere, so any layout fits whose lanes step along the buffer's
// inner axis in just that way, whatever its other bits do.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/layouts/SharedAccess.h"

#include "dialects/tile/Facts.h"
#include "lowering/gpu/Kernel.h"

#include <numeric>

using namespace mlir;
using namespace tile;
using Kind = SharedAccess::Kind;

static constexpr int64_t mostBanks = 64;
static constexpr int64_t bankBytes = 4;

static int log2Of(int64_t power) { return llvm::countr_zero(static_cast<uint64_t>(power)); }

/// The cycles that the first `lanes` lanes take to access `bytes` each.
static int64_t bankCycles(const Target &target, bool isWrite, const SharedLayout &shared,
                          const Layout &addressing, int64_t lanes, int64_t bytes) {
  const Banks &table = target.banks;
  int64_t banks = isWrite ? table.forWrites : table.forReads;
  // A pattern of the buffer's own can send each chunk anywhere, but leaves a word's place in it.
  bool isFree = target.freeSwizzles && llvm::isPowerOf2_64(shared.pitch);
  int64_t places = isFree ? SharedLayout::chunkBytes / bankBytes : banks;
  int64_t together = std::min(lanes, banks * bankBytes / bytes), worst = 1;
  std::array<SmallVector<int64_t, 2>, mostBanks> words;
  Coordinates zero(shared.shape.size(), 0);
  bool isScattered = !isWrite && bytes == SharedLayout::chunkBytes && !table.wideReadLanes.empty();
  for (int64_t number = 0; number < together; ++number) {
    int64_t lane = isScattered ? 0 : number;
    for (auto [position, step] : llvm::enumerate(table.wideReadLanes))
      if (isScattered && (number >> position & 1))
        lane ^= step;
    int64_t word =
        shared.swizzled(shared.linear(offsetBy(zero, addressing.bits, lane))) / bankBytes;
    SmallVector<int64_t, 2> &bank = words[word % places];
    if (!llvm::is_contained(bank, word))
      bank.push_back(word);
    worst = std::max<int64_t>(worst, std::ssize(bank));
  }
  return llvm::divideCeilSigned(worst, banks / places) * (lanes / together);
}

static void price(const Target &target, SharedAccess &access, const SharedLayout &shared,
                  const Transfer &transfer, int64_t lanes, int64_t bytes) {
  int64_t instructions = countRegisters(transfer.layout, transfer.shape) >> access.packed.size();
  access.cost = instructions *
                (2 + bankCycles(target, transfer.isWrite, shared, access.addressing, lanes, bytes));
}

static SharedAccess planVector(const Target &target, const SharedLayout &shared,
                               const Transfer &transfer) {
  SharedAccess access{Kind::Vector, transfer.layout, {}};
  int64_t width = 1;
  if (!transfer.shape.empty()) {
    width = transfer.layout.run(shared.inner, SharedLayout::chunkBytes / shared.elementBytes);
    for (int64_t multiple :
         {transfer.shape[shared.inner], shared.shape[shared.inner], transfer.originMultiple})
      width = std::gcd(width, multiple);
  }
  for (int shift : llvm::seq(log2Of(width)))
    access.packed.push_back({shared.inner, shift});
  price(target, access, shared, transfer, int64_t{1} << target.laneBits,
        width * shared.elementBytes);
  return access;
}

/// The register bits that halve their axis evenly and are not `taken`, the best first.
static SmallVector<Bit> freeBits(const Transfer &transfer, ArrayRef<Bit> taken, int firstAxis) {
  SmallVector<Bit> bits;
  for (auto [axis, size] : llvm::enumerate(transfer.shape))
    for (Bit bit{static_cast<int>(axis), 0}; size % (2 * bit.step()) == 0; ++bit.shift)
      if (transfer.layout.isRegister(bit) && !llvm::is_contained(taken, bit))
        bits.push_back(bit);
  llvm::stable_sort(bits, [&](Bit lhs, Bit rhs) {
    return std::pair(lhs.axis != firstAxis, lhs.shift) <
           std::pair(rhs.axis != firstAxis, rhs.shift);
  });
  return bits;
}

static std::optional<SharedAccess> planMatrix(const Target &target, const SharedLayout &shared,
                                              const Transfer &transfer, Kind kind) {
  ArrayRef<Bit> bits = transfer.layout.bits;
  bool transposes = kind == Kind::TransposedMatrix;
  int64_t unitBytes = transposes ? 2 : 4;
  if (shared.elementBytes > unitBytes)
    return std::nullopt;
  int unitShift = log2Of(unitBytes / shared.elementBytes);
  ArrayRef<Bit> alongRow = transposes ? bits.slice(2, 3) : bits.take_front(2);
  for (auto [position, bit] : llvm::enumerate(alongRow))
    if (bit != Bit{shared.inner, unitShift + static_cast<int>(position)})
      return std::nullopt;

  SharedAccess access{kind, transfer.layout, {}};
  for (int shift : llvm::seq(unitShift))
    access.packed.push_back({shared.inner, shift});
  if (!llvm::all_of(access.packed, [&](Bit bit) { return transfer.layout.isRegister(bit); }))
    return std::nullopt;
  SmallVector<Bit> rows(bits.slice(2, 3));
  if (transposes) {
    SmallVector<Bit> pairs = freeBits(transfer, access.packed, bits[0].axis);
    if (pairs.empty())
      return std::nullopt;
    access.packed.push_back(pairs.front());
    rows = {pairs.front(), bits[0], bits[1]};
  }
  int64_t lanes = 8;
  for (int axis : {transfer.neighbourAxis, bits[0].axis}) {
    SmallVector<Bit> more = freeBits(transfer, access.packed, axis);
    rows.push_back(more.empty() ? Bit() : more.front());
    if (!more.empty()) {
      access.packed.push_back(more.front());
      lanes *= 2;
    }
  }
  llvm::copy(rows, access.addressing.bits.begin());
  price(target, access, shared, transfer, lanes, SharedLayout::chunkBytes);
  return access;
}

/// Sixteen lanes along the inner axis each receive 8 bytes from as many rows as that takes. The
/// first lanes address the pieces of one row, and the others choose the row.
static std::optional<SharedAccess> planTransposing(const Target &target, const SharedLayout &shared,
                                                   const Transfer &transfer) {
  constexpr int groupBits = 4;
  constexpr int64_t bytes = 8;
  if (shared.elementBytes > 2)
    return std::nullopt;
  for (int shift : llvm::seq(groupBits))
    if (transfer.layout.bits[shift] != Bit{shared.inner, shift})
      return std::nullopt;
  int rowBits = log2Of(bytes / shared.elementBytes);
  // The last lanes of an MMA's operand step along K, as its words do.
  SharedAccess access{Kind::Transposing, transfer.layout,
                      freeBits(transfer, {}, transfer.layout.bits[target.laneBits - 1].axis)};
  if (std::ssize(access.packed) < rowBits)
    return std::nullopt;
  access.packed.truncate(rowBits);
  Bit *lane = access.addressing.bits.begin();
  for (int shift : llvm::seq(rowBits, groupBits))
    *lane++ = {shared.inner, shift};
  llvm::copy(access.packed, lane);
  price(target, access, shared, transfer, int64_t{1} << target.laneBits, bytes);
  return access;
}

/// Whether every lane can address a whole, aligned piece of a row.
static bool hasWholeRows(const SharedLayout &shared, const Transfer &transfer) {
  for (auto [axis, size] : llvm::enumerate(transfer.shape))
    if (transfer.layout.overhangs(static_cast<int>(axis), size))
      return false;
  return shared.rowBytes() % SharedLayout::chunkBytes == 0 &&
         transfer.originMultiple * shared.elementBytes % SharedLayout::chunkBytes == 0;
}

static bool allowsMatrices(const Target &target, const Transfer &transfer) {
  int64_t laneMask = (int64_t{1} << target.laneBits) - 1;
  return transfer.isWrite ? target.matrixStores && !(transfer.layout.copyMask() & laneMask)
                          : target.matrixLoads;
}

SharedAccess tile::planSharedAccess(const Target &target, const SharedLayout &shared,
                                    const Transfer &transfer) {
  SharedAccess best = planVector(target, shared, transfer);
  if (!hasWholeRows(shared, transfer))
    return best;
  auto consider = [&](const std::optional<SharedAccess> &other) {
    if (other && other->cost < best.cost)
      best = *other;
  };
  if (allowsMatrices(target, transfer))
    for (Kind kind : {Kind::Matrix, Kind::TransposedMatrix})
      consider(planMatrix(target, shared, transfer, kind));
  if (target.transposingLoads && !transfer.isWrite)
    consider(planTransposing(target, shared, transfer));
  return best;
}

SharedLayout tile::sharedLayoutOf(Value buffer) {
  SharedLayout shared(bufferType(buffer));
  if (auto pattern = buffer.getDefiningOp()->getAttrOfType<DenseI64ArrayAttr>(plan::pattern))
    shared.pattern.emplace(pattern.asArrayRef());
  return shared;
}

SmallVector<SharedLayout> tile::sharedLayoutChoices(RankedTensorType tile) {
  SmallVector<SharedLayout> choices;
  for (int inner = std::max<int>(0, static_cast<int>(tile.getRank()) - 1); inner >= 0; --inner) {
    choices.emplace_back(tile, inner, 0);
    // Swizzled boxes are padded to eight rows, which would inflate a flat tile.
    if (int swizzle = SharedLayout::widestSwizzle(tile, inner))
      if (SharedLayout swizzled(tile, inner, swizzle);
          swizzled.slotBytes < 2 * choices.back().slotBytes)
        choices.push_back(swizzled);
  }
  return choices;
}

static bool suits(OpOperand &use, const SharedLayout &shared) {
  if (auto read = dyn_cast<lower::ReadOp>(use.getOwner()); read && read.getFlat())
    return shared.swizzle == 0 && shared.inner + 1 >= std::ssize(shared.shape);
  // Only 16-bit operands of such a dot are left open.
  if (isa<lower::TensorDotOp>(use.getOwner()))
    return shared.swizzle > 0;
  auto dot = dyn_cast<lower::AsyncDotOp>(use.getOwner());
  if (!dot)
    return true;
  int depthAxis = use.getOperandNumber() == 0 ? !dot.getLhsTransposed() : dot.getRhsTransposed();
  return shared.swizzle > 0 && (shared.elementBytes == 2 || shared.inner == depthAxis);
}

SmallVector<SharedLayout> tile::sharedLayoutChoices(Value buffer) {
  lower::BufferType type = bufferType(buffer);
  if (type.getInner() >= 0)
    return {SharedLayout(type)};
  SmallVector<SharedLayout> choices = sharedLayoutChoices(type.getTile());
  for (OpOperand &use : buffer.getUses())
    llvm::erase_if(choices, [&](const SharedLayout &shared) { return !suits(use, shared); });
  return choices;
}

/// An MMA's left operand steps along M first and its right one along K, which is axis 0 of each.
static int neighbourAxis(Value tile) {
  if (!tile.hasOneUse())
    return -1;
  Operation *user = *tile.user_begin();
  if (isa<DotOp, lower::AsyncDotOp>(user))
    return 0;
  auto permute = dyn_cast<PermuteOp>(user);
  int axis = permute ? neighbourAxis(permute) : -1;
  return axis < 0 ? -1 : static_cast<int>(permute.getOrder()[axis]);
}

Transfer tile::describeTransfer(Operation *op, const Layout &layout, const SharedLayout &shared) {
  auto write = dyn_cast<lower::WriteOp>(op);
  Value tile = write ? Value(write.getValue()) : op->getResult(0);
  ValueRange origin = write ? write.getOrigin() : cast<lower::ReadOp>(op).getOrigin();
  int64_t multiple =
      origin.empty() ? 0 : std::gcd(knownMultiple(origin[shared.inner]), SharedLayout::chunkBytes);
  return {layout, shapeOf(tile), write != nullptr, multiple, write ? -1 : neighbourAxis(tile)};
}

SharedLayout tile::seenBy(Operation *op, const SharedLayout &shared) {
  auto read = dyn_cast<lower::ReadOp>(op);
  if (!read || !read.getFlat())
    return shared;
  RankedTensorType type = read.getType();
  return {type, std::max<int>(0, static_cast<int>(type.getRank()) - 1), 0};
}
