//===- HintCaches.cpp - Tell the caches what will be read again -----------===//
//
// A load whose address follows every axis of the grid and every loop around it
// reads what nothing else does, and should not displace anything. One that
// leaves out an axis of the grid is repeated by other blocks, and should stay.
// A hint changes no result, so a wrong guess costs only time.
//
// Ensures:  such loads have `plan.read_again`.
// Leaves:   copies, tensors that the kernel writes or loads twice, and kernels
//           in which nothing is read again, where there is nothing to protect.
//
//===----------------------------------------------------------------------===//

#include "dialects/tile/Attributes.h"
#include "dialects/tile/Induction.h"
#include "lowering/gpu/CacheHints.h"
#include "lowering/gpu/Stages.h"
#include "lowering/gpu/WideAccess.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

/// Everything that the load's indices are computed from.
static llvm::SetVector<Value> sourcesOf(LoadOp load) {
  llvm::SetVector<Value> sources;
  sources.insert_range(load.getIndices());
  for (size_t next = 0; next < sources.size(); ++next) {
    if (Operation *op = sources[next].getDefiningOp())
      sources.insert_range(op->getOperands());
    else if (scf::ForOp loop = loopCountedBy(sources[next]))
      sources.insert(loop.getLowerBound());
  }
  return sources;
}

static bool followsEveryLoop(LoadOp load, const llvm::SetVector<Value> &sources) {
  for (Operation *op = load->getParentOp(); op; op = op->getParentOp()) {
    auto counted = dyn_cast<scf::ForOp>(op);
    if (counted ? !sources.contains(counted.getInductionVar()) : isa<scf::WhileOp>(op))
      return false;
  }
  return true;
}

/// Whether different trips may well reach one tile, as heads do that share keys by `h // 4`.
static bool mayMeet(LoadOp load) {
  return llvm::any_of(load.getIndices(), [](Value index) {
    return isa_and_present<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
                           arith::ShRSIOp, arith::ShRUIOp, arith::AndIOp, arith::SelectOp>(
        index.getDefiningOp());
  });
}

LogicalResult tile::hintCaches(Kernel &kernel) {
  if (!kernel.isFast() || !(kernel.target.cacheHints || kernel.target.bulkCopies))
    return success();
  ValueRange positions =
      kernel.function.getArguments().take_front(integerAttribute(kernel.function, attr::kernel));
  SmallVector<LoadOp> once, again;
  for (LoadOp load : collect<LoadOp>(kernel.function)) {
    if (isWritten(load.getView()) || shapeOf(load).empty())
      continue;
    llvm::SetVector<Value> sources = sourcesOf(load);
    bool isShared =
        !llvm::all_of(positions, [&](Value position) { return sources.contains(position); });
    bool isOnce = !isShared && followsEveryLoop(load, sources) &&
                  llvm::count_if(load.getView().getUsers(), llvm::IsaPred<LoadOp>) == 1;
    // Other trips may want the rest of the lines that part of a row lies in.
    if (isOnce && !mayMeet(load) && takesWholeRows(kernel, load))
      load->setAttr(plan::streams, UnitAttr::get(load.getContext()));
    if (kernel.target.cacheHints && !load->hasAttr(plan::copy) && (isShared || isOnce))
      (isShared ? again : once).push_back(load);
  }
  if (once.empty() || again.empty())
    return success();
  auto mark = [&](ArrayRef<LoadOp> loads, bool isReadAgain, StringRef remark) {
    for (LoadOp load : loads) {
      load->setAttr(plan::readAgain, BoolAttr::get(load.getContext(), isReadAgain));
      kernel.explain(load, remark);
    }
  };
  mark(once, false, "load: read once, so whole sectors stream past the caches");
  mark(again, true, "load: other blocks read it too, so the cache keeps it");
  return success();
}

std::optional<bool> tile::cacheHint(const Kernel &kernel, LoadOp load, int64_t width) {
  constexpr int64_t sectorBits = 256;
  auto isReadAgain = load->getAttrOfType<BoolAttr>(plan::readAgain);
  if (!isReadAgain)
    return std::nullopt;
  if (isReadAgain.getValue())
    return true;
  // A sector that several instructions share would be fetched for each of them.
  int inner = WideAccess(kernel, load).inner;
  if (inner < 0 || llvm::any_of(load.getIndices(), isTile))
    return std::nullopt;
  Layout layout = layoutOf(load);
  int64_t lanes = Layout(ArrayRef(layout.bits).take_front(kernel.target.laneBits)).mask(inner);
  int64_t covered = int64_t{1} << llvm::countr_one<uint64_t>(lanes | (width - 1));
  return covered * memoryBits(load.getType()) >= sectorBits ? std::optional(false) : std::nullopt;
}

DictionaryAttr tile::cacheHintsOf(LoadOp load) {
  NamedAttrList hints;
  if (Attribute streams = load->getAttr(plan::streams))
    hints.set(plan::streams, streams);
  return hints.getDictionary(load.getContext());
}
