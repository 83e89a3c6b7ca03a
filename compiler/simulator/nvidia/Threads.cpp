//===- Threads.cpp - Thread numbers, barriers, shuffles and fences --------===//

#include "compiler/simulator/nvidia/Models.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace tile::sim::nvidia {

static size_t bindSpecialRegister(Match match, Site &site) {
  using Reader = uint64_t (*)(const Thread &);
  Reader read =
      llvm::StringSwitch<Reader>(match[1])
          .Case("tid.x", [](const Thread &thread) -> uint64_t { return thread.index; })
          .Case("ntid.x",
                [](const Thread &thread) -> uint64_t { return thread.block.launch.threads; })
          .Case("ctaid.x", [](const Thread &thread) { return thread.block.index; })
          .Case("nctaid.x", [](const Thread &thread) { return thread.block.launch.blocks; })
          .Default([](const Thread &thread) -> uint64_t { return thread.index % warpSize; });
  site.model = [read](Thread &thread) { thread.set(0, read(thread)); };
  return 1;
}

static size_t bindBarrier(Match match, Site &site) {
  bool waits = match[3] == "sync";
  bool isAligned = match[1] == "bar" || !match[4].empty();
  bool hasCount = !waits || site.operands.size() > 1;
  site.model = [=](Thread &thread) {
    if (isAligned)
      thread.block.meet(thread, warpSize);
    thread.block.arrive(thread, thread.getWord(0),
                        hasCount ? std::optional(thread.getWord(1)) : std::nullopt, waits);
  };
  return hasCount ? 2 : 1;
}

/// Meets the lanes that the instruction's last operand names.
static void meetLanes(Thread &thread, llvm::function_ref<void(Threads)> action) {
  uint32_t mask = thread.getWord(thread.site->operands.size() - 1);
  if (mask != UINT32_MAX)
    thread.fail(llvm::formatv("only whole warps are modelled, not the lanes {0:x}", mask));
  thread.block.meet(thread, warpSize, action);
}

static size_t bindWarpBarrier(Match, Site &site) {
  site.model = [](Thread &thread) { meetLanes(thread, Block::synchronise); };
  return 1;
}

static size_t bindElect(Match, Site &site) {
  site.model = [](Thread &thread) {
    meetLanes(thread, nullptr);
    thread.set(0, 0);
    thread.set(1, thread.index % warpSize == 0);
  };
  return 3;
}

enum class Shuffle : uint8_t { Up, Down, Butterfly, Index };

/// `control` holds the last lane of a segment, and above it the bits that number the segments.
static int sourceLane(Shuffle mode, int lane, int distance, int control) {
  int segment = control >> 8 & 31;
  int first = lane & segment;
  int limit = first | (control & 31 & ~segment);
  if (mode == Shuffle::Up)
    return lane - distance >= limit ? lane - distance : lane;
  int source = first | (distance & ~segment);
  if (mode != Shuffle::Index)
    source = mode == Shuffle::Down ? lane + distance : lane ^ distance;
  return source <= limit ? source : lane;
}

static size_t bindShuffle(Match match, Site &site) {
  Shuffle mode = llvm::StringSwitch<Shuffle>(match[1])
                     .Case("up", Shuffle::Up)
                     .Case("down", Shuffle::Down)
                     .Case("bfly", Shuffle::Butterfly)
                     .Default(Shuffle::Index);
  site.model = [mode](Thread &thread) {
    meetLanes(thread, [mode](Threads warp) {
      std::array<uint32_t, warpSize> values;
      for (auto [value, member] : llvm::zip(values, warp))
        value = member.getWord(1);
      for (auto [lane, member] : llvm::enumerate(warp))
        member.set(0, values[sourceLane(mode, int(lane), int(member.getWord(2) & 31),
                                        int(member.getWord(3)))]);
    });
  };
  return 5;
}

static size_t bindProxyFence(Match match, Site &site) {
  bool coversShared = match[1] != ".global";
  bool coversGlobal = !match[1].starts_with(".shared");
  site.model = [=](Thread &thread) {
    if (coversShared)
      thread.block.fence(thread, Fenced::SharedMemory);
    if (coversGlobal)
      thread.block.fence(thread, Fenced::GlobalMemory);
  };
  return 0;
}

static size_t bindGridDependency(Match match, Site &site) {
  site.impliesOverlap = true;
  if (match[1] == "wait")
    site.model = [](Thread &thread) { thread.knowledge.learn(thread.block.earlierKernels()); };
  return 0;
}

static size_t bindRegisterLimit(Match, Site &site) {
  site.model = [](Thread &thread) {
    uint32_t count = thread.getWord(0);
    if (count < 24 || count > 256 || count % 8 != 0)
      thread.fail(llvm::formatv("{0} registers is not a multiple of 8 from 24 to 256", count));
    thread.block.meet(thread, warpgroupSize);
  };
  return 1;
}

static size_t bindHint(Match, Site &site) { return site.operands.size(); }

llvm::ArrayRef<ModelEntry> threadModels() {
  static constexpr ModelEntry entries[] = {
      {"mov.%(n?tid.x|n?ctaid.x|laneid)", bindSpecialRegister},
      {"(bar|barrier)(.cta)?.(sync|arrive)(.aligned)?", bindBarrier},
      {"bar.warp.sync", bindWarpBarrier},
      {"elect.sync", bindElect},
      {"shfl.sync.(up|down|bfly|idx).b32", bindShuffle},
      {"fence.proxy.async(.global|.shared::cta|.shared::cluster)?", bindProxyFence},
      {"griddepcontrol.(wait|launch_dependents)", bindGridDependency},
      {"setmaxnreg.(inc|dec).sync.aligned.u32", bindRegisterLimit},
      {"pmevent.mask", bindHint},
  };
  return entries;
}

} // namespace tile::sim::nvidia
