//===- Builtins.h - The functions that every file can call ----------------===//

#ifndef COMPILER_FRONTEND_BUILTINS_H
#define COMPILER_FRONTEND_BUILTINS_H

#include "compiler/frontend/Emitter.h"

namespace tile::frontend {

struct Arguments {
  std::vector<Object> positional;
  std::vector<std::pair<llvm::StringRef, Object>> keywords;
};

struct Builtin {
  llvm::StringLiteral name;
  /// Separated by spaces. `name?` is `None` unless given. `*name` is a tuple of the remaining
  /// positional arguments, which may also come as one tuple; with `...name` they may not.
  llvm::StringLiteral parameters;
  /// Takes one object per parameter.
  FailureOr<Object> (*call)(Emitter &, llvm::ArrayRef<Object>);
};

llvm::ArrayRef<const Builtin *> allBuiltins();
const Builtin *findBuiltin(llvm::StringRef name);

FailureOr<Object> callBuiltin(Emitter &e, const Builtin &builtin, Arguments arguments);

/// One entry per name in `parameters`, empty where the call gives none.
FailureOr<std::vector<std::optional<Object>>>
matchArguments(Emitter &e, llvm::StringRef callee, llvm::ArrayRef<llvm::StringRef> parameters,
               Arguments arguments);

// The families of `allBuiltins`.
llvm::ArrayRef<Builtin> mathBuiltins();
llvm::ArrayRef<Builtin> shapeBuiltins();
llvm::ArrayRef<Builtin> reductionBuiltins();
llvm::ArrayRef<Builtin> dotBuiltins();
llvm::ArrayRef<Builtin> debugBuiltins();

} // namespace tile::frontend

#endif
