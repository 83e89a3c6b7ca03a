//===- Kernel.h - A kernel on its way down, and its plan ------------------===//

#ifndef LOWERING_GPU_KERNEL_H
#define LOWERING_GPU_KERNEL_H

#include "dialects/lower/Lower.h"
#include "lowering/gpu/Target.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tile {

/// The plan lives in attributes, so that every stage prints and parses.
namespace plan {
/// Unit on a kernel: it may assume aligned rows. The emitter records what it relied on.
inline constexpr llvm::StringLiteral fast = "plan.fast";
/// Integer on a kernel: how many times its plan has not fitted in shared memory.
inline constexpr llvm::StringLiteral retreats = "plan.retreats";
/// Integer on a kernel.
inline constexpr llvm::StringLiteral warps = "plan.warps";
/// Unit on a kernel: an extra warp fills its bulk rings.
inline constexpr llvm::StringLiteral producer = "plan.producer";
/// Unit on a kernel: its body loops over trips.
inline constexpr llvm::StringLiteral persistent = "plan.persistent";
/// Integer on a kernel, once memory is allocated.
inline constexpr llvm::StringLiteral sharedBytes = "plan.shared_bytes";
/// Unit on a dot: it runs on the asynchronous MMA unit.
inline constexpr llvm::StringLiteral async = "plan.async";
/// Unit on a conversion from `f32` to `bf16`: beyond its range, any finite number of that sign.
inline constexpr llvm::StringLiteral finite = "plan.finite";
/// Unit on a float addition or subtraction: it takes a product only once that is rounded.
inline constexpr llvm::StringLiteral unfused = "plan.unfused";
/// String on a load or store that goes through shared memory: `bulk` or `threads`.
inline constexpr llvm::StringLiteral copy = "plan.copy";
inline constexpr llvm::StringLiteral bulk = "bulk";
inline constexpr llvm::StringLiteral threads = "threads";
/// Unit on a load that runs ahead of its loop, through a ring if it is copied.
inline constexpr llvm::StringLiteral ahead = "plan.ahead";
/// Unit on a kernel: its dots use the target's `largeMma`.
inline constexpr llvm::StringLiteral largeMma = "plan.large_mma";
/// Integers on a buffer: its `SharedLayout::pattern`.
inline constexpr llvm::StringLiteral pattern = "plan.pattern";
/// Integer on a loop: the slots of its ring.
inline constexpr llvm::StringLiteral depth = "plan.depth";
/// Integer on a buffer: the axis along which each group of warps has a part to itself.
inline constexpr llvm::StringLiteral parted = "plan.parted";
/// Unit on a copied load whose data no trip reads again, so the L2 cache drops it first.
inline constexpr llvm::StringLiteral streams = "plan.streams";
/// Integer on a buffer that lies over the first one of its ring: the bytes from slot to slot.
inline constexpr llvm::StringLiteral overlay = "plan.overlay";
/// Integer on a kernel and on one loop: how many copies of the warps take that loop's trips in
/// turn.
inline constexpr llvm::StringLiteral teams = "plan.teams";
/// Integer on a kernel with teams: the place in shared memory of a signal for each team's turn.
inline constexpr llvm::StringLiteral turnSignals = "plan.turn_signals";
/// Boolean on a buffer through which the teams pass a tile on: whether dots read it directly.
inline constexpr llvm::StringLiteral baton = "plan.baton";
/// Unit on taking or passing a turn: it belongs to a second round, which follows the first.
inline constexpr llvm::StringLiteral lastTurn = "plan.last_turn";
} // namespace plan

struct Remark {
  mlir::Location loc;
  std::string text;
};

/// What a producer takes from a block.
struct ProducerShare {
  int64_t threads;
  /// Registers per thread at the launch, after which the roles trade them; 0 if there is no need.
  int64_t launchRegisters;
  int64_t producerRegisters;
  int64_t consumerRegisters;
};

struct Kernel {
  mlir::func::FuncOp function;
  const Target &target;
  /// What `--explain` prints, if this attempt at a plan is the one that fits.
  llvm::SmallVector<Remark> remarks = {};

  void explain(mlir::Operation *op, const llvm::Twine &text);

  bool isFast() const { return function->hasAttr(plan::fast); }
  bool hasProducer() const { return function->hasAttr(plan::producer); }
  bool isProduced(lower::RingOp ring) const { return hasProducer() && ring.getBulk(); }
  const Mma &mma() const {
    return function->hasAttr(plan::largeMma) ? *target.largeMma : target.mma;
  }
  ProducerShare producerShare() const;
  /// A producer's warps and threads do not count in these.
  int warpBits() const;
  int threadBits() const { return target.laneBits + warpBits(); }
  int64_t threads() const { return int64_t{1} << threadBits(); }
  /// Each team has `threads()`, and a copy of every buffer that it does not share.
  int64_t teams() const;
  int64_t consumerThreads() const { return teams() * threads(); }
  int64_t copiesOf(mlir::Value buffer) const;
  /// The groups of warps that may drift apart: teams, or else those that issue MMA together if
  /// there is a producer.
  int64_t groups() const;
  int64_t groupThreads() const { return consumerThreads() / groups(); }
  /// How many blocks should fit on a processor at once: the `blocks` hint, within reason.
  int64_t residentBlocks() const;
  /// The registers that this leaves each thread.
  int64_t registerBudget() const;
  /// The bytes of shared memory that it leaves each block.
  int64_t sharedBudget() const;
  /// The 32-bit registers per thread that `type` fills when it is spread evenly.
  int64_t registersFor(mlir::RankedTensorType type) const;
};

/// The integer attribute `name` of `op`, or `fallback`.
int64_t integerAttribute(mlir::Operation *op, llvm::StringRef name, int64_t fallback = 0);
void setIntegerAttribute(mlir::Operation *op, llvm::StringRef name, int64_t value);

/// An attribute of one of the kernel's arguments; null for any other value.
mlir::Attribute argumentAttribute(mlir::Value value, llvm::StringRef name);

/// A schedule hint of a kernel or loop.
std::optional<int64_t> hint(mlir::Operation *op, llvm::StringRef name);

/// Whether the plan gives this load or store to the bulk engine.
bool isBulkCopy(mlir::Operation *access);

/// Whether the kernel stores to this view, or updates it atomically.
bool isWritten(mlir::Value view);

/// For an op that is computed in two places, for an address or a bound. A back end might fuse a
/// multiply into just one of them, and they must agree.
void makeRepeatable(mlir::Operation *op);

/// Whether a tile is known to hold nothing but zero bits.
bool isZero(mlir::Value tile);

/// The earliest op of `block` that uses `value` or holds a use of it; null if there is none.
mlir::Operation *firstUser(mlir::Value value, mlir::Block *block);

/// Erases ops without effects whose results are unused.
void eraseDeadOps(mlir::Operation *root);

template <typename Op>
llvm::SmallVector<Op> collect(mlir::Operation *root) {
  llvm::SmallVector<Op> ops;
  root->walk([&](Op op) { ops.push_back(op); });
  return ops;
}

} // namespace tile

#endif
