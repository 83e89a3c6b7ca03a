//===- Rehearsal.cpp - Fetch a kernel's first tiles before it may read them ==//
//
// Memory idles from the end of one launch until the next has worked out its
// first addresses. So the blocks that start early work them out while they still
// wait, and fetch those tiles into the L2 cache, which earlier launches keep
// up to date.
//
// An address may come from a tensor that an earlier launch is still writing. Such
// a load is marked `plan.guess`, and what it gives decides nothing but which lines
// are fetched: no loop here takes its length from one.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/schedule/Rehearsal.h"

#include "dialects/tile/Attributes.h"
#include "dialects/tile/Induction.h"
#include "lowering/gpu/TileBuilder.h"
#include "lowering/gpu/WideAccess.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace tile;

namespace {

constexpr int64_t smallestBits = 4096;
constexpr int64_t mostGuessedElements = 1024;
constexpr int64_t mostRepeatedOps = 200;
constexpr int64_t mostWholeTrips = 4;

/// What it takes to compute a value early, from least to most.
enum class Needs : uint8_t { Arithmetic, Guesses, TooMuch };

class Rehearsal {
public:
  Rehearsal(Kernel &kernel, lower::JoinOp join) : kernel(kernel), join(join), b(join) {}

  void run() {
    auto later = llvm::make_range(join->getIterator(), join->getBlock()->end());
    if (llvm::none_of(later, [&](Operation &op) { return holdsTarget(&op); }))
      return;
    Value isEarly =
        arith::CmpIOp::create(b, arith::CmpIPredicate::slt, lower::TripsOp::create(b).getFirst(),
                              b.index(kernel.target.mostProcessors * blocksPerProcessor()));
    b.setInsertionPointToStart(scf::IfOp::create(b, isEarly, false).thenBlock());
    visit(later, IRMapping());
  }

private:
  int64_t blocksPerProcessor() const {
    constexpr int64_t usualThreads = 1024;
    return hint(kernel.function, "blocks") || kernel.hasProducer()
               ? kernel.residentBlocks()
               : usualThreads / kernel.threads();
  }

  bool isBeforeJoin(Value value) const {
    Operation *op = value.getDefiningOp();
    return value.getParentBlock() == join->getBlock() && (!op || op->isBeforeInBlock(join));
  }

  Needs needs(ValueRange values) {
    Needs most = Needs::Arithmetic;
    for (Value value : values) {
      if (isBeforeJoin(value))
        continue;
      if (scf::ForOp loop = loopCountedBy(value))
        most = std::max(most, needs({loop.getLowerBound(), loop.getStep()}));
      else
        most =
            std::max(most, value.getDefiningOp() ? needs(value.getDefiningOp()) : Needs::TooMuch);
    }
    return most;
  }

  Needs needs(Operation *op) {
    if (auto found = known.find(op); found != known.end())
      return found->second;
    Needs most = known.size() < mostRepeatedOps ? Needs::Arithmetic : Needs::TooMuch;
    known[op] = Needs::TooMuch;
    op->walk([&](Operation *each) { most = std::max(most, ownNeeds(each, op)); });
    if (most != Needs::TooMuch)
      most = std::max(most, needs(inputsOf(op).getArrayRef()));
    return known[op] = most;
  }

  Needs ownNeeds(Operation *op, Operation *root) {
    if (llvm::any_of(op->getResults(), [](Value result) {
          return isTile(result) && tileType(result).getNumElements() > mostGuessedElements;
        }))
      return Needs::TooMuch;
    if (auto load = dyn_cast<LoadOp>(op))
      return isWritten(load.getView()) ? Needs::TooMuch : Needs::Guesses;
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      ValueRange bounds = op->getOperands().take_front(loop.getNumControlOperands());
      return op == root && needs(bounds) == Needs::Arithmetic ? Needs::Arithmetic : Needs::TooMuch;
    }
    bool isPlain = isa<scf::IfOp>(op) || (op->getNumRegions() == 0 && isMemoryEffectFree(op));
    return isPlain && !isa<DotOp>(op) ? Needs::Arithmetic : Needs::TooMuch;
  }

  static SetVector<Value> inputsOf(Operation *op) {
    SetVector<Value> inputs(op->operand_begin(), op->operand_end());
    getUsedValuesDefinedAbove(op->getRegions(), inputs);
    return inputs;
  }

  /// What decides whether the regions of `op` run.
  static ValueRange controlsOf(Operation *op) {
    return op->getOperands().take_front(isa<scf::ForOp>(op) ? 3 : 1);
  }

  /// Scratch was written just now, and is in the cache if anything is.
  bool isTarget(Operation *op) {
    if (!isa<LoadOp, lower::CopyInOp>(op))
      return false;
    auto access = cast<AccessOp>(op);
    RankedTensorType tile = accessedTile(access);
    return tile.getNumElements() * bitsOf(tile) >= smallestBits &&
           !argumentAttribute(access.getView(), attr::scratch) && isCheapToWarm(kernel, access) &&
           needs(access.getIndices()) != Needs::TooMuch &&
           needs(access.getExtents()) != Needs::TooMuch;
  }

  bool holdsTarget(Operation *op) {
    if (!isa<scf::ForOp, scf::IfOp>(op))
      return isTarget(op);
    return llvm::any_of(op->getRegions(),
                        [&](Region &region) {
                          return llvm::any_of(region.getOps(),
                                              [&](Operation &each) { return holdsTarget(&each); });
                        }) &&
           needs(controlsOf(op)) != Needs::TooMuch;
  }

  SmallVector<Value> repeat(ValueRange values, IRMapping &clones) {
    return llvm::map_to_vector(values, [&](Value value) {
      if (!isBeforeJoin(value) && !clones.contains(value)) {
        repeat(inputsOf(value.getDefiningOp()).getArrayRef(), clones);
        b.clone(*value.getDefiningOp(), clones)->walk([&](LoadOp load) {
          load->setAttr(plan::guess, b.getUnitAttr());
        });
      }
      return clones.lookupOrDefault(value);
    });
  }

  void visit(llvm::iterator_range<Block::iterator> ops, IRMapping clones) {
    for (Operation &op : ops) {
      if (!holdsTarget(&op))
        continue;
      b.setLoc(op.getLoc());
      if (auto access = dyn_cast<AccessOp>(op)) {
        SmallVector<Value> indices = repeat(access.getIndices(), clones);
        SmallVector<Value> extents = repeat(access.getExtents(), clones);
        lower::WarmOp::create(b, arith::ConstantIntOp::create(b, 1, 1), accessedTile(access),
                              access.getView(), indices, extents, access.getAxes());
        kernel.explain(&op, "load: its first tile is fetched into the L2 cache while earlier "
                            "launches end");
        continue;
      }
      SmallVector<Value> controls = repeat(controlsOf(&op), clones);
      OpBuilder::InsertionGuard guard(b);
      if (auto loop = dyn_cast<scf::ForOp>(op)) {
        visitLoop(loop, controls, clones);
        continue;
      }
      auto branch = scf::IfOp::create(b, controls.front(), !op.getRegion(1).empty());
      for (auto [source, target] : llvm::zip_equal(op.getRegions(), branch->getRegions()))
        if (!source.empty()) {
          b.setInsertionPointToStart(&target.front());
          visit(source.front(), clones);
        }
    }
  }

  /// Every trip of a short loop that fills a ring, and the first of any other.
  void visitLoop(scf::ForOp loop, ValueRange controls, IRMapping clones) {
    std::optional<APInt> count = loop.getStaticTripCount();
    if (count && count->ule(mostWholeTrips) && collect<lower::WaitOp>(loop).empty()) {
      auto whole = scf::ForOp::create(b, controls[0], controls[1], controls[2]);
      clones.map(loop.getInductionVar(), whole.getInductionVar());
      b.setInsertionPointToStart(whole.getBody());
    } else {
      Value runs = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, controls[0], controls[1]);
      clones.map(loop.getInductionVar(), controls[0]);
      b.setInsertionPointToStart(scf::IfOp::create(b, runs, false).thenBlock());
    }
    visit(*loop.getBody(), clones);
  }

  Kernel &kernel;
  lower::JoinOp join;
  TileBuilder b;
  DenseMap<Operation *, Needs> known;
};

} // namespace

void tile::rehearseLoads(Kernel &kernel, lower::JoinOp join) { Rehearsal(kernel, join).run(); }
