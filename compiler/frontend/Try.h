//===- Try.h - Passing failures up without exceptions ---------------------===//

#ifndef COMPILER_FRONTEND_TRY_H
#define COMPILER_FRONTEND_TRY_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/LogicalResult.h"

namespace tile::frontend {

using llvm::FailureOr;
using llvm::LogicalResult;

template <typename T>
T unwrap(FailureOr<T> &result) {
  return std::move(*result); // NOLINT(bugprone-unchecked-optional-access): `TRY` has checked.
}
inline void unwrap(LogicalResult) {}

} // namespace tile::frontend

/// The value of a `FailureOr`, or nothing for a `LogicalResult`. If that has failed, its error has
/// been reported, and the enclosing function returns failure.
#define TRY(...)                                                                                   \
  __extension__({                                                                                  \
    auto tried = (__VA_ARGS__);                                                                    \
    if (::llvm::failed(tried))                                                                     \
      return ::llvm::failure();                                                                    \
    ::tile::frontend::unwrap(tried);                                                               \
  })

#endif
