//===- GlobalMemory.cpp - Loads, stores and copies by the threads ---------===//

#include "dialects/tile/Attributes.h"
#include "lowering/gpu/CacheHints.h"
#include "lowering/gpu/WideAccess.h"
#include "lowering/gpu/threads/Window.h"
#include "lowering/scalar/Scalars.h"

using namespace mlir;
using namespace tile;

/// Whether nothing writes `view` while the kernel runs. An overlapped launch may, and the assembler
/// moves a load of constant memory above the wait for that launch.
static bool isConstant(const Kernel &kernel, Value view) {
  return !isWritten(view) &&
         (!kernel.target.overlapsLaunches || argumentAttribute(view, attr::settled));
}

/// The registers that move together, for each piece of `width` elements along `inner`.
static void forEachPieceOf(const Registers &registers, int inner, int64_t width,
                           function_ref<void(const Coordinates &, ArrayRef<int64_t>)> body) {
  for (int64_t index : llvm::seq(registers.size())) {
    Coordinates first = registers.coordinates(index), next = first;
    if (width > 1 && first[inner] % width != 0)
      continue;
    SmallVector<int64_t> piece = {index};
    while (std::ssize(piece) < width) {
      ++next[inner];
      piece.push_back(registers.index(next));
    }
    body(first, piece);
  }
}

/// A branch to single elements costs code and registers, which kernels with dots cannot spare.
static bool affordsNarrowBranch(const Kernel &kernel, AccessOp access, const Layout &layout) {
  constexpr int64_t mostElements = 64;
  RankedTensorType tile = accessedTile(access);
  if (bitsOf(tile) < 8 || countRegisters(layout, tile.getShape()) > mostElements)
    return false;
  auto findDot = [](Operation *op) {
    return isa<DotOp, DotScaledOp, lower::AsyncDotOp, lower::TensorDotOp, lower::CodeDotOp>(op)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return access.getView().getType().getRank() == 1 ||
         !kernel.function->walk(findDot).wasInterrupted();
}

static bool isPrefetch(Operation *op) {
  return isa<LoadOp>(op) && op->hasOneUse() && isa<scf::YieldOp>(*op->user_begin()) &&
         isa<scf::ForOp>(op->getParentOp());
}

Expr ThreadEmitter::isPresent(Value view) {
  return Expr(b, LLVM::PtrToIntOp::create(b, b.getI64Type(), views[view].pointer)).notEquals(0);
}

void ThreadEmitter::requireWholePieces(AccessOp access, int64_t width) {
  requireWholeRows(access.getView(), width);
  for (auto [end, perElement] : WideAccess(kernel, access).ends) {
    auto dim = end.getDefiningOp<DimOp>();
    requireMultiple(dim ? dim.getView() : end, dim ? static_cast<int>(dim.getAxis()) : -1,
                    width * perElement);
  }
}

/// Calls `move` with the width of the pieces, and makes the version require what that relies on.
/// Where a row may end inside a piece, such tiles may get a branch of their own instead.
void ThreadEmitter::moveInPieces(AccessOp access, const Layout &layout,
                                 function_ref<void(Window &, int64_t)> move) {
  WideAccess wide(kernel, access);
  Value view = access.getView();
  int64_t width = wide.inner < 0 ? 1 : layout.run(wide.inner, wide.whole);
  // Only a load from a region extends a narrow element itself. An instruction that does so later
  // would wait for the prefetch.
  bool needsRegion = kernel.target.regionAccesses && kernel.isFast() && isPrefetch(access) &&
                     wide.inner >= 0 && llvm::is_contained({8, 16}, bitsOf(accessedTile(access)));
  Window window(*this, access, layout, width > 1 || needsRegion);
  if (width > 1 || needsRegion)
    requireRows(view, width);
  if (width == 1)
    return move(window, 1);

  bool mayEndInPiece = !wide.ends.empty() ||
                       ShapedType::isDynamic(access.getView().getType().getShape()[unitAxis(view)]);
  if (!mayEndInPiece || !affordsNarrowBranch(kernel, access, layout)) {
    requireWholePieces(access, width);
    return move(window, width);
  }

  ValueRange results = access->getResults();
  Expr isWhole = (window.validCount(wide.inner) & (width - 1)).equals(0);
  auto branch = scf::IfOp::create(b, carriedTypes(results), isWhole, true, true);
  for (auto [block, pieceWidth] : {std::pair(branch.thenBlock(), width), {branch.elseBlock(), 1}}) {
    b.setInsertionPointToStart(block);
    // A window remembers its checks, which the other branch cannot use.
    Window own = window;
    move(own, pieceWidth);
    scf::YieldOp::create(b, carry(results));
  }
  b.setInsertionPointAfter(branch);
  receive(results, branch.getResults());
}

void ThreadEmitter::emit(LoadOp op) {
  Type element = registerType(getElementTypeOrSelf(op));
  Registers registers = registersOf(op);
  bool isReadOnly = isConstant(kernel, op.getView());
  moveInPieces(op, layoutOf(op), [&](Window &window, int64_t width) {
    int64_t bytes = llvm::divideCeilSigned(width * memoryBits(element), 8);
    std::optional<bool> isReadAgain = cacheHint(kernel, op, width);
    Values results(registers.size());
    auto load = [&](const Coordinates &first, ArrayRef<int64_t> piece) {
      Window::Element at = window.at(first, piece.front());
      Values loaded = isReadAgain
                          ? machine.caches->loadHinted(at.pointer, bytes, at.isValid, *isReadAgain)
                          : window.load(at, bytes, isReadOnly);
      if (at.nibble)
        loaded[0] = Expr(b, loaded[0]) >> Expr(b, at.nibble) * 4;
      if (element.isInteger(1))
        loaded[0] = Expr(b, loaded[0]).notEquals(0);
      else
        loaded = words.unpack(loaded, element, width);
      for (auto [index, value] : llvm::zip_equal(piece, loaded))
        results[index] = value;
    };
    forEachPieceOf(registers, WideAccess(kernel, op).inner, width, load);
    values[op] = results;
  });
  // To save registers, the back end would put off a prefetch until its tile is needed.
  if (isPrefetch(op))
    machine.keepOrder();
}

void ThreadEmitter::emit(StoreOp op) {
  Layout layout = layoutOf(op.getValue());
  int64_t bits = memoryBits(op.getValue().getType());
  Values sources = values[op.getValue()];
  moveInPieces(op, layout, [&](Window &window, int64_t width) {
    if (width * bits < 8)
      return storeNibbles(op, window);
    Value isFirst = isFirstCopy(layout);
    auto store = [&](const Coordinates &first, ArrayRef<int64_t> piece) {
      Window::Element at = window.at(first, piece.front());
      Values elements = llvm::map_to_vector(piece, [&](int64_t index) { return sources[index]; });
      if (elements[0].getType().isInteger(1))
        elements[0] = Expr(b, elements[0]).toUnsigned(8);
      window.store(at, words.pack(elements), width * bits / 8, isFirst);
    };
    forEachPieceOf(registersOf(op.getValue()), WideAccess(kernel, op).inner, width, store);
  });
}

/// Two threads may share a byte, so the low halves are stored first and then the high ones.
void ThreadEmitter::storeNibbles(StoreOp op, Window &window) {
  Registers registers = registersOf(op.getValue());
  Value isFirst = isFirstCopy(layoutOf(op.getValue()));
  Values sources = values[op.getValue()];
  forRange(i32(0), 2, 1, [&](Expr half) {
    for (int64_t index : llvm::seq(registers.size())) {
      Window::Element at = window.at(registers.coordinates(index), index);
      Value active = both(half.equals(at.nibble) & at.isValid, isFirst);
      Expr kept =
          Expr(b, machine.load(at.pointer, 1, active, false).front()) & (i32(0xf0) >> half * 4);
      Value byte = kept | Expr(b, sources[index]).toUnsigned(32) << half * 4;
      machine.store(at.pointer, byte, 1, active);
    }
    barrier();
  });
}

static LLVM::AtomicBinOp atomicOperation(Combiner combiner, bool isFloat) {
  using LLVM::AtomicBinOp;
  switch (combiner) {
  case Combiner::Add:
    return isFloat ? AtomicBinOp::fadd : AtomicBinOp::add;
  case Combiner::Max:
    return isFloat ? AtomicBinOp::fmaximum : AtomicBinOp::max;
  case Combiner::Min:
    return isFloat ? AtomicBinOp::fminimum : AtomicBinOp::min;
  case Combiner::MaxUnsigned:
    return AtomicBinOp::umax;
  case Combiner::MinUnsigned:
    return AtomicBinOp::umin;
  }
  llvm_unreachable("every combiner is handled");
}

void ThreadEmitter::emit(AtomicOp op) {
  Window window(*this, op, layoutOf(op), false);
  Registers registers = registersOf(op);
  Value isFirst = isFirstCopy(layoutOf(op));
  Values results = values[op.getValue()];
  for (int64_t index : llvm::seq(registers.size())) {
    Window::Element at = window.at(registers.coordinates(index), index);
    Expr operand(b, results[index]);
    auto update = [&](OpBuilder &, Location) {
      Value old = LLVM::AtomicRMWOp::create(b, atomicOperation(op.getCombiner(), operand.isFloat()),
                                            at.pointer, operand, LLVM::AtomicOrdering::monotonic,
                                            machine.deviceScope());
      scf::YieldOp::create(b, old);
    };
    auto skip = [&](OpBuilder &, Location) {
      scf::YieldOp::create(b, Value(zero(operand.type())));
    };
    results[index] = scf::IfOp::create(b, both(at.isValid, isFirst), update, skip).getResult(0);
  }
  values[op] = results;
}

void ThreadEmitter::copyByChunk(lower::CopyInOp op) {
  SharedLayout shared(op.getBuffer().getType());
  int64_t width = SharedLayout::chunkBytes / shared.elementBytes;
  requireRows(op.getView(), width);
  // Memory checkers take a chunk for a whole one, however much of it is only zeroed.
  if (!argumentAttribute(op.getView(), attr::scratch))
    requireWholeRows(op.getView(), width);
  auto gathered = llvm::find_if(op.getIndices(), isTile);
  Layout layout = gathered != op.getIndices().end() ? layoutOf(*gathered) : chunkLayout(kernel, op);
  Window window(*this, op, layout, true);
  auto address = sharedAddresses(slotPointer(op.getBuffer(), op.getSlot()), shared, layout, {});
  Value isFirst = isFirstCopy(layout);
  auto copy = [&](const Coordinates &first, ArrayRef<int64_t> piece) {
    Window::Element at = window.at(first, piece.front());
    Expr bytes =
        window.validFrom(shared.inner, first[shared.inner]).atMost(width) * shared.elementBytes;
    machine.chunks->copyChunk(address(first), at.pointer, i32(0).unless({b, at.isValid}, bytes),
                              both(isFirst, isInside(layout, shared.shape, first)));
  };
  forEachPieceOf(Registers(layout, shared.shape), shared.inner, width, copy);
}

/// A plain loop, for any strides. Unrolled, a large tile would take seconds to assemble.
void ThreadEmitter::copyByElement(AccessOp copy, Value slot) {
  SharedLayout shared(bufferType(copy->getOperand(0)));
  forEachPiece(shared, 1, [&](const SmallVector<Expr> &coordinates) {
    Window::Element at =
        Window(*this, copy, coordinates, false).at(Coordinates(coordinates.size(), 0), 0);
    Value place = advance(slot, sharedOffset(shared, coordinates));
    int64_t bytes = shared.elementBytes;
    if (isa<lower::CopyInOp>(copy))
      machine.store(place,
                    machine.load(at.pointer, bytes, at.isValid, isConstant(kernel, copy.getView())),
                    bytes, {});
    else
      machine.store(at.pointer, machine.load(place, bytes, {}, false), bytes, at.isValid);
  });
}
