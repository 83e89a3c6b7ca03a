//===- Arguments.h - From NAME=VALUE to the arguments of a call -----------===//

#ifndef COMPILER_RUN_ARGUMENTS_H
#define COMPILER_RUN_ARGUMENTS_H

#include "compiler/run/Array.h"
#include "lowering/host/Signatures.h"

#include "llvm/ADT/StringMap.h"

namespace tile {

/// The export called `name`, or the only one if that is empty.
llvm::Expected<const Export *> findExport(llvm::ArrayRef<Export> exports, llvm::StringRef name);

/// What the command line gives, by name.
struct Inputs {
  llvm::StringMap<Array> arrays;
  llvm::StringMap<int64_t> scalars; ///< As the words that the runtime takes.
  llvm::StringMap<int64_t> sizes;
};

llvm::Expected<Inputs> readInputs(const Export &entry,
                                  llvm::ArrayRef<std::pair<std::string, std::string>> bindings);

/// How a call passes one parameter.
struct Argument {
  int64_t scalar = 0;
  /// Empty for a scalar or an absent tensor. Its bytes stay in `Inputs`, or are yet to be made.
  std::optional<Array> layout;
  tile_dtype dtype{};
  llvm::SmallVector<int64_t> shape; ///< In elements, as are the strides.
  llvm::SmallVector<int64_t> strides;
};

/// Reads the inputs as `variant` declares them, and works out the shapes of its outputs. Whether
/// types and sizes fit is left to the compiled function.
llvm::Expected<std::vector<Argument>> planArguments(const Variant &variant, const Inputs &inputs);

} // namespace tile

#endif
