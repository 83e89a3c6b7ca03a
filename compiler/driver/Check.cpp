//===- Check.cpp - The command that only reports errors -------------------===//

#include "compiler/driver/Check.h"

#include "compiler/driver/Compilation.h"
#include "compiler/driver/Object.h"

using namespace mlir;

namespace tile {

static LogicalResult check(Compilation &compilation) {
  OwningOpRef<ModuleOp> module = compilation.loadOutlined();
  if (!module)
    return failure();
  FailureOr<Signatures> signatures = readSignatures(*module);
  if (failed(signatures) || failed(checkAgainstCLibrary(signatures->exports)))
    return failure();
  ArrayRef<std::string> targets = compilation.options().targets;
  if (targets.empty() || module->getBody()->empty())
    return success();
  llvm::LLVMContext context;
  return compilation.compile(*module, targets, context);
}

LogicalResult checkFiles(const Options &options, raw_ostream &diagnostics) {
  SmallVector<std::string> inputs = {options.input};
  llvm::append_range(inputs, options.moreInputs);
  bool allPass = true;
  for (const std::string &input : inputs) {
    Options one = options;
    one.input = input;
    one.frontend.isCheck = true;
    Compilation compilation(std::move(one), diagnostics);
    allPass &= succeeded(check(compilation));
  }
  return success(allPass);
}

} // namespace tile
