//===- SharedMemory.cpp - Reads and writes of buffers ---------------------===//

#include "lowering/gpu/layouts/SharedAccess.h"
#include "lowering/gpu/threads/ThreadEmitter.h"
#include "lowering/scalar/Scalars.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace tile;
using Kind = SharedAccess::Kind;

Value ThreadEmitter::sharedMemory(int64_t offset) {
  constexpr StringLiteral name = "tile_shared";
  auto module = kernel.function->getParentOfType<ModuleOp>();
  auto memory = module.lookupSymbol<LLVM::GlobalOp>(name);
  if (!memory) {
    OpBuilder builder = OpBuilder::atBlockBegin(module.getBody());
    memory =
        LLVM::GlobalOp::create(builder, module.getLoc(), LLVM::LLVMArrayType::get(b.getI8Type(), 0),
                               false, LLVM::Linkage::External, name, Attribute(),
                               /*alignment=*/1024, sharedSpace);
  }
  return advance(LLVM::AddressOfOp::create(b, memory), i32(offset));
}

Value ThreadEmitter::slotPointer(Value buffer, Value slot) {
  Value first = sharedMemory(integerAttribute(buffer.getDefiningOp(), "offset"));
  int64_t slotBytes = integerAttribute(buffer.getDefiningOp(), plan::overlay,
                                       SharedLayout(bufferType(buffer)).slotBytes);
  if (kernel.copiesOf(buffer) > 1)
    return advance(first, group() * slotBytes);
  if (!slot || bufferType(buffer).getSlots() == 1)
    return first;
  return advance(first, scalar(slot) * slotBytes);
}

Expr ThreadEmitter::flippedBits(const SharedLayout &shared, Expr offset) {
  if (!shared.pattern)
    return offset >> 3 & shared.swizzleMask();
  Expr flipped = i32(0);
  for (auto [bit, mask] : llvm::enumerate(*shared.pattern))
    flipped = flipped ^ (offset >> (llvm::Log2_64(SharedLayout::lineBytes) + bit) & 1) * mask;
  return flipped;
}

Expr ThreadEmitter::sharedOffset(const SharedLayout &shared, ArrayRef<Expr> coordinates) {
  Expr offset = i32(0);
  for (auto [axis, position] : llvm::enumerate(coordinates)) {
    Expr bytes = position * shared.strides[axis];
    if (shared.swizzle && std::cmp_equal(axis, shared.inner))
      bytes = bytes.apply<arith::DivUIOp>(shared.pitch) * shared.boxBytes +
              (bytes & (shared.pitch - 1));
    offset = offset + bytes;
  }
  return offset ^ flippedBits(shared, offset);
}

/// Where the thread's part of an offset and the register's have no bit in common, they can be
/// swizzled apart. An address is then one of at most eight values plus a constant.
std::function<Value(const Coordinates &)> ThreadEmitter::sharedAddresses(Value base,
                                                                         const SharedLayout &shared,
                                                                         const Layout &layout,
                                                                         ValueRange origin) {
  Coordinates none(shared.shape.size(), 0);
  int64_t threadBits = 0;
  for (int64_t number : llvm::seq(kernel.threads()))
    threadBits |= shared.linear(offsetBy(none, layout.bits, number));
  Expr own =
      weighBits(thread, layout, [&](Bit bit) { return shared.linear(offsetBy(none, bit, 1)); });
  own = own ^ flippedBits(shared, own);
  auto bases = std::make_shared<DenseMap<int64_t, Value>>();

  return [=, this](const Coordinates &offset) {
    Coordinates place = offset;
    bool isConstant = true;
    for (auto [position, start] : llvm::zip(place, origin)) {
      std::optional<int64_t> known = getConstantIntValue(start);
      isConstant &= known.has_value();
      position += known.value_or(0);
    }
    int64_t linear = shared.linear(place), mask = shared.swizzleMask();
    // Even where nothing is flipped, a carry out of a box's row must go to the next box.
    int64_t carryFree = mask ? shared.period() : shared.swizzle ? shared.pitch : 1;
    if (isConstant && (linear & threadBits & (carryFree - 1)) == 0) {
      Value &flipped = (*bases)[shared.swizzled(linear) & mask];
      if (!flipped)
        flipped = advance(base, own ^ (shared.swizzled(linear) & mask));
      return advance(flipped, i32(linear & ~mask));
    }
    SmallVector<Expr> coordinates;
    for (auto [axis, step] : llvm::enumerate(offset)) {
      Expr start = origin.empty() ? i32(0) : scalar(origin[axis]).toUnsigned(32);
      coordinates.push_back(coordinate(layout, static_cast<int>(axis)) + start + step);
    }
    return advance(base, sharedOffset(shared, coordinates));
  };
}

/// Gives the offset and the registers of each instruction.
static void forEachInstruction(const SharedAccess &access, const Registers &registers,
                               function_ref<void(const Coordinates &, ArrayRef<int64_t>)> body) {
  for (int64_t index : llvm::seq(registers.size())) {
    Coordinates first = registers.coordinates(index);
    if (llvm::any_of(access.packed, [&](Bit bit) { return first[bit.axis] & bit.step(); }))
      continue;
    SmallVector<int64_t> moved;
    for (int64_t number : llvm::seq(int64_t{1} << access.packed.size()))
      moved.push_back(registers.index(offsetBy(first, access.packed, number)));
    body(first, moved);
  }
}

void ThreadEmitter::emit(lower::ReadOp op) {
  Layout layout = layoutOf(op);
  SharedLayout shared = seenBy(op, sharedLayoutOf(op.getBuffer()));
  SharedAccess access =
      planSharedAccess(kernel.target, shared, describeTransfer(op, layout, shared));
  auto address = sharedAddresses(slotPointer(op.getBuffer(), op.getSlot()), shared,
                                 access.addressing, op.getOrigin());
  Type element = registerType(getElementTypeOrSelf(op));
  bool isNarrow = bitsOf(element) < 8;
  Registers registers = registersOf(op);
  Values results(registers.size());
  forEachInstruction(access, registers, [&](const Coordinates &first, ArrayRef<int64_t> moved) {
    int64_t bytes = std::ssize(moved) * shared.elementBytes;
    Values loaded;
    if (access.kind == Kind::Vector)
      loaded = machine.load(address(first), bytes, isInside(layout, shapeOf(op), first), false);
    else if (access.kind == Kind::Transposing)
      loaded = machine.transposer->loadTransposed(address(first), shared.elementBytes);
    else
      loaded = machine.matrices->loadMatrices(address(first), bytes / 4,
                                              access.kind == Kind::TransposedMatrix);
    loaded = words.unpack(loaded, isNarrow ? b.getI8Type() : element, std::ssize(moved));
    for (auto [index, value] : llvm::zip_equal(moved, loaded))
      results[index] = isNarrow ? Expr(b, value).toUnsigned(bitsOf(element)) : value;
  });
  values[op] = results;
}

void ThreadEmitter::emit(lower::WriteOp op) {
  Value tile = op.getValue();
  Layout layout = layoutOf(tile);
  SharedLayout shared = sharedLayoutOf(op.getBuffer());
  SharedAccess access =
      planSharedAccess(kernel.target, shared, describeTransfer(op, layout, shared));
  Values sources = values[tile];
  if (bitsOf(tile.getType()) < 8)
    for (Value &source : sources)
      source = Expr(b, source).toUnsigned(8);

  when(isFirstCopy(layout), [&] {
    auto address =
        sharedAddresses(slotPointer(op.getBuffer(), {}), shared, access.addressing, op.getOrigin());
    auto write = [&](const Coordinates &first, ArrayRef<int64_t> moved) {
      Values packed =
          words.pack(llvm::map_to_vector(moved, [&](int64_t index) { return sources[index]; }));
      if (access.kind == Kind::Vector)
        machine.store(address(first), packed, std::ssize(moved) * shared.elementBytes,
                      isInside(layout, shapeOf(tile), first));
      else
        machine.matrices->storeMatrices(address(first), packed,
                                        access.kind == Kind::TransposedMatrix);
    };
    forEachInstruction(access, registersOf(tile), write);
  });
}
