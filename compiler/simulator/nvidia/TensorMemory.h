//===- TensorMemory.h - Tensor memory, with every access checked ----------===//
//
// Every tcgen05 access is asynchronous. Its data moves at once, but a later one
// on the same cells is in order only if its thread has all of these:
//
//     earlier            finished by       published by                 seen through
//     ld, st             tcgen05.wait      fence::before_thread_sync    fence::after_thread_sync
//     mma, cp            tcgen05.commit and a wait on its mbarrier      fence::after_thread_sync
//
// A warp's own loads and stores need only the wait. One thread's `cp` then `mma`,
// and its multiplies of one shape and kind on one accumulator, need nothing.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_SIMULATOR_NVIDIA_TENSORMEMORY_H
#define COMPILER_SIMULATOR_NVIDIA_TENSORMEMORY_H

#include "compiler/simulator/Block.h"

#include <map>

namespace tile::sim::nvidia {

struct TensorOperation {
  enum Kind : uint8_t { Load, Store, Copy, Multiply, Free };

  Kind kind;
  const Site *site;
  unsigned issuer; ///< A thread; the warp's first for a load or a store.
  Stamp finished = {}, published = {};
  /// Of a multiply: equal for those that the unit keeps in order.
  uint64_t pipeline = 0;
};

/// Some columns of whole groups of 16 lanes.
struct TensorSpan {
  uint32_t lane, lanes;
  uint32_t column, columns;

  static TensorSpan at(uint32_t address, uint32_t lanes, uint32_t columns) {
    return {address >> 16, lanes, address & 0xFFFF, columns};
  }
};

/// Asynchronous work of one issuer, which finishes in batches. A batch's number is its tick.
struct TensorQueue {
  Agent finished = noAgent, published = noAgent;
  uint32_t closed = 0;
};

class TensorMemory {
public:
  static constexpr uint32_t lanes = 128, columns = 512, lanesPerGroup = 16;

  explicit TensorMemory(Block &block);
  /// The block's own, made at its first use.
  static TensorMemory &of(const Thread &thread);

  uint32_t allocate(const Thread &thread, uint32_t count);
  void free(Threads warp, uint32_t address, uint32_t count);
  void relinquish() { mayAllocate = false; }
  void checkExit() const;

  /// The queue that `thread` puts work of this kind in. Copies and multiplies share one.
  TensorQueue &queue(const Thread &thread, TensorOperation::Kind kind);
  void fenceBefore(Thread &thread);
  void fenceAfter(const Thread &thread) { visible[thread.index] = thread.knowledge; }

  /// Starts an operation of `threads`, which makes the accesses that follow. Returns the stamp of
  /// its end.
  Stamp start(Threads threads, TensorOperation::Kind kind, uint64_t pipeline = 0);
  void read(TensorSpan span);
  void write(TensorSpan span);
  uint32_t *lane(uint32_t index) { return &(*words)[size_t(index) * columns]; }

private:
  /// A column of one group of lanes. Operations are numbered from 1.
  struct Cell {
    uint32_t write = 0;
    llvm::SmallVector<uint32_t, 2> reads;
  };
  struct Allocation {
    uint32_t count;
    const Site *site;
    Thread *thread;
  };

  llvm::MutableArrayRef<Cell> cellsOf(TensorSpan span, uint32_t lane);
  void checkRange(TensorSpan span) const;
  void requireOrder(uint32_t earlier, uint32_t lane, uint32_t column);

  Block &block;
  std::unique_ptr<std::array<uint32_t, size_t(lanes) * columns>> words;
  std::vector<Cell> cells;
  std::map<uint32_t, Allocation> allocations;
  uint32_t lastCount = columns;
  bool mayAllocate = true;

  std::map<std::pair<unsigned, TensorOperation::Kind>, TensorQueue> queues;
  /// What each thread knew at its last `fence::after_thread_sync`.
  std::vector<std::optional<Knowledge>> visible;
  std::vector<TensorOperation> operations;
  Threads issuers;
  uint32_t lastChecked = 0;
};

} // namespace tile::sim::nvidia

#endif
