//===- Advice.h - What the author of a wrong name may have meant ----------===//
//
// Each function gives the end of an error message, from its semicolon on, or
// else nothing.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_FRONTEND_ADVICE_H
#define COMPILER_FRONTEND_ADVICE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace tile::frontend {

/// Names the one of `known` that is spelt most like `wrong`, if any is near.
std::string suggestNearest(llvm::StringRef wrong, llvm::ArrayRef<llvm::StringRef> known);

/// What takes the place here of a function, keyword or type of Triton, PyTorch or NumPy.
std::string adviseOnHabit(llvm::StringRef name);

/// The one for a habit if there is one, or else the nearest name.
std::string advise(llvm::StringRef wrong, llvm::ArrayRef<llvm::StringRef> known);

/// Whether `name` is what Python programs call a library whose functions are builtins here.
bool isForeignLibrary(llvm::StringRef name);

} // namespace tile::frontend

#endif
