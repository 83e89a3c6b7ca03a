//===- Kernel.cpp - A kernel on its way down, and its plan ----------------===//

#include "lowering/gpu/Kernel.h"

#include "dialects/tile/Attributes.h"

#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace tile;

void Kernel::explain(Operation *op, const Twine &text) {
  remarks.push_back({op->getLoc(), text.str()});
}

int Kernel::warpBits() const {
  return llvm::countr_zero(static_cast<uint64_t>(integerAttribute(function, plan::warps, 4)));
}

int64_t Kernel::teams() const { return integerAttribute(function, plan::teams, 1); }

int64_t Kernel::copiesOf(Value buffer) const {
  bool isShared = buffer.getDefiningOp()->hasAttr(plan::baton) ||
                  llvm::any_of(buffer.getUsers(), llvm::IsaPred<lower::RingOp>);
  return isShared ? 1 : teams();
}

int64_t Kernel::groups() const {
  if (teams() > 1)
    return teams();
  if (!hasProducer() || !target.groupsDrift)
    return 1;
  return (int64_t{1} << warpBits()) / target.asyncMmaWarps;
}

int64_t Kernel::residentBlocks() const {
  constexpr int64_t fewestRegisters = 32, mostBlocks = 32;
  // The hint was chosen for wide accesses. Narrow ones need more registers.
  if (!isFast())
    return 1;
  return std::clamp<int64_t>(
      hint(function, "blocks").value_or(1), 1,
      std::min(mostBlocks, target.registersPerProcessor / consumerThreads() / fewestRegisters));
}

ProducerShare Kernel::producerShare() const {
  // Registers belong to quarters of a processor, and are traded in eights by groups of four warps.
  constexpr int64_t unit = 8, comfortable = 40, least = 24, plenty = 200;
  int64_t lanes = int64_t{1} << target.laneBits, group = target.asyncMmaWarps * lanes;
  // With tensor memory, a second warp may issue MMA.
  int64_t extra = target.tensorColumns > 0 ? 2 * lanes : lanes;
  int64_t rounded =
      llvm::divideCeilSigned(residentBlocks() * (consumerThreads() + extra), group) * group;
  // Accumulators in tensor memory leave the consumers less need, and the issuer has more of its
  // own.
  int64_t even = target.registersPerProcessor / rounded;
  if (even >= target.registersPerThread || target.tensorColumns > 0)
    return {extra, 0, 0, std::min(even / unit * unit, target.registersPerThread)};
  int64_t launch =
      target.registersPerProcessor / residentBlocks() / (consumerThreads() + group) / unit * unit;
  auto leftBy = [&](int64_t taken) {
    return (launch + (launch - taken) * group / consumerThreads()) / unit * unit;
  };
  int64_t taken = leftBy(comfortable) >= plenty ? comfortable : least;
  return {group, launch, taken, leftBy(taken)};
}

int64_t Kernel::registerBudget() const {
  if (hasProducer())
    return producerShare().consumerRegisters;
  return std::min(target.registersPerThread,
                  target.registersPerProcessor / threads() / residentBlocks());
}

int64_t Kernel::sharedBudget() const {
  return std::min(target.sharedPerBlock,
                  target.sharedPerProcessor / residentBlocks() - target.sharedReserved);
}

int64_t Kernel::registersFor(RankedTensorType type) const {
  return llvm::divideCeilSigned(type.getNumElements() * bitsOf(type), 32 * threads());
}

int64_t tile::integerAttribute(Operation *op, StringRef name, int64_t fallback) {
  auto value = op->getAttrOfType<IntegerAttr>(name);
  return value ? value.getInt() : fallback;
}

void tile::setIntegerAttribute(Operation *op, StringRef name, int64_t value) {
  op->setAttr(name, Builder(op).getI64IntegerAttr(value));
}

Attribute tile::argumentAttribute(Value value, StringRef name) {
  auto argument = dyn_cast<BlockArgument>(value);
  auto function = dyn_cast<func::FuncOp>(value.getParentBlock()->getParentOp());
  return argument && function ? function.getArgAttr(argument.getArgNumber(), name) : Attribute();
}

std::optional<int64_t> tile::hint(Operation *op, StringRef name) {
  if (auto hints = op->getAttrOfType<DictionaryAttr>(attr::hints))
    if (auto value = hints.getAs<IntegerAttr>(name))
      return value.getInt();
  return std::nullopt;
}

bool tile::isBulkCopy(Operation *access) {
  auto engine = access->getAttrOfType<StringAttr>(plan::copy);
  return engine && engine == plan::bulk;
}

bool tile::isWritten(Value view) {
  return llvm::any_of(view.getUsers(), llvm::IsaPred<StoreOp, AtomicOp, lower::CopyOutOp>);
}

void tile::makeRepeatable(Operation *op) {
  if (isa<arith::AddFOp, arith::SubFOp>(op))
    op->setAttr(plan::unfused, UnitAttr::get(op->getContext()));
}

bool tile::isZero(Value tile) {
  if (isa_and_present<SplatOp, PermuteOp, lower::PadOp>(tile.getDefiningOp()))
    return isZero(tile.getDefiningOp()->getOperand(0));
  return matchPattern(tile, m_Zero()) || matchPattern(tile, m_PosZeroFloat());
}

Operation *tile::firstUser(Value value, Block *block) {
  Operation *first = nullptr;
  for (Operation *user : value.getUsers()) {
    Operation *holder = block->findAncestorOpInBlock(*user);
    if (holder && (!first || holder->isBeforeInBlock(first)))
      first = holder;
  }
  return first;
}

void tile::eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}
