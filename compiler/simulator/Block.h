//===- Block.h - The threads of one block, and how they meet --------------===//

#ifndef COMPILER_SIMULATOR_BLOCK_H
#define COMPILER_SIMULATOR_BLOCK_H

#include "compiler/simulator/Fibers.h"
#include "compiler/simulator/Ordering.h"
#include "compiler/simulator/Site.h"

#include "llvm/ADT/Twine.h"
#include "llvm/ADT/bit.h"

#include <array>
#include <cstring>
#include <optional>

namespace tile::sim {

class Cluster;
class Memory;

struct Thread {
  Block &block;
  unsigned index;
  Knowledge knowledge;
  const Site *site = nullptr; ///< Where the thread is, or last was.
  uint64_t *frame = nullptr;
  uint32_t finishedTicket = 0;
  /// How often it has arrived at the cluster's barrier, and waited there.
  unsigned clusterArrivals = 0, clusterWaits = 0;
  bool exited = false;

  uint64_t value(const Operand &operand) const {
    return (frame[operand.slot] & operand.mask) + operand.constant;
  }
  uint32_t word(const Operand &operand) const {
    // A load wider than the kernel's store would have to wait for it to reach the cache.
    uint32_t bits = 0;
    std::memcpy(&bits, frame + operand.slot, sizeof bits);
    return (bits & operand.mask) + operand.constant;
  }
  /// These number the operands of `site`.
  uint64_t get(size_t operand) const { return value(site->operands[operand]); }
  uint32_t getWord(size_t operand) const { return word(site->operands[operand]); }
  float getFloat(size_t operand) const { return llvm::bit_cast<float>(getWord(operand)); }
  void set(size_t operand, uint64_t bits) const { frame[site->operands[operand].slot] = bits; }
  void setFloat(size_t operand, float number) const {
    set(operand, llvm::bit_cast<uint32_t>(number));
  }
  /// The bytes of a result, or of an argument that is not an integer constant.
  char *bytes(size_t operand) const {
    return reinterpret_cast<char *>(frame + site->operands[operand].slot);
  }

  /// Stops the launch with a fault at `site`. `other` is a second instruction that takes part.
  [[noreturn]] void fail(const llvm::Twine &message, const Site *other = nullptr) const;
};

using Threads = llvm::MutableArrayRef<Thread>;

/// What a fence makes visible to the asynchronous units, which do not see ordinary stores at once.
enum class Fenced : uint8_t { SharedMemory, GlobalMemory, BarrierSetup };

struct AgentInfo {
  enum Kind : uint8_t {
    Ordinary,     ///< A thread, or a warp acting as one.
    Deferred,     ///< Finishes at a wait, and then counts as ordinary accesses.
    Asynchronous, ///< Finishes at a wait, and sees the other kinds' stores only through a fence.
  };
  Kind kind = Ordinary;
  const char *name = ""; ///< With `number` after it, describes the agent in a message.
  unsigned number = 0;
  uint64_t block = 0;
  /// By `Fenced`: the agent whose ticks tell how many of this one's have passed such a fence.
  std::array<Agent, 3> fenced = {};
};

struct Launch {
  llvm::StringRef kernel;
  const InstructionSet &instructions;
  uint64_t blocks;
  unsigned threads;
  llvm::ArrayRef<void *> parameters;
  bool overlaps;
  unsigned clusterBlocks;
};

class Block {
public:
  Block(const Launch &launch, uint64_t index, Cluster &cluster, std::vector<AgentInfo> &agents,
        Memory &memory);

  const Launch &launch;
  const uint64_t index;
  const unsigned rank; ///< In its cluster.
  Cluster &cluster;
  Memory &memory;

  bool hasExited() const { return liveThreads == 0; }
  Threads allThreads() { return threads; }
  BlockState &state() { return *vendorState; }

  Agent addAgent(AgentInfo::Kind kind, const char *name, unsigned number);
  const AgentInfo &agent(Agent id) const { return agents[id]; }
  /// Covers the stores that `thread` has made, or waited for, so far.
  void fence(Thread &thread, Fenced what);
  bool knowsFenced(const Thread &thread, Stamp store, Fenced what) const {
    return thread.knowledge.knows({agents[store.agent].fenced[unsigned(what)], store.tick});
  }
  /// Known to the threads that are ordered after the end of all earlier kernels.
  Stamp earlierKernels() const { return {earlierKernelsAgent, 1}; }

  void suspend() { fibers.suspend(); }
  void wake(const Thread &thread) {
    fibers.wake(thread.block.rank * launch.threads + thread.index);
  }

  /// Waits until the aligned group of `size` threads around `thread` is at its site. The last to
  /// come runs `action` for all. This orders no memory access.
  void meet(Thread &thread, unsigned size, llvm::function_ref<void(Threads)> action = nullptr);
  /// Orders everything that `group` has done before everything that it does next.
  static void synchronise(Threads group);
  /// Arrives at a hardware barrier for `count` threads, or else for all that have not exited.
  void arrive(Thread &thread, unsigned id, std::optional<unsigned> count, bool wait);

  [[noreturn]] void fail(const Thread &thread, const llvm::Twine &message, const Site *other);

private:
  friend class Cluster;

  struct Meeting {
    Threads group;
    const Thread *first = nullptr;
    unsigned arrived = 0;
  };
  struct Barrier {
    std::optional<unsigned> count;
    unsigned arrived = 0;
    Arrivals arrivals;
    std::vector<Thread *> waiting;
  };

  void releaseIfComplete(Barrier &barrier);
  void exit(Thread &thread);
  std::string describe(const Thread &thread, const llvm::Twine &message) const;
  std::string describeStall() const;
  std::string listWaits() const;

  Fibers &fibers;
  std::vector<Thread> threads;
  unsigned liveThreads;
  std::vector<AgentInfo> &agents; ///< Of the whole cluster.
  Agent earlierKernelsAgent;
  std::vector<Meeting> warpMeetings, widerMeetings; ///< By the group's first thread.
  std::array<Barrier, 16> barriers;
  std::unique_ptr<BlockState> vendorState;
};

/// `location` as the start of a message.
inline std::string locationPrefix(const std::string &location) {
  return location.empty() ? location : location + ": ";
}

} // namespace tile::sim

#endif
