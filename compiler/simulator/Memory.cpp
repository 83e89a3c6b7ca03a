//===- Memory.cpp - Shared and global memory, with every access checked ---===//

#include "compiler/simulator/Memory.h"

#include "compiler/simulator/Meter.h"

#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tile::sim {

/// An access whose address is good.
struct Memory::Access {
  const Thread &thread;
  Span span;
  Stamp stamp;
  bool isWrite;
  char *host;
  bool canRace;
  Cell *sharedHistory = nullptr;
};

static const char *nameOf(Space space) { return space == Space::Shared ? "shared" : "global"; }

/// The bytes that `span` covers of the cell at address `cell`.
static uint16_t bytesInCell(Span span, uint64_t cell) {
  uint64_t begin = std::max(span.address, cell) - cell;
  uint64_t end = std::min<uint64_t>(span.address + span.bytes - cell, Cell::size);
  return (1U << end) - (1U << begin);
}

static uint64_t firstCell(Span span) { return span.address & ~uint64_t(Cell::size - 1); }

void Memory::addBuffer(llvm::StringRef name, const void *address, uint64_t bytes, bool writable,
                       bool isTensor) {
  auto begin = reinterpret_cast<uintptr_t>(address);
  Buffer added{name.str(), begin, begin + bytes, writable, writable, isTensor};
  for (Buffer &buffer : buffers) {
    if (buffer.begin < added.end && added.begin < buffer.end) {
      buffer.mayChange |= writable;
      added.mayChange |= buffer.writable;
    }
  }
  buffers.push_back(added);
}

void Memory::clearBuffers() { buffers.clear(); }

void Memory::startCluster(unsigned blocks, unsigned sharedBytes) {
  shared.resize(std::max<size_t>(shared.size(), blocks));
  for (SharedArray &array : llvm::MutableArrayRef(shared).take_front(blocks)) {
    array.bytes.resize(sharedBytes);
    array.history.resize(llvm::divideCeil(sharedBytes, Cell::size));
    for (Cell &cell : array.history) {
      cell.writes.clear();
      cell.reads.clear();
    }
  }
  globalHistory.clear();
}

Cell &Memory::cellAt(const Access &access, uint64_t address) {
  return access.sharedHistory ? access.sharedHistory[(address - sharedBase) / Cell::size]
                              : globalHistory.at(address);
}

const Memory::Buffer *Memory::findBuffer(Span span, bool isWrite) {
  for (size_t tried = 0; tried < buffers.size(); ++tried, ++lastBuffer) {
    if (lastBuffer >= buffers.size())
      lastBuffer = 0;
    const Buffer &buffer = buffers[lastBuffer];
    if (span.address >= buffer.begin && span.address < buffer.end &&
        span.bytes <= buffer.end - span.address && (buffer.writable || !isWrite))
      return &buffer;
  }
  return nullptr;
}

std::string Memory::describe(Space space, uint64_t address) const {
  if (space == Space::Shared)
    return formatv("byte {0} of shared memory ({1} bytes)", int64_t(address - sharedBase),
                   shared.front().bytes.size());
  auto distance = [&](const Buffer &buffer) {
    return address < buffer.begin ? buffer.begin - address
                                  : address - std::min(address, buffer.end - 1);
  };
  auto nearest = llvm::min_element(
      buffers, [&](const Buffer &a, const Buffer &b) { return distance(a) < distance(b); });
  if (nearest == buffers.end() || distance(*nearest) > UINT32_MAX)
    return formatv("address {0:x}", address);
  return formatv("byte {0} of '{1}' ({2} bytes)", int64_t(address - nearest->begin), nearest->name,
                 nearest->end - nearest->begin);
}

Memory::Access Memory::locate(const Thread &thread, Span span, Stamp stamp, bool isWrite) {
  auto fail = [&](const char *fault) __attribute__((noinline)) {
    thread.fail(formatv("{0}: {1} of {2} bytes at {3}", fault, isWrite ? "write" : "read",
                        span.bytes, describe(span.space, span.address)));
  };
  if ((span.address & (span.alignment - 1)) != 0)
    fail("misaligned address");
  if (span.space == Space::Shared) {
    uint64_t offset = span.address - sharedBase;
    SharedArray &array = shared[(span.owner ? *span.owner : thread.block).rank];
    if (offset >= array.bytes.size() || span.bytes > array.bytes.size() - offset)
      fail("out of range");
    // Asynchronous units have their own ways to the banks, and signals are not data.
    if (meter && thread.block.agent(stamp.agent).kind != AgentInfo::Asynchronous &&
        !llvm::StringRef(thread.site->name).contains("mbarrier"))
      meter->recordShared(thread, span, isWrite);
    return {thread, span, stamp, isWrite, &array.bytes[offset], true, array.history.data()};
  }

  const Buffer *buffer = findBuffer(span, isWrite);
  if (!buffer)
    fail(findBuffer(span, false) ? "read-only tensor" : "out of range");
  if (!thread.knowledge.knows(thread.block.earlierKernels()) && !(buffer && buffer->isSettled))
    fail("missing wait for the earlier kernels, which this launch may overlap");
  if (meter && buffer && buffer->isTensor)
    meter->recordGlobal(thread, span, isWrite, buffer->name);
  char *host = reinterpret_cast<char *>(span.address);
  return {thread, span, stamp, isWrite, host, buffer && buffer->mayChange};
}

const char *Memory::peek(const Thread &thread, Span span) {
  bool isAligned = (span.address & (span.alignment - 1)) == 0;
  if (!isAligned || !findBuffer(span, false))
    thread.fail(formatv("{0}: read of {1} bytes at {2}",
                        isAligned ? "out of range" : "misaligned address", span.bytes,
                        describe(span.space, span.address)));
  return reinterpret_cast<const char *>(span.address);
}

void Memory::failRace(const Access &access, uint64_t cell, uint16_t bytes, const Record &earlier,
                      bool earlierIsWrite) const {
  const AgentInfo &agent = access.thread.block.agent(earlier.agent);
  const char *first = earlierIsWrite ? "write" : "read";
  const char *second = access.isWrite ? "write" : "read";
  access.thread.fail(
      formatv(
          "{0}-after-{1} race on {2} memory: {3} orders this {0} of {4} after the {1} by "
          "{5} {6}{7}",
          second, first, nameOf(access.span.space),
          agent.kind == AgentInfo::Ordinary ? "no barrier" : "no wait",
          describe(access.span.space, cell + llvm::countr_zero(bytes)), agent.name, agent.number,
          agent.block == access.thread.block.index ? ""
                                                   : " of block " + std::to_string(agent.block)),
      earlier.site);
}

const char *Memory::read(const Thread &thread, Span span, Stamp stamp) {
  Access access = locate(thread, span, stamp, false);
  if (!access.canRace)
    return access.host;
  const Block &block = thread.block;
  bool isShared = span.space == Space::Shared;
  bool needsFence = block.agent(stamp.agent).kind == AgentInfo::Asynchronous;
  Fenced fence = isShared ? Fenced::SharedMemory : Fenced::GlobalMemory;

  for (uint64_t at = firstCell(span); at < span.address + span.bytes; at += Cell::size) {
    Cell &cell = cellAt(access, at);
    uint16_t bytes = bytesInCell(span, at);
    uint16_t unwritten = bytes;
    for (const Record &write : cell.writes) {
      uint16_t common = write.bytes & bytes;
      if (!common)
        continue;
      unwritten &= ~common;
      if (!thread.knowledge.knows(write.stamp()))
        failRace(access, at, common, write, true);
      const AgentInfo &writer = block.agent(write.agent);
      if (needsFence && writer.kind != AgentInfo::Asynchronous &&
          !block.knowsFenced(thread, write.stamp(), fence))
        thread.fail(formatv("missing proxy fence: {0} is read asynchronously, but no fence follows "
                            "the write by {1} {2} before it signals",
                            describe(span.space, at + llvm::countr_zero(common)), writer.name,
                            writer.number),
                    write.site);
    }
    if (isShared && unwritten)
      thread.fail("uninitialised memory: read of " +
                  describe(span.space, at + llvm::countr_zero(unwritten)));
    cell.addRead({stamp.agent, bytes, stamp.tick, thread.site});
  }
  return access.host;
}

/// The bytes among `bytes` of the cell at `cell` that a store of `data` to `span` would change.
static uint16_t changedBytes(Span span, uint64_t cell, uint16_t bytes, const char *old,
                             const char *data) {
  for (unsigned byte = 0; byte < Cell::size; ++byte) {
    uint64_t offset = cell + byte - span.address;
    if ((bytes >> byte & 1) && old[offset] == data[offset])
      bytes &= ~(1U << byte);
  }
  return bytes;
}

/// `data` is null for an atomic update.
void Memory::recordWrite(const Access &access, const char *data) {
  const Thread &thread = access.thread;
  Span span = access.span;
  auto isOrdinary = [&](Agent agent) {
    return thread.block.agent(agent).kind == AgentInfo::Ordinary;
  };
  auto isEmpty = [](const Record &record) { return record.bytes == 0; };
  bool isShared = span.space == Space::Shared;
  bool mayOvertake = thread.block.agent(access.stamp.agent).kind == AgentInfo::Asynchronous;
  auto requireFence = [&](const Record &earlier, const char *kind, uint64_t address) {
    const AgentInfo &agent = thread.block.agent(earlier.agent);
    if (agent.kind == AgentInfo::Ordinary &&
        !thread.block.knowsFenced(thread, earlier.stamp(),
                                  isShared ? Fenced::SharedMemory : Fenced::GlobalMemory))
      thread.fail(formatv("missing proxy fence: {0} is overwritten asynchronously, but no fence "
                          "follows the {1} by {2} {3} before it signals",
                          describe(span.space, address), kind, agent.name, agent.number),
                  earlier.site);
  };

  for (uint64_t at = firstCell(span); at < span.address + span.bytes; at += Cell::size) {
    Cell &cell = cellAt(access, at);
    uint16_t bytes = bytesInCell(span, at);
    for (Record &write : cell.writes) {
      uint16_t common = write.bytes & bytes;
      if (!common)
        continue;
      if (thread.knowledge.knows(write.stamp())) {
        if (mayOvertake && !isShared)
          requireFence(write, "write", at + llvm::countr_zero(common));
        write.bytes &= ~bytes;
        continue;
      }
      if (!data && write.site->isAtomic)
        continue;
      // Threads that hold copies of one element may all store it.
      if (data && !write.site->isAtomic && isOrdinary(write.agent) &&
          isOrdinary(access.stamp.agent))
        common = changedBytes(span, at, common, access.host, data);
      if (common)
        failRace(access, at, common, write, true);
    }
    for (Record &read : cell.reads) {
      if ((read.bytes & bytes) && !thread.knowledge.knows(read.stamp()))
        failRace(access, at, read.bytes & bytes, read, false);
      if ((read.bytes & bytes) && mayOvertake && isShared)
        requireFence(read, "read", at + llvm::countr_zero(uint16_t(read.bytes & bytes)));
      read.bytes &= ~bytes;
    }
    llvm::erase_if(cell.writes, isEmpty);
    llvm::erase_if(cell.reads, isEmpty);
    cell.writes.push_back({access.stamp.agent, bytes, access.stamp.tick, thread.site});
  }
}

void Memory::write(const Thread &thread, Span span, const void *data, Stamp stamp) {
  Access access = locate(thread, span, stamp, true);
  recordWrite(access, static_cast<const char *>(data));
  std::memcpy(access.host, data, span.bytes);
}

char *Memory::update(const Thread &thread, Span span) {
  Access access = locate(thread, span, thread.knowledge.now(), true);
  recordWrite(access, nullptr);
  return access.host;
}

} // namespace tile::sim
