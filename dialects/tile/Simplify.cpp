//===- Simplify.cpp - Bring a program into its canonical form -------------===//
//
// Runs MLIR's and the dialect's canonicalisations, and common subexpression
// elimination, in turn until neither finds anything. Each feeds the other: a mask
// folds away only once its extent and its load's have become one value.
//
// Expects:  a program that `verifyProgram` accepts.
// Ensures:  such a program, which simplifying again leaves as it is.
//
//===----------------------------------------------------------------------===//

#include "dialects/tile/Program.h"
#include "dialects/tile/Tile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace tile;

namespace {

constexpr unsigned maxRounds = 64;

/// MLIR makes `select(c, 1, 0)` an extension, and here every conversion is a `tile.convert`. This
/// is no canonicalisation of the dialect, because later stages must not get tile ops back.
LogicalResult convertBool(arith::ExtUIOp extension, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<ConvertOp>(extension, extension.getType(), extension.getIn(),
                                         !getElementTypeOrSelf(extension.getIn()).isInteger(1));
  return success();
}

FrozenRewritePatternSet collectPatterns(MLIRContext *context) {
  RewritePatternSet patterns(context);
  context->getLoadedDialect<TileDialect>()->getCanonicalizationPatterns(patterns);
  for (RegisteredOperationName op : context->getRegisteredOperations())
    if (llvm::is_contained({"arith", "math", "scf"}, op.getDialectNamespace()))
      op.getCanonicalizationPatterns(patterns, context);
  patterns.add(convertBool);
  return patterns;
}

/// MLIR's patterns give a new op the locations of all the ops that it stands for, which along a
/// chain grow without end.
struct KeepFirstLocation : RewriterBase::Listener {
  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override {
    if (auto fused = dyn_cast<FusedLoc>(op->getLoc()); fused && !fused.getLocations().empty())
      op->setLoc(fused.getLocations().front());
  }
};

struct SameOp : llvm::DenseMapInfo<Operation *> {
  static unsigned getHashValue(Operation *op) {
    return OperationEquivalence::computeHash(op, OperationEquivalence::directHashValue,
                                             OperationEquivalence::ignoreHashValue,
                                             OperationEquivalence::IgnoreLocations);
  }
  static bool isEqual(Operation *a, Operation *b) {
    auto isOp = [](Operation *key) { return key != getEmptyKey() && key != getTombstoneKey(); };
    return a == b ||
           (isOp(a) && isOp(b) &&
            OperationEquivalence::isEquivalentTo(a, b, OperationEquivalence::IgnoreLocations));
  }
};

/// Merges the plain repeats within a block. MLIR's CSE would too, but for each repeated load it
/// looks at every op since the first.
void mergeRepeats(Block *block) {
  DenseSet<Operation *, SameOp> pure, loads;
  for (Operation &op : llvm::make_early_inc_range(*block)) {
    bool isPlain = op.getNumRegions() == 0 && op.getNumResults() > 0 && isMemoryEffectFree(&op);
    if (!isPlain && !isa<LoadOp>(op)) {
      std::optional<SmallVector<MemoryEffects::EffectInstance>> effects =
          getEffectsRecursively(&op);
      if (!effects || llvm::any_of(*effects, [](const MemoryEffects::EffectInstance &effect) {
            return isa<MemoryEffects::Write>(effect.getEffect());
          }))
        loads.clear();
    } else if (auto [first, isNew] = (isPlain ? pure : loads).insert(&op); !isNew) {
      op.replaceAllUsesWith(*first);
      op.erase();
    }
  }
}

/// Adds the ops in `region` that have regions themselves to `levels`, by their depth.
void collectByDepth(Region &region, size_t depth, std::vector<SmallVector<Operation *>> &levels) {
  for (Operation &op : region.getOps()) {
    if (op.getNumRegions() == 0)
      continue;
    levels.resize(std::max(levels.size(), depth + 1));
    levels[depth].push_back(&op);
    for (Region &inner : op.getRegions())
      collectByDepth(inner, depth + 1, levels);
  }
}

/// After each rewrite MLIR's driver returns to the enclosing ops, and reads them through. That is
/// quadratic, so it is never given an op together with one that holds it.
bool applyPatternsByLevel(Region &body, const FrozenRewritePatternSet &patterns) {
  GreedyRewriteConfig config;
  KeepFirstLocation listener;
  config.setScope(&body).setListener(&listener).setStrictness(
      GreedyRewriteStrictness::ExistingAndNewOps);
  bool changedAny = false;
  auto apply = [&](MutableArrayRef<Operation *> ops) {
    // The driver starts with the last. Stopping short of a fixed point still leaves a right
    // program.
    std::ranges::reverse(ops);
    bool changed = false;
    (void)applyOpPatternsGreedily(ops, patterns, config, &changed);
    changedAny |= changed;
  };
  SmallVector<Operation *> leaves;
  body.walk([&](Operation *op) {
    if (op->getNumRegions() == 0)
      leaves.push_back(op);
  });
  apply(leaves);
  std::vector<SmallVector<Operation *>> levels;
  collectByDepth(body, 0, levels);
  llvm::for_each(llvm::reverse(levels), apply);
  return changedAny;
}

template <typename Self>
struct ProgramPass : PassWrapper<Self, OperationPass<ModuleOp>> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<TileDialect>();
  }
};

struct SimplifyPass : ProgramPass<SimplifyPass> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SimplifyPass)
  StringRef getArgument() const override { return "tile-simplify"; }
  StringRef getDescription() const override { return "Bring a program into its canonical form"; }
  void runOnOperation() override { simplifyProgram(getOperation()); }
};

struct VerifyProgramPass : ProgramPass<VerifyProgramPass> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(VerifyProgramPass)
  StringRef getArgument() const override { return "tile-verify-program"; }
  StringRef getDescription() const override {
    return "Check that every back end accepts a program";
  }
  void runOnOperation() override {
    if (failed(verifyProgram(getOperation())))
      signalPassFailure();
  }
};

} // namespace

void tile::simplifyProgram(ModuleOp module) {
  FrozenRewritePatternSet patterns = collectPatterns(module.getContext());
  IRRewriter rewriter(module.getContext());
  for (auto function : module.getOps<FunctionOpInterface>()) {
    bool changed = true;
    for (unsigned round = 0; changed && round < maxRounds; ++round) {
      changed = applyPatternsByLevel(function.getFunctionBody(), patterns);
      changed |= succeeded(runRegionDCE(rewriter, function.getFunctionBody()));
      function.walk<WalkOrder::PreOrder>(mergeRepeats);
      bool merged = false;
      DominanceInfo dominance;
      eliminateCommonSubExpressions(rewriter, dominance, function, &merged);
      changed |= merged;
    }
  }
}

void tile::registerTilePasses() {
  PassRegistration<SimplifyPass>();
  PassRegistration<VerifyProgramPass>();
}
