//===- Accesses.cpp - Buffers, loads into LDS and transposed reads --------===//
//
// Where descriptions of the hardware differ, an access that would tell them apart is a fault.
//
//===----------------------------------------------------------------------===//

#include "compiler/simulator/Memory.h"
#include "compiler/simulator/amd/Models.h"

#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tile::sim::amd {

using Chunk = std::array<char, 16>;

static size_t bindMakeBuffer(Match, Site &site) {
  site.model = [](Thread &thread) {
    uint32_t flags = thread.getWord(4);
    bool isBound = (flags >> 15 & 0xF) != 0;
    bool addsLane = flags >> 23 & 1;
    if (thread.getWord(2) != 0 || !isBound || addsLane || flags >> 30 != 0)
      thread.fail(formatv("a stride of {0} and flags {1:x} do not describe a raw buffer",
                          thread.getWord(2), flags));
    if (thread.get(3) > UINT32_MAX)
      thread.fail(formatv("a descriptor cannot hold the size {0}", thread.get(3)));
    State &state = State::of(thread);
    Buffer buffer{thread.get(1) & llvm::maskTrailingOnes<uint64_t>(48), thread.getWord(3)};
    auto [entry, isNew] = state.bufferHandles.try_emplace(buffer, state.buffers.size() + 1);
    if (isNew)
      state.buffers.push_back(buffer);
    thread.set(0, entry->second);
  };
  return 5;
}

/// The leading part of an access that passes the range check, which is word by word. The operand
/// `voffset` has the scalar offset after it.
static Span partInRange(const Thread &thread, size_t descriptor, size_t voffset, uint64_t bytes) {
  const State &state = State::of(thread);
  if (thread.get(descriptor) - 1 >= state.buffers.size())
    thread.fail("the buffer descriptor does not come from make.buffer.rsrc");
  if (bytes > sizeof(Chunk))
    thread.fail(formatv("cannot simulate a buffer access of {0} bytes", bytes));
  Buffer buffer = state.buffers[thread.get(descriptor) - 1];
  uint64_t offset = thread.getWord(voffset);
  uint64_t scalarOffset = thread.getWord(voffset + 1);
  uint64_t unit = std::min<uint64_t>(bytes, 4);
  auto passing = [&](uint64_t start) {
    return start >= buffer.bytes ? 0 : std::min(bytes, (buffer.bytes - start) / unit * unit);
  };
  if (passing(offset) != passing(offset + scalarOffset))
    thread.fail("unspecified result: this access is in range only if its scalar offset is left out "
                "of the check");
  if (offset + bytes - unit > UINT32_MAX && buffer.bytes != 0)
    thread.fail("unspecified result: the offset wraps around within this access");
  return {Space::Global, buffer.base + scalarOffset + offset, passing(offset), unit};
}

static Chunk readOrZero(const Thread &thread, Span span, Stamp stamp) {
  Chunk data = {};
  if (span.bytes != 0)
    std::memcpy(data.data(), thread.block.memory.read(thread, span, stamp), span.bytes);
  return data;
}

static size_t bindBufferLoad(Match, Site &site) {
  site.model = [bytes = site.operands[0].bytes](Thread &thread) {
    Chunk data = readOrZero(thread, partInRange(thread, 1, 2, bytes), thread.knowledge.now());
    std::memcpy(thread.bytes(0), data.data(), bytes);
  };
  return 5;
}

static size_t bindBufferStore(Match, Site &site) {
  site.model = [bytes = site.operands[0].bytes](Thread &thread) {
    const Operand &scalarOffset = thread.site->operands[3];
    if (bytes > sizeof(uint64_t) && (scalarOffset.mask != 0 || scalarOffset.constant != 0))
      thread.fail("hardware hazard: the back end does not protect the data of a wide store that "
                  "has a scalar offset");
    Span span = partInRange(thread, 1, 2, bytes);
    uint64_t bits = thread.get(0);
    const void *data = bytes > sizeof bits ? static_cast<void *>(thread.bytes(0)) : &bits;
    if (span.bytes != 0)
      thread.block.memory.write(thread, span, data, thread.knowledge.now());
  };
  return 5;
}

/// Lanes write side by side from one LDS address, whatever they read.
static void loadIntoLds(Thread &lane, uint32_t base, bool isBuffer) {
  uint32_t bytes = lane.getWord(2);
  bool isWide = bytes == 12 || bytes == 16;
  if (isWide && State::of(lane).chip == Chip::Gfx942)
    lane.fail(formatv("gfx942 lacks loads of {0} bytes into LDS", bytes));
  if (!isWide && bytes != 4)
    lane.fail(formatv("cannot simulate a load of {0} bytes into LDS", bytes));
  if (lane.getWord(1) != base)
    lane.fail("the LDS address of a load into LDS must be the same in every lane");
  auto immediate = int32_t(lane.getWord(isBuffer ? 5 : 3));
  if (isBuffer && immediate != 0)
    lane.fail("unspecified result: the immediate offset may or may not move the LDS address");

  Stamp &stamp = State::own(lane).lastLdsLoad;
  if (stamp.agent == noAgent)
    stamp.agent = lane.block.addAgent(AgentInfo::Deferred, "a load into LDS of thread", lane.index);
  ++stamp.tick;
  Span source = isBuffer ? partInRange(lane, 0, 3, bytes)
                         : Span{Space::Global, lane.get(0) + immediate, bytes, 4};
  uint32_t pitch = isWide ? 16 : 4;
  uint32_t address = base + immediate + lane.index % waveSize * pitch;
  lane.block.memory.write(lane, {Space::Shared, address, bytes, pitch},
                          readOrZero(lane, source, stamp).data(), stamp);
}

static size_t bindLoadIntoLds(Match match, Site &site) {
  bool isBuffer = match[0].starts_with("raw");
  site.model = [isBuffer](Thread &thread) {
    thread.block.meet(thread, waveSize, [isBuffer](Threads wave) {
      for (Thread &lane : wave)
        loadIntoLds(lane, wave[0].getWord(1), isBuffer);
    });
  };
  return isBuffer ? 7 : 5;
}

/// What 16 lanes read is a row-major matrix of 16 columns, of which each receives one.
static void readTransposed(Threads group, unsigned width, unsigned bytes) {
  std::array<char, 16 * 12 + sizeof(uint32_t)> matrix = {};
  for (auto [index, lane] : llvm::enumerate(group)) {
    Span span{Space::Shared, lane.getWord(1), bytes, llvm::PowerOf2Ceil(bytes)};
    std::memcpy(&matrix[index * bytes], lane.block.memory.read(lane, span, lane.knowledge.now()),
                bytes);
  }
  for (auto [column, lane] : llvm::enumerate(group)) {
    __uint128_t result = 0;
    for (size_t row = 0; row < 8 * bytes / width; ++row) {
      size_t bit = (row * group.size() + column) * width;
      uint32_t word = 0;
      std::memcpy(&word, &matrix[bit / 8], sizeof word);
      result |= __uint128_t(word >> bit % 8 & ((1U << width) - 1)) << row * width;
    }
    std::memcpy(lane.bytes(0), &result, bytes);
  }
}

static size_t bindTransposedRead(Match match, Site &site) {
  site.model = [width = numberIn(match[1]), bytes = numberIn(match[2]) / 8](Thread &thread) {
    thread.block.meet(thread, waveSize, [&](Threads wave) {
      for (unsigned first = 0; first < waveSize; first += 16)
        readTransposed(wave.slice(first, 16), width, bytes);
    });
  };
  return 2;
}

llvm::ArrayRef<ModelEntry> accessModels() {
  static constexpr ModelEntry entries[] = {
      {"make.buffer.rsrc", bindMakeBuffer},
      {"raw.ptr.buffer.load", bindBufferLoad},
      {"raw.ptr.buffer.store", bindBufferStore},
      {"(raw.ptr.buffer.load|global.load|load.to).lds", bindLoadIntoLds},
      {"ds.read.tr(4|6|8|16).b(64|96)", bindTransposedRead},
  };
  return entries;
}

} // namespace tile::sim::amd
