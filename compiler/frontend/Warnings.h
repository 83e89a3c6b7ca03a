//===- Warnings.h - Legal expressions that are likely mistakes ------------===//

#ifndef COMPILER_FRONTEND_WARNINGS_H
#define COMPILER_FRONTEND_WARNINGS_H

#include "compiler/frontend/Emitter.h"

namespace tile::frontend {

/// Warns if an operand of `op` may not survive its promotion to `type`.
void warnOfLossyPromotion(Emitter &e, Operator op, const Object &a, const Object &b,
                          ElementType type);

/// Warns if `literal` is outside the range of the `i64` or `f32` that a variable makes of it.
void warnOfAssignedLiteral(Emitter &e, const Constant &literal);

/// `max(x, 0)` is a reduction in NumPy and Triton, but reads like Python's function.
void warnOfAmbiguousExtreme(Emitter &e, llvm::StringRef name, llvm::ArrayRef<Object> positional);

} // namespace tile::frontend

#endif
