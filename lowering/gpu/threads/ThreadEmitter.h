//===- ThreadEmitter.h - Lower a kernel on tiles to one thread's code -----===//
//
// A tile becomes the list of its registers, and each op is unrolled over them.
// The result is `arith`, `scf` and LLVM ops, plus what the `Machine` emits.
// Each op family has a file of its own.
//
// Expects:  layouts, memory and barriers are in place.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_GPU_THREADS_THREADEMITTER_H
#define LOWERING_GPU_THREADS_THREADEMITTER_H

#include "dialects/lower/SharedLayout.h"
#include "lowering/gpu/DeviceCode.h"
#include "lowering/gpu/Kernel.h"
#include "lowering/gpu/threads/Indices.h"
#include "lowering/gpu/threads/ScaledWidening.h"
#include "lowering/scalar/Expr.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tile {

class ProducerSlice;

class ThreadEmitter {
public:
  ThreadEmitter(Kernel &kernel, mlir::ImplicitLocOpBuilder &builder, Machine &machine)
      : kernel(kernel), b(builder), machine(machine),
        words(builder, machine, kernel.target.byteDots), widening(machine, words),
        indices(kernel, builder, version) {}

  /// Replaces the kernel's function with an LLVM one, and describes how to launch that.
  KernelVersion run();

private:
  struct View {
    mlir::Value pointer;
    Values sizes, strides;
  };

  /// Variables of the thread: a ring's next slot, and the parity of the turns that it has made.
  struct Cursor {
    mlir::Value slot, parity;
    int64_t stride = 1; ///< Slots per step, because the others belong to other teams.
  };

  struct RingState {
    Cursor filled, awaited, released;
  };

  /// The part of an access that is inside its extents and its view, and this thread's share of it.
  struct Window;
  struct TensorEmitter;

  // Entry.cpp
  void collectTensorMaps();
  mlir::LLVM::LLVMFuncOp createFunction();
  void bindParameters(mlir::LLVM::LLVMFuncOp function);
  Values gridPosition(Expr trip, mlir::ValueRange extents, int64_t group);
  void emit(lower::TripsOp op);
  unsigned launchArgument(mlir::Value argument) const;
  void requireRows(mlir::Value view, int64_t elements);
  void requireWholeRows(mlir::Value view, int64_t elements);
  void requireMultiple(mlir::Value argument, int axis, int64_t factor);
  void requireStride(mlir::Value view, unsigned axis, int64_t largest);

  // Clusters.cpp
  struct Place {
    Values positions;
    Expr isReal; ///< False for a spare trip.
  };
  Expr rankInCluster();
  /// The grid's extents, with whole clusters counted along their axis.
  Values clusterExtents();
  Expr countOf(mlir::ValueRange extents);
  Expr tripCount();
  Place placeOf(Expr trip);
  /// Of the trip in which `op` is being emitted.
  Expr isRealTrip(mlir::Operation *op);

  // Roles.cpp
  bool isProducersWork(mlir::Operation *op) const;
  /// Whether the role that is being emitted runs `op`.
  bool isEmitted(mlir::Operation *op) const;
  /// Those `values` that the role needs, judged by the results that they stand for.
  Values emitted(mlir::ValueRange values, mlir::ValueRange results) const;
  void emitRoles();
  void asLeaderOf(int64_t firstThread, mlir::Value condition, llvm::function_ref<void()> body);
  /// Runs `body` in the one thread of the role that drives the bulk engine.
  void asLeader(mlir::Value condition, llvm::function_ref<void()> body);
  /// The same, in each group of warps that has a part of `buffer` to itself.
  void asLeaderFor(mlir::Value buffer, llvm::function_ref<void()> body);
  /// The number of this thread's group of warps.
  Expr group();
  void barrier();
  void emit(lower::BarrierOp op);
  Expr zeroAfterEarlierWork(mlir::Operation *op);
  void emit(lower::TakeTurnOp op);
  mlir::Value turnSignalOf(Expr team);
  void passTurn(bool isLast);

  // ControlFlow.cpp
  void emitBlock(mlir::Block &block);
  void emitOp(mlir::Operation *op);
  void emit(mlir::scf::ForOp op);
  void emit(mlir::scf::IfOp op);
  void emit(mlir::scf::WhileOp op);
  Values carry(mlir::ValueRange sources);
  llvm::SmallVector<mlir::Type> carriedTypes(mlir::ValueRange sources);
  void receive(mlir::ValueRange targets, mlir::ValueRange carried);
  void when(mlir::Value condition, llvm::function_ref<void()> body);
  void forRange(Expr begin, Expr::Operand end, int64_t step, llvm::function_ref<void(Expr)> body);

  // Positions.cpp
  Expr i32(int64_t value) { return Expr::get(b, b.getI32Type(), value); }
  Expr i64(int64_t value) { return Expr::get(b, b.getI64Type(), value); }
  Expr boolean(bool value) { return Expr::get(b, b.getI1Type(), value ? 1 : 0); }
  Expr scalar(mlir::Value source) { return {b, values[source].front()}; }
  Expr zero(mlir::Type type) { return Expr::get(b, type, 0); }
  /// The sum of `weight(bit)` over the bits of a thread's number that are set.
  Expr weighBits(mlir::Value thread, const Layout &layout, llvm::function_ref<int64_t(Bit)> weight);
  Expr coordinate(const Layout &layout, int axis);
  /// True in one of the threads that hold the same elements; null if there is only one.
  mlir::Value isFirstCopy(const Layout &layout);
  /// The conjunction, where null stands for true.
  mlir::Value both(mlir::Value lhs, mlir::Value rhs);
  /// Whether this thread's element at `offset` lies inside `shape`; null if it always does.
  mlir::Value isInside(const Layout &layout, Shape shape, llvm::ArrayRef<int64_t> offset);
  mlir::Value advance(mlir::Value pointer, Expr bytes);
  static Registers registersOf(mlir::Value tile) { return {layoutOf(tile), shapeOf(tile)}; }
  /// The registers of a tile or scalar, ordered so that those best packed together are adjacent.
  static llvm::SmallVector<int64_t> packingOrder(mlir::Value value);

  // Elementwise.cpp
  /// An addition that takes the result fuses with no multiply, on either side.
  mlir::Value fenced(mlir::Value term);
  void emitElementwiseOp(mlir::Operation *op);
  mlir::Value emitApproximation(mlir::Operation *op, mlir::ValueRange operands);
  void emit(ConvertOp op);
  Values convertGroup(ConvertOp op, mlir::ValueRange group);

  // Shapes.cpp
  void rename(mlir::Operation *op,
              llvm::function_ref<std::pair<mlir::Value, Coordinates>(Coordinates)> source);
  void emitShapeOp(mlir::Operation *op);
  void emit(IotaOp op);
  void emit(MaskOp op);
  void emit(lower::PadOp op);
  void emit(lower::RepackOp op);

  // Reductions.cpp
  mlir::Value shuffle(mlir::Value element, int64_t laneMask);
  void emit(lower::WarpReduceOp op);
  void emit(CumSumOp op);

  // GlobalMemory.cpp
  Expr isPresent(mlir::Value view);
  void requireWholePieces(AccessOp access, int64_t width);
  void moveInPieces(AccessOp access, const Layout &layout,
                    llvm::function_ref<void(Window &, int64_t)> move);
  void emit(LoadOp op);
  void emit(StoreOp op);
  void storeNibbles(StoreOp op, Window &window);
  void emit(AtomicOp op);
  void copyByChunk(lower::CopyInOp op);
  void copyByElement(AccessOp copy, mlir::Value slot);

  // LaneCopies.cpp
  void copyByLanes(lower::CopyInOp op);
  void waitForLaneCopies(lower::RingOp ring, int64_t pending);

  // SharedMemory.cpp
  mlir::Value sharedMemory(int64_t offset);
  mlir::Value slotPointer(mlir::Value buffer, mlir::Value slot);
  /// The bits of `offset` that the swizzle flips.
  Expr flippedBits(const SharedLayout &shared, Expr offset);
  Expr sharedOffset(const SharedLayout &shared, llvm::ArrayRef<Expr> coordinates);
  /// Gives the address of this thread's element at each register offset.
  std::function<mlir::Value(const Coordinates &)> sharedAddresses(mlir::Value base,
                                                                  const SharedLayout &shared,
                                                                  const Layout &layout,
                                                                  mlir::ValueRange origin);
  void emit(lower::ReadOp op);
  void emit(lower::WriteOp op);

  // Rings.cpp
  mlir::Value makeVariable(mlir::Value first);
  void initialiseRings();
  void awaitLastReleases();
  mlir::Value signalOf(lower::RingOp ring, mlir::Value slot);
  mlir::Value releaseSignalOf(lower::RingOp ring, Expr slot) {
    return signalOf(ring, slot + ring.getDepth());
  }
  /// Returns the slot and parity, and moves on if `active`.
  std::pair<Expr, Expr> step(lower::RingOp ring, Cursor cursor, Expr active);
  void emit(lower::ReleaseOp op);
  void emit(lower::AcquireOp op);
  void emit(lower::WaitOp op);

  // BulkCopies.cpp
  TensorMap describeMap(AccessOp access) const;
  void forEachBox(AccessOp access, mlir::Value base, llvm::function_ref<void(BulkCopy)> copy);
  Expr endsEarly(AccessOp access);
  void forEachPiece(const SharedLayout &shared, int64_t width,
                    llvm::function_ref<void(llvm::SmallVector<Expr>)> body);
  void emit(lower::CopyInOp op);
  void emit(lower::TrimOp op);
  Expr needsThreads(lower::CopyOutOp op);
  void emit(lower::CopyOutOp op);
  void emit(lower::DrainOp op);
  void emit(lower::WarmOp op);

  // Dots.cpp
  Values fragment(mlir::Value operand, int depthAxis, llvm::ArrayRef<int64_t> lines, int64_t step);
  void emit(DotOp op);
  void emit(lower::AsyncDotOp op);
  void emit(lower::AwaitOp op);

  // Debugging.cpp
  void emit(PrintOp op);
  void emit(AssertOp op);

  // TensorDots.cpp
  void allocateTensorMemory();
  /// Returns false for an op that has nothing to do with tensor memory.
  bool emitTensorOp(mlir::Operation *op);

  // ScaledDots.cpp
  void emit(DotScaledOp op);

  // CodeDots.cpp
  void prepareCodeDots();
  void emit(lower::CodeDotOp op);
  void sumAsHalves(lower::CodeDotOp op);

  Kernel &kernel;
  mlir::ImplicitLocOpBuilder &b;
  Machine &machine;
  Words words;
  ScaledWidening widening;
  KernelVersion version;
  Indices indices;

  mlir::Value thread;
  /// The number of the warp's first thread, known to be the same throughout the warp.
  mlir::Value warpStart;
  mlir::Value firstTrip;
  /// Zero, though no compiler can tell.
  mlir::Value hiddenZero;
  /// A variable of the thread: the parity of the turns that its team has taken.
  mlir::Value turnParity;
  Values gridExtents;
  /// The address of the block's tensor memory, if it has any.
  mlir::Value tensorBase;
  /// Set while the code of the producer or the issuer is emitted.
  const ProducerSlice *producerSlice = nullptr;
  /// Half of the table that decodes 4-bit floats.
  mlir::Value smallCodes;
  /// A tile's registers, in the order of `Registers`; one value for a scalar.
  llvm::DenseMap<mlir::Value, Values> values;
  llvm::DenseMap<mlir::Value, View> views;
  llvm::DenseMap<mlir::Value, RingState> rings;
  llvm::DenseMap<mlir::Operation *, size_t> mapIndices;
  Values maps;
};

} // namespace tile

#endif
