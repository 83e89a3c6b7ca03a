//===- TensorCopies.cpp - Tensor maps, and the TMA copies that use them ---===//

#include "compiler/simulator/Memory.h"
#include "compiler/simulator/nvidia/Models.h"
#include "compiler/simulator/nvidia/Nvidia.h"
#include "compiler/simulator/nvidia/State.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

using llvm::formatv;

namespace tile::sim::nvidia {
namespace {

constexpr unsigned maxRank = 5;
constexpr uint32_t chunkBytes = 16;
constexpr size_t mapBytes = 128;

/// The driver's encoding is private, so this is the simulator's own.
struct TensorMap {
  static constexpr uint64_t expectedSignature = 0x7061'6D72'6F73'6E65;

  uint64_t signature;
  uint64_t address;
  std::array<int64_t, maxRank> sizes;
  std::array<int64_t, maxRank> strides; ///< In bytes, so the first is the size of an element.
  std::array<uint16_t, maxRank> box;
  uint16_t rank;
  uint16_t swizzleWidth; ///< 16 if there is no swizzle.

  uint32_t rowBytes() const { return box[0] * strides[0]; }
  uint32_t rowCount() const {
    uint32_t count = 1;
    for (unsigned axis = 1; axis < rank; ++axis)
      count *= box[axis];
    return count;
  }
};
static_assert(sizeof(TensorMap) <= mapBytes);

/// One run of a box along the innermost axis.
struct Row {
  uint32_t sharedAddress; ///< Before swizzling.
  uint32_t skippedBytes;  ///< Those that lie before the tensor's start.
  Span global;            ///< The part within the tensor, which may be empty.
};

/// The largest row: 256 elements of 8 bytes.
using RowData = std::array<char, 2048>;

/// The copy that a thread is issuing.
class BoxCopy {
public:
  /// The coordinates follow the operand `mapOperand`.
  BoxCopy(Thread &thread, unsigned rank, size_t mapOperand, uint32_t sharedAddress);

  Row row(uint32_t index) const;
  Span chunk(const Row &row, uint32_t offset, uint64_t bytes) const {
    return {Space::Shared, swizzled(row.sharedAddress + offset, map.swizzleWidth), bytes};
  }

  TensorMap map = {};
  std::array<int64_t, maxRank> start = {};

private:
  uint32_t sharedAddress;
};

} // namespace

llvm::Error encodeTensorMap(void *map, const TiledTensorMapArguments &arguments) {
  auto invalid = [](const llvm::Twine &rule) {
    return llvm::createStringError("error: invalid tensor map: " + rule);
  };
  // By CUtensorMapDataType, up to the packed types.
  static constexpr std::array<uint8_t, 13> elementBytes = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  if (arguments.dataType >= elementBytes.size() || arguments.interleave != 0 ||
      arguments.swizzle > 3 || arguments.oobFill != 0)
    return invalid("packed types, interleaving, wide swizzle atoms and NaN fill are not modelled");
  if (arguments.l2Promotion > 3)
    return invalid("there is no such L2 promotion");
  if (reinterpret_cast<uintptr_t>(map) % 64 != 0)
    return invalid("the map must lie on a multiple of 64 bytes");
  if (arguments.rank < 1 || arguments.rank > maxRank)
    return invalid(formatv("the rank must be from 1 to 5, not {0}", arguments.rank));

  TensorMap encoded = {};
  encoded.signature = TensorMap::expectedSignature;
  encoded.address = reinterpret_cast<uintptr_t>(arguments.globalAddress);
  encoded.rank = arguments.rank;
  encoded.swizzleWidth = chunkBytes << arguments.swizzle;
  if (encoded.address == 0 || encoded.address % 16 != 0)
    return invalid("the tensor's address must be a multiple of 16, and not null");
  for (unsigned axis = 0; axis < arguments.rank; ++axis) {
    uint64_t size = arguments.globalDim[axis];
    uint32_t box = arguments.boxDim[axis];
    uint64_t stride = axis ? arguments.globalStrides[axis - 1] : elementBytes[arguments.dataType];
    if (size < 1 || size > uint64_t(1) << 32)
      return invalid(formatv("a size must be from 1 to 2^32, not {0}", size));
    if (axis > 0 && (stride % 16 != 0 || stride >= uint64_t(1) << 40))
      return invalid(formatv("a stride must be a multiple of 16 below 2^40, not {0}", stride));
    if (box < 1 || box > 256)
      return invalid(formatv("a box size must be from 1 to 256, not {0}", box));
    if (arguments.elementStrides[axis] != 1)
      return invalid("element strides other than 1 are not modelled");
    encoded.sizes[axis] = int64_t(size);
    encoded.strides[axis] = int64_t(stride);
    encoded.box[axis] = box;
  }
  if (encoded.rowBytes() % chunkBytes != 0)
    return invalid(
        formatv("a box's rows must be a multiple of 16 bytes, not {0}", encoded.rowBytes()));
  if (arguments.swizzle != 0 && encoded.rowBytes() != encoded.swizzleWidth)
    return invalid(formatv("rows of {0} bytes must fill a swizzle of {1} exactly",
                           encoded.rowBytes(), encoded.swizzleWidth));
  std::memset(map, 0, mapBytes);
  std::memcpy(map, &encoded, sizeof encoded);
  return llvm::Error::success();
}

static const void *findMap(Thread &thread, uint64_t address) {
  for (const void *parameter : thread.block.launch.parameters)
    if (reinterpret_cast<uintptr_t>(parameter) == address)
      return parameter;
  return thread.block.memory.read(thread, {Space::Global, address, mapBytes, 64},
                                  thread.knowledge.now());
}

BoxCopy::BoxCopy(Thread &thread, unsigned rank, size_t mapOperand, uint32_t sharedAddress)
    : sharedAddress(sharedAddress) {
  std::memcpy(&map, findMap(thread, thread.get(mapOperand)), sizeof map);
  if (map.signature != TensorMap::expectedSignature)
    thread.fail("the operand is not an encoded tensor map");
  if (map.rank != rank)
    thread.fail(formatv("a copy of rank {0} uses a tensor map of rank {1}", rank, map.rank));
  for (unsigned axis = 0; axis < rank; ++axis)
    start[axis] = int32_t(thread.getWord(mapOperand + 1 + axis));
  if (start[0] * map.strides[0] % chunkBytes != 0)
    thread.fail(formatv("misaligned address: the box starts at byte {0} of a row, not at a "
                        "multiple of 16",
                        start[0] * map.strides[0]));
  if (sharedAddress % 128 != 0)
    thread.fail(formatv("misaligned address: the box lies at shared byte {0}, not at a multiple "
                        "of 128",
                        int64_t(sharedAddress - Memory::sharedBase)));
}

Row BoxCopy::row(uint32_t index) const {
  Row row{sharedAddress + index * map.rowBytes(), 0, {Space::Global, 0, 0}};
  int64_t first = std::max<int64_t>(start[0], 0);
  int64_t end = std::min(start[0] + map.box[0], map.sizes[0]);
  if (first >= end)
    return row;
  uint64_t address = map.address + first * map.strides[0];
  for (unsigned axis = 1; axis < map.rank; index /= map.box[axis++]) {
    int64_t coordinate = start[axis] + index % map.box[axis];
    if (coordinate < 0 || coordinate >= map.sizes[axis])
      return row;
    address += uint64_t(coordinate) * map.strides[axis];
  }
  row.skippedBytes = (first - start[0]) * map.strides[0];
  row.global = {Space::Global, address, uint64_t((end - first) * map.strides[0])};
  return row;
}

/// Into the block that has `signal`. A multicast `countsTraffic` for only one of its blocks.
static void loadBox(Thread &thread, unsigned rank, SharedPlace signal, bool countsTraffic) {
  BoxCopy copy(thread, rank, 1, thread.getWord(0));
  Mbarrier &barrier = mbarrierForCopy(thread, signal);
  Memory &memory = thread.block.memory;
  llvm::SaveAndRestore meter(memory.meter, countsTraffic ? memory.meter : nullptr);
  Stamp stamp = barrier.phaseEnd();
  uint32_t rowBytes = copy.map.rowBytes();
  uint32_t rowCount = copy.map.rowCount();
  for (uint32_t index = 0; index < rowCount; ++index) {
    Row row = copy.row(index);
    RowData data;
    std::memset(data.data(), 0, rowBytes);
    if (row.global.bytes != 0)
      std::memcpy(&data[row.skippedBytes], memory.read(thread, row.global, stamp),
                  row.global.bytes);
    for (uint32_t offset = 0; offset < rowBytes; offset += chunkBytes) {
      Span chunk = copy.chunk(row, offset, chunkBytes);
      chunk.owner = &signal.block;
      memory.write(thread, chunk, &data[offset], stamp);
    }
  }
  completeBytes(thread, barrier, rowCount * rowBytes);
}

static void storeBox(Thread &thread, unsigned rank) {
  BoxCopy copy(thread, rank, 0, thread.getWord(1 + rank));
  if (*llvm::min_element(copy.start) < 0)
    thread.fail("out of range: a TMA store cannot start at a negative coordinate");
  ThreadState &state = State::own(thread);
  if (state.bulkReadAgent == noAgent)
    for (Agent *agent : {&state.bulkReadAgent, &state.bulkWriteAgent})
      *agent =
          thread.block.addAgent(AgentInfo::Asynchronous, "a TMA store of thread", thread.index);
  Stamp read{state.bulkReadAgent, state.bulkStores.open()};
  Stamp written{state.bulkWriteAgent, state.bulkStores.open()};
  state.lastBulkStore = {read, thread.site, &thread};

  Memory &memory = thread.block.memory;
  for (uint32_t index = 0, count = copy.map.rowCount(); index < count; ++index) {
    Row row = copy.row(index);
    RowData data;
    for (uint32_t offset = 0; offset < row.global.bytes; offset += chunkBytes) {
      uint64_t bytes = std::min<uint64_t>(chunkBytes, row.global.bytes - offset);
      std::memcpy(&data[offset], memory.read(thread, copy.chunk(row, offset, bytes), read), bytes);
    }
    if (row.global.bytes != 0)
      memory.write(thread, row.global, data.data(), written);
  }
}

static size_t bindLoad(Match match, Site &site) {
  unsigned rank = numberIn(match[1]);
  site.model = [rank](Thread &thread) {
    loadBox(thread, rank, {thread.block, thread.getWord(2 + rank)}, true);
  };
  return rank + 3;
}

static size_t bindMulticast(Match match, Site &site) {
  unsigned rank = numberIn(match[1]);
  site.model = [rank](Thread &thread) {
    for (auto [index, signal] : llvm::enumerate(
             placesInCluster(thread, thread.getWord(2 + rank), thread.getWord(3 + rank))))
      loadBox(thread, rank, signal, index == 0);
  };
  return rank + 4;
}

static size_t bindStore(Match match, Site &site) {
  unsigned rank = numberIn(match[1]);
  site.model = [rank](Thread &thread) { storeBox(thread, rank); };
  return rank + 2;
}

static size_t bindCommit(Match, Site &site) {
  site.model = [](Thread &thread) { ++State::own(thread).bulkStores.committed; };
  return 0;
}

static size_t bindWait(Match match, Site &site) {
  site.model = [onlyReads = !match[1].empty()](Thread &thread) {
    const ThreadState &state = State::own(thread);
    if (state.bulkReadAgent == noAgent)
      return;
    uint32_t finished = state.bulkStores.finishedLeaving(thread.getWord(0));
    thread.knowledge.learn({state.bulkReadAgent, finished});
    if (!onlyReads)
      thread.knowledge.learn({state.bulkWriteAgent, finished});
  };
  return 1;
}

llvm::ArrayRef<ModelEntry> tensorCopyModels() {
  static constexpr ModelEntry entries[] = {
      {"cp.async.bulk.tensor.([1-5])d.shared::(cluster|cta).global(.tile)?"
       ".mbarrier::complete_tx::bytes",
       bindLoad},
      {"cp.async.bulk.tensor.([1-5])d.shared::cluster.global(.tile)?"
       ".mbarrier::complete_tx::bytes.multicast::cluster",
       bindMulticast},
      {"cp.async.bulk.tensor.([1-5])d.global.shared::cta(.tile)?.bulk_group", bindStore},
      {"cp.async.bulk.commit_group", bindCommit},
      {"cp.async.bulk.wait_group(.read)?", bindWait},
  };
  return entries;
}

} // namespace tile::sim::nvidia
