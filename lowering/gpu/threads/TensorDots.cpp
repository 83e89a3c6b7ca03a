//===- TensorDots.cpp - Tensor memory, and the dots that fill it ----------===//
//
// One warp issues: the issuer if the op is its own, or else the block's first.
// The unit arrives on a ring's signal when that warp's work has finished, which
// commits a slot of accumulators or releases one of operands.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Cluster.h"
#include "lowering/gpu/TensorMemory.h"
#include "lowering/gpu/threads/TensorMemoryUnit.h"
#include "lowering/gpu/threads/ThreadEmitter.h"

#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace tile;

static constexpr int64_t mostWordsAtOnce = 32;

struct ThreadEmitter::TensorEmitter {
  explicit TensorEmitter(ThreadEmitter &emitter)
      : e(emitter), b(emitter.b), unit(*emitter.machine.tensorMemory) {}

  void inIssuingWarp(function_ref<void()> body) {
    e.when(e.producerSlice ? Value() : Expr(b, e.warpStart).equals(0), body);
  }

  void inIssuingThread(function_ref<void()> body) {
    inIssuingWarp([&] { e.when(e.machine.roles->electLane(), body); });
  }

  Expr addressOf(Value buffer, Value slot) {
    Expr first = Expr(b, e.tensorBase) + integerAttribute(buffer.getDefiningOp(), "offset");
    if (bufferType(buffer).getSlots() == 1)
      return first;
    return first + e.scalar(slot) * TensorLayout(buffer).slotColumns;
  }

  /// Gives the address, the pattern and the registers of each instruction that moves `tile`.
  void forEachAccess(Value tile, Value buffer, Value slot,
                     function_ref<void(Expr, TensorAccess, ArrayRef<int64_t>)> body) {
    TensorLayout placed(buffer);
    Layout layout = layoutOf(tile);
    Registers own = registersOf(tile);
    Expr start = addressOf(buffer, slot) + e.weighBits(e.warpStart, layout, [&](Bit bit) {
      return bit.axis == 0 ? placed.ofAccumulator(bit.step(), 0) : bit.step();
    });
    // A unit is one column of a row, or two columns of two rows out of eight columns.
    bool takesRows = layout.bits.front().axis == 0;
    size_t side = takesRows ? 1 : 2;
    int64_t unitColumns = takesRows ? 1 : e.kernel.target.mma.columns;
    for (ArrayRef<int64_t> rows = own.along(0); !rows.empty(); rows = rows.drop_front(side))
      for (ArrayRef<int64_t> columns = own.along(1); !columns.empty();) {
        size_t units = llvm::bit_floor(std::min(columns.size(), mostWordsAtOnce / side) / side);
        while (
            std::cmp_not_equal(columns[(units - 1) * side] - columns[0], (units - 1) * unitColumns))
          units /= 2;
        SmallVector<int64_t> indices;
        for (size_t index : llvm::seq(units))
          for (int64_t row : rows.take_front(side))
            for (int64_t column : columns.slice(index * side, side))
              indices.push_back(own.index({row, column}));
        body(start + placed.ofAccumulator(rows[0], columns[0]),
             takesRows ? TensorAccess::Rows : TensorAccess::Fragments, indices);
        columns = columns.drop_front(units * side);
      }
  }

  /// Stores `sources`, which are registers in the layout of `tile`.
  void store(Value tile, Value buffer, Value slot, const Values &sources) {
    int64_t copies = layoutOf(tile).copyMask();
    e.when(copies ? (Expr(b, e.warpStart) & copies).equals(0) : Value(), [&] {
      unit.beginAccesses();
      forEachAccess(
          tile, buffer, slot, [&](Expr address, TensorAccess access, ArrayRef<int64_t> indices) {
            unit.store(address, access,
                       llvm::map_to_vector(indices, [&](int64_t index) { return sources[index]; }));
          });
      unit.endAccesses(true);
    });
  }

  void emit(lower::TensorStoreOp op) {
    store(op.getValue(), op.getBuffer(), {}, e.values[op.getValue()]);
  }

  void emit(lower::TensorLoadOp op) {
    Values results(registersOf(op).size(), e.zero(b.getF32Type()));
    // A branch around the loads would keep every register alive until the last has arrived.
    e.when(e.scalar(op.getActive()) ^ 1, [&] {
      e.barrier();
      store(op, op.getBuffer(), op.getSlot(), results);
      e.barrier();
    });
    unit.beginAccesses();
    forEachAccess(op, op.getBuffer(), op.getSlot(),
                  [&](Expr address, TensorAccess access, ArrayRef<int64_t> indices) {
                    for (auto [index, word] :
                         llvm::zip_equal(indices, unit.load(address, access, std::ssize(indices))))
                      results[index] = word;
                  });
    unit.endAccesses(false);
    e.values[op] = results;
  }

  /// The address of a byte in a buffer whose rows run along K.
  Value byteOf(Value buffer, Value slot, Expr row, Expr byte) {
    SharedLayout shared(bufferType(buffer));
    return e.advance(e.slotPointer(buffer, slot),
                     e.sharedOffset(shared, shared.inner == 1 ? SmallVector<Expr>{row, byte}
                                                              : SmallVector<Expr>{byte, row}));
  }

  /// Negates the values of each block whose scale is negative, in the rows from `row` that this
  /// lane has. NVFP4 has no such scales, so this is a small loop.
  void moveSigns(lower::CopyScalesOp op, Expr row, int64_t count) {
    constexpr int64_t blockBytes = 8;
    SharedLayout values(bufferType(op.getOperand()));
    Expr end = (row + TensorLayout::lanes).atMost(values.shape[1 - values.inner]);
    e.forRange(row, end, warpLanes(), [&](Expr line) {
      e.forRange(e.i32(0), count, 1, [&](Expr scale) {
        Value byte = byteOf(op.getSource(), op.getSlot(), line, scale);
        e.when(Expr(b, e.machine.load(byte, 1, {}, false).front()) >= 0x80, [&] {
          Value block = byteOf(op.getOperand(), op.getOperandSlot(), line, scale * blockBytes);
          Values codes = e.machine.load(block, blockBytes, {}, false);
          for (Value &word : codes)
            word = Expr(b, word) ^ 0x88888888U;
          e.machine.store(block, codes, blockBytes, {});
        });
      });
    });
  }

  /// Zeroes the scales past the count, and takes their signs. Few trips have either to do.
  Values mend(lower::CopyScalesOp op, Expr row, int64_t count, const Values &cells) {
    constexpr int64_t cellBytes = TensorLayout::scalesPerCell;
    bool hasSigns = isa<Float8E4M3FNType>(op.getSource().getType().getTile().getElementType());
    uint32_t signs = hasSigns ? 0x80808080 : 0;
    Expr valid = e.scalar(op.getCount()).toUnsigned(32), all = e.i32(0);
    for (Value cell : cells)
      all = all | cell;
    Expr isNegative = (all & signs).notEquals(0);
    auto change = [&](OpBuilder &, Location) {
      if (hasSigns)
        e.when(isNegative, [&] { moveSigns(op, row, count); });
      Values mended;
      for (auto [index, cell] : llvm::enumerate(cells)) {
        Expr kept = (valid - index * cellBytes % count).atLeast(0);
        Expr mask = (e.i32(1) << kept.atMost(cellBytes - 1) * 8) - 1;
        mended.push_back(mask.unless(kept >= cellBytes, -1) & ~signs & cell);
      }
      scf::YieldOp::create(b, mended);
    };
    auto keep = [&](OpBuilder &, Location) { scf::YieldOp::create(b, cells); };
    return scf::IfOp::create(b, isNegative | (valid < count), change, keep).getResults();
  }

  /// Turns 128 rows of scales, from `firstRow`, into blocks of 512 bytes with four scales of each.
  /// Lane `l` has the rows `l`, `l + 32` and so on, whose cells lie together in each block.
  void interleave(lower::CopyScalesOp op, int64_t firstRow, int64_t count) {
    Expr lane = Expr(b, e.thread) & (warpLanes() - 1);
    int64_t width = std::gcd(count, SharedLayout::chunkBytes);
    Values cells;
    for (int64_t row = firstRow; row < firstRow + TensorLayout::lanes; row += warpLanes())
      for (int64_t byte = 0; byte < count; byte += width)
        cells.append(e.machine.load(byteOf(op.getSource(), op.getSlot(), lane + row, e.i32(byte)),
                                    width, {}, false));
    cells = mend(op, lane + firstRow, count, cells);
    unit.synchroniseWarp();

    int64_t perRow = count / TensorLayout::scalesPerCell;
    for (int64_t group : llvm::seq(perRow)) {
      Values words;
      for (int64_t index = group; index < std::ssize(cells); index += perRow)
        words.push_back(cells[index]);
      Value block = blockOf(op, firstRow, group * TensorLayout::scalesPerCell);
      e.machine.store(e.advance(block, lane * SharedLayout::chunkBytes), words,
                      SharedLayout::chunkBytes, {});
    }
  }

  Value blockOf(lower::CopyScalesOp op, int64_t row, int64_t scale) {
    int64_t count = op.getTarget().getType().getTile().getDimSize(1);
    return e.advance(e.slotPointer(op.getSource(), op.getSlot()),
                     e.i32(row * count + scale * TensorLayout::lanes));
  }

  void emit(lower::CopyScalesOp op) {
    Shape shape = op.getTarget().getType().getTile().getShape();
    TensorLayout placed(op.getTarget());
    inIssuingWarp([&] {
      for (int64_t row = 0; row < shape[0]; row += TensorLayout::lanes)
        interleave(op, row, shape[1]);
      e.machine.bulk->fenceShared();
      unit.synchroniseWarp();
      e.when(e.machine.roles->electLane(), [&] {
        unit.beginAccesses();
        for (int64_t row = 0; row < shape[0]; row += TensorLayout::lanes)
          for (int64_t scale = 0; scale < shape[1]; scale += TensorLayout::scalesPerCell)
            unit.copyScales(addressOf(op.getTarget(), op.getSlot()) + placed.ofScales(row, scale),
                            blockOf(op, row, scale));
      });
    });
  }

  /// An operand whose rows or columns lie along the buffer's axis `lineAxis`.
  struct Operand {
    Operand(TensorEmitter &emitter, Value buffer, Value slot, int lineAxis)
        : shared(bufferType(buffer)), base(emitter.e.slotPointer(buffer, slot)), lineAxis(lineAxis),
          element(bufferType(buffer).getTile().getElementType()) {
      if (element.isInteger())
        element = Float4E2M1FNType::get(element.getContext());
    }

    int64_t depthBytes() const { return shared.shape[1 - lineAxis] * shared.elementBytes; }
    SharedOperand at(int64_t line, int64_t depthByte) const {
      int64_t k = depthByte / shared.elementBytes;
      return {base, shared.linear(lineAxis == 0 ? Coordinates{line, k} : Coordinates{k, line}),
              shared.swizzle, shared.boxBytes, shared.inner != lineAxis};
    }

    SharedLayout shared;
    Value base;
    int lineAxis;
    Type element;
  };

  void multiply(lower::TensorDotOp op) {
    const Target &target = e.kernel.target;
    Operand lhs(*this, op.getLhs(), op.getLhsSlot(), op.getLhsTransposed() ? 1 : 0);
    Operand rhs(*this, op.getRhs(), op.getRhsSlot(), op.getRhsTransposed() ? 0 : 1);
    Shape shape = op.getAccumulator().getType().getTile().getShape();
    TensorLayout placed(op.getAccumulator());
    Expr totals = addressOf(op.getAccumulator(), op.getSlot());

    auto addScales = [&](TensorMma &mma, int64_t row, int64_t column, int64_t byte) {
      RankedTensorType scales = bufferType(op.getScales().front()).getTile();
      int64_t bytesPerScale = lhs.depthBytes() / scales.getDimSize(1), scale = byte / bytesPerScale;
      mma.shape.scale = scales.getElementType();
      mma.shape.perScale = bytesPerScale * 8 / bitsOf(lhs.element);
      mma.shape.firstScale = scale % TensorLayout::scalesPerCell;
      for (auto [buffer, slot, line] :
           llvm::zip_equal(op.getScales(), op.getScaleSlots(), std::array{row, column}))
        mma.scales.push_back(addressOf(buffer, slot) + TensorLayout(buffer).ofScales(line, scale));
    };
    unit.beginAccesses();
    for (int64_t byte = 0; byte < lhs.depthBytes(); byte += target.mma.depthBits / 8)
      for (int64_t row = 0; row < shape[0]; row += placed.blockRows)
        for (int64_t column = 0; column < shape[1]; column += target.asyncMmaColumns) {
          SharedOperand left = lhs.at(row, byte), right = rhs.at(column, byte);
          TensorMma mma{{placed.blockRows, std::min(target.asyncMmaColumns, shape[1] - column),
                         lhs.element, rhs.element, left.isDepthMajor, right.isDepthMajor},
                        left,
                        right,
                        totals + placed.ofAccumulator(row, column),
                        byte == 0 ? e.scalar(op.getAccumulates()) : e.boolean(true),
                        {}};
          if (!op.getScales().empty())
            addScales(mma, row, column, byte);
          unit.multiply(mma);
        }
  }

  /// The signal of a slot that is being filled is all that its `commit` needs, so that moves on.
  void emit(lower::AcquireOp op, lower::RingOp ring) {
    auto [slot, parity] = e.step(ring, e.rings[ring].filled, e.boolean(false));
    e.values[op] = {slot};
    if (op->hasAttr(plan::issuer))
      e.machine.bulk->waitSignal(e.releaseSignalOf(ring, slot), parity ^ 1, false);
  }

  void signalWhenFinished(Value signal, int64_t blocks = 1) {
    inIssuingThread([&] { unit.signalWhenFinished(signal, blocks); });
  }

  bool emitRingOp(Operation *op) {
    auto ring = op->getOperand(0).getDefiningOp<lower::RingOp>();
    auto next = [&](Cursor cursor) { return e.step(ring, cursor, e.boolean(true)); };
    if (isa<lower::ReleaseOp>(op)) {
      if (op->hasAttr(plan::issuer))
        signalWhenFinished(e.releaseSignalOf(ring, next(e.rings[ring].released).first),
                           clusterBlocks(ring));
      return op->hasAttr(plan::issuer);
    }
    if (!holdsAccumulators(ring))
      return false;
    if (auto acquire = dyn_cast<lower::AcquireOp>(op)) {
      emit(acquire, ring);
    } else if (isa<lower::CommitOp>(op)) {
      signalWhenFinished(e.signalOf(ring, next(e.rings[ring].filled).first));
    } else {
      auto [slot, parity] = next(e.rings[ring].awaited);
      e.values[op->getResult(0)] = {slot};
      e.machine.bulk->waitSignal(e.signalOf(ring, slot), parity, false);
    }
    return true;
  }

  int64_t warpLanes() const { return int64_t{1} << e.kernel.target.laneBits; }

  ThreadEmitter &e;
  ImplicitLocOpBuilder &b;
  TensorMemoryUnit &unit;
};

void ThreadEmitter::allocateTensorMemory() {
  int64_t columns = integerAttribute(kernel.function, plan::tensorColumns);
  if (columns == 0)
    return;
  version.tensorColumns = columns;
  Value place = sharedMemory(integerAttribute(kernel.function, plan::tensorAddress));
  when(Expr(b, warpStart).equals(0), [&] { machine.tensorMemory->allocate(place, columns); });
  machine.barrier();
  tensorBase = machine.roles->firstLane(machine.load(place, 4, {}, false).front());
}

bool ThreadEmitter::emitTensorOp(Operation *op) {
  if (!tensorBase)
    return false;
  TensorEmitter tensors(*this);
  if (isa<lower::AcquireOp, lower::CommitOp, lower::WaitOp, lower::ReleaseOp>(op))
    return tensors.emitRingOp(op);
  bool isOwn = true;
  llvm::TypeSwitch<Operation *>(op)
      .Case<lower::TensorLoadOp, lower::TensorStoreOp, lower::CopyScalesOp>(
          [&](auto typed) { tensors.emit(typed); })
      .Case(
          [&](lower::TensorDotOp dot) { tensors.inIssuingThread([&] { tensors.multiply(dot); }); })
      .Case([&](lower::TensorFreeOp) {
        barrier();
        tensors.inIssuingWarp([&] {
          tensors.unit.free(tensorBase, integerAttribute(kernel.function, plan::tensorColumns));
        });
      })
      // The wait before it has done the work. It only tells the passes that the buffers are free.
      .Case([](lower::AwaitOp) {})
      .Default([&](Operation *) { isOwn = false; });
  return isOwn;
}
