//===- SiteBuilder.cpp - Emit the calls from a kernel to its sites --------===//

#include "compiler/simulator/SiteBuilder.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace tile::sim {

static constexpr Align slotAlignment = Align::Constant<sizeof(uint64_t)>();

static std::string locationOf(const Instruction &instruction) {
  // Merged instructions have line 0; the call that they were inlined from is the next best.
  const DILocation *location = instruction.getDebugLoc().get();
  while (location && location->getLine() == 0)
    location = location->getInlinedAt();
  if (!location)
    return "";
  SmallString<128> path;
  if (!sys::path::is_absolute(location->getFilename()))
    path = location->getDirectory();
  sys::path::append(path, location->getFilename());
  return formatv("{0}:{1}:{2}", path, location->getLine(), location->getColumn());
}

SiteBuilder::SiteBuilder(Function &function, std::deque<Site> &sites)
    : IRBuilder(&function.getEntryBlock().front()), sites(sites),
      frame(CreateAlloca(getInt64Ty(), getInt64(firstFreeSlot))) {}

Site &SiteBuilder::startSite(Instruction &instruction, StringRef name) {
  SetInsertPoint(&instruction);
  Site &site = sites.emplace_back();
  site.name = name;
  site.location = locationOf(instruction);
  return site;
}

Value *SiteBuilder::slotAddress(unsigned slot, Type *type) {
  uint64_t end = slot + divideCeil(frame->getDataLayout().getTypeStoreSize(type), sizeof(uint64_t));
  if (end > frameSlots) {
    frameSlots = end;
    frame->setOperand(0, getInt64(end));
  }
  return CreateConstGEP1_64(getInt64Ty(), frame, slot);
}

StoreInst *SiteBuilder::storeSlot(unsigned slot, Value *value) {
  return CreateAlignedStore(value, slotAddress(slot, value->getType()), slotAlignment);
}

LoadInst *SiteBuilder::loadSlot(unsigned slot, Type *type) {
  return CreateAlignedLoad(type, slotAddress(slot, type), slotAlignment);
}

CallInst *SiteBuilder::execute(const Site &site) {
  FunctionCallee callee =
      frame->getModule()->getOrInsertFunction(executeSymbol, getVoidTy(), getInt64Ty(), getPtrTy());
  return CreateCall(callee, {getInt64(reinterpret_cast<uintptr_t>(&site)), frame});
}

} // namespace tile::sim
