//===- Meter.h - Count bytes and bank conflicts ---------------------------===//

#ifndef COMPILER_SIMULATOR_METER_H
#define COMPILER_SIMULATOR_METER_H

#include "compiler/simulator/Memory.h"
#include "compiler/simulator/Traffic.h"

#include "llvm/ADT/DenseMap.h"

namespace tile::sim {

/// Threads run one after another here, so a warp's instruction is put together afterwards, from
/// the n-th time that each lane ran a site.
class Meter {
public:
  void recordGlobal(const Thread &thread, Span span, bool isWrite, llvm::StringRef tensor);
  void recordShared(const Thread &thread, Span span, bool isWrite);
  /// Adds the cluster's accesses to `traffic`, and forgets them.
  void finishCluster(const InstructionSet &instructions, Traffic &traffic);

private:
  struct SharedSite {
    bool isWrite;
    unsigned bytes;
    std::vector<std::vector<uint32_t>> addresses; ///< By thread.
  };
  using GlobalSite = std::tuple<const Site *, llvm::StringRef, unsigned, int64_t>;

  llvm::DenseMap<const Site *, SharedSite> sharedSites;
  llvm::DenseMap<GlobalSite, int64_t> globalBytes;
};

} // namespace tile::sim

#endif
