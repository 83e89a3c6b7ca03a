//===- TensorMemory.cpp - Tensor memory, with every access checked --------===//

#include "compiler/simulator/nvidia/TensorMemory.h"

#include "compiler/simulator/nvidia/Models.h"
#include "compiler/simulator/nvidia/State.h"

#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tile::sim::nvidia {

static bool isByWarp(TensorOperation::Kind kind) {
  return kind == TensorOperation::Load || kind == TensorOperation::Store;
}

static const char *nameOf(TensorOperation::Kind kind) {
  static constexpr std::array names = {"tcgen05.ld", "tcgen05.st", "tcgen05.cp", "tcgen05.mma",
                                       "tcgen05.dealloc"};
  return names[kind];
}

TensorMemory::TensorMemory(Block &block)
    : block(block), words(std::make_unique_for_overwrite<decltype(words)::element_type>()),
      cells(size_t(lanes / lanesPerGroup) * columns), visible(block.launch.threads) {}

TensorMemory &TensorMemory::of(const Thread &thread) {
  std::unique_ptr<TensorMemory> &memory = State::of(thread).tensorMemory;
  if (!memory)
    memory = std::make_unique<TensorMemory>(thread.block);
  return *memory;
}

uint32_t TensorMemory::allocate(const Thread &thread, uint32_t count) {
  if (!llvm::isPowerOf2_32(count) || count < 32 || count > columns)
    thread.fail(formatv("{0} columns is not a power of two from 32 to 512", count));
  if (!mayAllocate)
    thread.fail("the block has relinquished its permit to allocate tensor memory");
  if (count > std::exchange(lastCount, count))
    thread.fail("an allocation of tensor memory may not be larger than the one before");
  // From the top, so that code which takes the address for 0 goes wrong here too.
  for (uint32_t end = columns; end > 0; end -= count) {
    auto overlaps = [&](const auto &taken) {
      return taken.first < end && end - count < taken.first + taken.second.count;
    };
    if (llvm::none_of(allocations, overlaps)) {
      allocations[end - count] = {count, thread.site, &block.allThreads()[thread.index]};
      return end - count;
    }
  }
  thread.fail(formatv(
      "deadlock: the block itself holds too much tensor memory for {0} more columns", count));
}

void TensorMemory::free(Threads warp, uint32_t address, uint32_t count) {
  auto found = allocations.find(address);
  if (found == allocations.end() || found->second.count != count)
    warp[0].fail(
        formatv("bad free: {0} columns at {1:x} are not an allocation of tensor memory, or "
                "have been freed already",
                count, address));
  TensorSpan span{0, lanes, address, count};
  start(warp, TensorOperation::Free);
  write(span);
  for (uint32_t first = 0; first < lanes; first += lanesPerGroup)
    for (Cell &cell : cellsOf(span, first))
      cell.write = 0;
  allocations.erase(found);
}

void TensorMemory::checkExit() const {
  for (const auto &[address, allocation] : allocations) {
    allocation.thread->site = allocation.site;
    allocation.thread->fail(
        formatv("leak: the block exits without freeing these {0} columns of tensor memory",
                allocation.count));
  }
}

TensorQueue &TensorMemory::queue(const Thread &thread, TensorOperation::Kind kind) {
  bool byWarp = isByWarp(kind);
  TensorQueue &found = queues[{byWarp ? thread.index / warpSize : thread.index,
                               byWarp ? kind : TensorOperation::Multiply}];
  if (found.finished == noAgent) {
    found.finished =
        block.addAgent(AgentInfo::Asynchronous, "a tcgen05.mma or cp of thread", thread.index);
    found.published = byWarp ? block.addAgent(AgentInfo::Asynchronous, "", 0) : found.finished;
  }
  return found;
}

void TensorMemory::fenceBefore(Thread &thread) {
  for (TensorOperation::Kind kind : {TensorOperation::Load, TensorOperation::Store})
    if (auto found = queues.find({thread.index / warpSize, kind}); found != queues.end())
      thread.knowledge.learn({found->second.published, found->second.closed});
}

Stamp TensorMemory::start(Threads threads, TensorOperation::Kind kind, uint64_t pipeline) {
  const TensorQueue &own = queue(threads[0], kind);
  issuers = threads;
  lastChecked = 0;
  operations.push_back({kind,
                        threads[0].site,
                        threads[0].index,
                        {own.finished, own.closed + 1},
                        {own.published, own.closed + 1},
                        pipeline});
  return operations.back().finished;
}

void TensorMemory::checkRange(TensorSpan span) const {
  if (span.lane % lanesPerGroup != 0 || span.lane + span.lanes > lanes)
    issuers[0].fail(
        formatv("out of range: {0} lanes of tensor memory from lane {1}", span.lanes, span.lane));
  for (uint32_t column = span.column; column < span.column + span.columns;) {
    auto after = allocations.upper_bound(column);
    uint32_t end =
        after == allocations.begin() ? 0 : std::prev(after)->first + std::prev(after)->second.count;
    if (end <= column)
      issuers[0].fail(
          formatv("out of range: column {0} of tensor memory is not allocated", column));
    column = end;
  }
}

llvm::MutableArrayRef<TensorMemory::Cell> TensorMemory::cellsOf(TensorSpan span, uint32_t lane) {
  return llvm::MutableArrayRef(cells).slice(lane / lanesPerGroup * columns + span.column,
                                            span.columns);
}

void TensorMemory::requireOrder(uint32_t number, uint32_t lane, uint32_t column) {
  if (number == 0 || number == operations.size() || std::exchange(lastChecked, number) == number)
    return;
  const TensorOperation &earlier = operations[number - 1], &later = operations.back();
  if (later.kind == TensorOperation::Multiply && earlier.issuer == later.issuer &&
      (earlier.kind == TensorOperation::Copy || earlier.pipeline == later.pipeline))
    return;
  bool needsFences =
      later.kind != TensorOperation::Free &&
      !(isByWarp(earlier.kind) && earlier.issuer / warpSize == later.issuer / warpSize);
  for (const Thread &thread : issuers) {
    auto fail = [&](const char *fault) {
      thread.fail(formatv("{0} orders this {1} of column {2}, from lane {3}, after the {4} by "
                          "thread {5}",
                          fault, nameOf(later.kind), column, lane, nameOf(earlier.kind),
                          earlier.issuer),
                  earlier.site);
    };
    if (!thread.knowledge.knows(earlier.finished))
      fail("race on tensor memory: no wait");
    if (needsFences && !thread.knowledge.knows(earlier.published))
      fail("missing fence: no tcgen05.fence::before_thread_sync");
    const std::optional<Knowledge> &seen = visible[thread.index];
    if (needsFences && !(seen && seen->knows(earlier.published)))
      fail("missing fence: no tcgen05.fence::after_thread_sync");
  }
}

void TensorMemory::read(TensorSpan span) {
  checkRange(span);
  Agent agent = operations.back().finished.agent;
  for (uint32_t first = span.lane; first < span.lane + span.lanes; first += lanesPerGroup)
    for (auto [index, cell] : llvm::enumerate(cellsOf(span, first))) {
      if (cell.write == 0)
        issuers[0].fail(formatv("uninitialised memory: read of column {0} of tensor memory, from "
                                "lane {1}",
                                span.column + index, first));
      requireOrder(cell.write, first, span.column + index);
      // Whoever is ordered after a queue's latest read is ordered after its earlier ones.
      llvm::erase_if(cell.reads,
                     [&](uint32_t read) { return operations[read - 1].finished.agent == agent; });
      cell.reads.push_back(operations.size());
    }
}

void TensorMemory::write(TensorSpan span) {
  checkRange(span);
  for (uint32_t first = span.lane; first < span.lane + span.lanes; first += lanesPerGroup)
    for (auto [index, cell] : llvm::enumerate(cellsOf(span, first))) {
      for (uint32_t read : cell.reads)
        requireOrder(read, first, span.column + index);
      requireOrder(cell.write, first, span.column + index);
      cell.reads.clear();
      cell.write = operations.size();
    }
}

} // namespace tile::sim::nvidia
