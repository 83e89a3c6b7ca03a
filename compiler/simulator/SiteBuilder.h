//===- SiteBuilder.h - Emit the calls from a kernel to its sites ----------===//

#ifndef COMPILER_SIMULATOR_SITEBUILDER_H
#define COMPILER_SIMULATOR_SITEBUILDER_H

#include "compiler/simulator/Site.h"

#include "llvm/IR/IRBuilder.h"

#include <deque>

namespace tile::sim {

/// The name under which compiled code finds `Cluster::execute`.
constexpr llvm::StringLiteral executeSymbol = "tile.simulator.execute";

/// Builds in one function, to which it adds the frame.
class SiteBuilder : public llvm::IRBuilder<> {
public:
  SiteBuilder(llvm::Function &function, std::deque<Site> &sites);

  /// A new site with the source location of `instruction`, before which building goes on.
  Site &startSite(llvm::Instruction &instruction, llvm::StringRef name);
  llvm::StoreInst *storeSlot(unsigned slot, llvm::Value *value);
  llvm::LoadInst *loadSlot(unsigned slot, llvm::Type *type);
  llvm::CallInst *execute(const Site &site);

private:
  llvm::Value *slotAddress(unsigned slot, llvm::Type *type);

  std::deque<Site> &sites;
  llvm::AllocaInst *frame;
  uint64_t frameSlots = firstFreeSlot;
};

} // namespace tile::sim

#endif
