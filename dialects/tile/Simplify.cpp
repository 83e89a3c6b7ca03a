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
#include "mlir/Pass/Pass.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace tile;

namespace {

constexpr unsigned maxRounds = 16;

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
  GreedyRewriteConfig config;
  // Merging constants is left to CSE, which keeps their order and their locations.
  config.setUseTopDownTraversal().enableConstantCSE(false).setRegionSimplificationLevel(
      GreedySimplifyRegionLevel::Normal);
  for (Operation &function : *module.getBody()) {
    bool merged = true;
    for (unsigned round = 0; merged && round < maxRounds; ++round) {
      // Stopping short of a fixed point still leaves a right program.
      (void)applyPatternsGreedily(&function, patterns, config);
      IRRewriter rewriter(module.getContext());
      DominanceInfo dominance;
      eliminateCommonSubExpressions(rewriter, dominance, &function, &merged);
    }
  }
}

void tile::registerTilePasses() {
  PassRegistration<SimplifyPass>();
  PassRegistration<VerifyProgramPass>();
}
