//===- TidyScope.cpp - Keep clang-tidy out of system headers --------------===//
//
// A check that asks for a node's parent makes clang-tidy index the whole
// translation unit, LLVM's and MLIR's headers included, which takes five times
// as long as parsing the file. This plugin limits it to the project's own code.
//
//===----------------------------------------------------------------------===//

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

using namespace clang;

namespace {

struct LimitScope : ASTConsumer {
  void HandleTranslationUnit(ASTContext &context) override {
    std::vector<Decl *> ours;
    for (Decl *decl : context.getTranslationUnitDecl()->noload_decls()) {
      SourceLocation location = decl->getLocation();
      if (location.isValid() && !context.getSourceManager().isInSystemHeader(location))
        ours.push_back(decl);
    }
    context.setTraversalScope(ours);
  }
};

struct LimitScopeAction : PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &, StringRef) override {
    return std::make_unique<LimitScope>();
  }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

FrontendPluginRegistry::Add<LimitScopeAction> registration("limit-scope", "skip system headers");

} // namespace
