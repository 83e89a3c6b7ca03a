//===- Accesses.cpp - Loads, stores and cp.async --------------------------===//

#include "compiler/simulator/Memory.h"
#include "compiler/simulator/nvidia/Models.h"
#include "compiler/simulator/nvidia/State.h"

#include "llvm/Support/FormatVariadic.h"

namespace tile::sim::nvidia {
namespace {

struct VectorAccess {
  Space space;
  size_t count;
  size_t elementBytes;
  bool isSigned;

  explicit VectorAccess(Match match)
      : space(match[1] == "global" ? Space::Global : Space::Shared), count(numberIn(match[3], 1)),
        elementBytes(numberIn(match[5]) / 8), isSigned(match[4] == "s") {}

  Span at(const Thread &thread, size_t operand) const {
    uint64_t address = space == Space::Shared ? thread.getWord(operand) : thread.get(operand);
    return {space, address, count * elementBytes, count * elementBytes};
  }
};

} // namespace

static size_t bindLoad(Match match, Site &site) {
  VectorAccess access(match);
  site.model = [access](Thread &thread) {
    const char *data =
        thread.block.memory.read(thread, access.at(thread, access.count), thread.knowledge.now());
    for (size_t element = 0; element < access.count; ++element) {
      uint64_t bits = 0;
      std::memcpy(&bits, data + element * access.elementBytes, access.elementBytes);
      thread.set(element,
                 access.isSigned ? llvm::SignExtend64(bits, 8 * access.elementBytes) : bits);
    }
  };
  return access.count + 1;
}

static size_t bindStore(Match match, Site &site) {
  VectorAccess access(match);
  site.model = [access](Thread &thread) {
    std::array<char, 4 * sizeof(uint64_t)> data;
    for (size_t element = 0; element < access.count; ++element) {
      // The next element overwrites the excess.
      uint64_t bits = thread.get(1 + element);
      std::memcpy(&data[element * access.elementBytes], &bits, sizeof bits);
    }
    thread.block.memory.write(thread, access.at(thread, 0), data.data(), thread.knowledge.now());
  };
  return access.count + 1;
}

static size_t bindCopy(Match match, Site &site) {
  uint32_t smallest = match[1] == "cg" ? 16 : 4;
  size_t sourceSizeOperand = site.operands.size() > 3 ? 3 : 2;
  site.model = [=](Thread &thread) {
    uint32_t bytes = thread.getWord(2);
    uint32_t sourceBytes = thread.getWord(sourceSizeOperand);
    if (!llvm::isPowerOf2_32(bytes) || bytes < smallest || bytes > 16 || sourceBytes > bytes)
      thread.fail(
          llvm::formatv("this instruction cannot copy {0} bytes into {1}", sourceBytes, bytes));
    ThreadState &state = State::own(thread);
    if (state.copyAgent == noAgent)
      state.copyAgent =
          thread.block.addAgent(AgentInfo::Deferred, "a cp.async of thread", thread.index);
    Stamp stamp{state.copyAgent, state.copies.open()};
    Memory &memory = thread.block.memory;
    std::array<char, 16> data = {};
    if (sourceBytes != 0)
      std::memcpy(data.data(),
                  memory.read(thread, {Space::Global, thread.get(1), sourceBytes, bytes}, stamp),
                  sourceBytes);
    memory.write(thread, {Space::Shared, thread.getWord(0), bytes, bytes}, data.data(), stamp);
  };
  return sourceSizeOperand + 1;
}

static size_t bindCommit(Match, Site &site) {
  site.model = [](Thread &thread) { ++State::own(thread).copies.committed; };
  return 0;
}

static size_t bindWait(Match, Site &site) {
  site.model = [](Thread &thread) {
    const ThreadState &state = State::own(thread);
    if (state.copyAgent != noAgent)
      thread.knowledge.learn({state.copyAgent, state.copies.finishedLeaving(thread.getWord(0))});
  };
  return 1;
}

static size_t bindPrefetch(Match, Site &site) { return site.operands.size(); }

static size_t bindBulkPrefetch(Match, Site &site) {
  site.model = [](Thread &thread) {
    uint32_t bytes = thread.getWord(1);
    if (bytes == 0 || bytes % 16 != 0)
      thread.fail(llvm::formatv("this instruction cannot fetch {0} bytes", bytes));
    thread.block.memory.peek(thread, {Space::Global, thread.get(0), bytes, 16});
  };
  return 2;
}

static size_t bindPolicy(Match, Site &site) {
  site.model = [](Thread &thread) { thread.set(0, 0); };
  return 1;
}

llvm::ArrayRef<ModelEntry> accessModels() {
  static constexpr ModelEntry entries[] = {
      {"ld.(global|shared|shared::cta)(.v([24]))?.([busf])(8|16|32|64)", bindLoad},
      {"st.(global|shared|shared::cta)(.v([24]))?.([busf])(8|16|32|64)", bindStore},
      {"cp.async.(ca|cg).shared(::cta)?.global", bindCopy},
      {"cp.async.commit_group", bindCommit},
      {"cp.async.wait_group", bindWait},
      {"createpolicy.fractional.b64", bindPolicy},
      {"prefetch(.[A-Za-z0-9.]+)?", bindPrefetch},
      {"cp.async.bulk.prefetch(.L2)?.global", bindBulkPrefetch},
      {"cp.async.bulk.prefetch.[A-Za-z0-9.]+", bindPrefetch},
  };
  return entries;
}

} // namespace tile::sim::nvidia
