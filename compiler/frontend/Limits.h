//===- Limits.h - What keeps any input within the stack, time and memory --===//

#ifndef COMPILER_FRONTEND_LIMITS_H
#define COMPILER_FRONTEND_LIMITS_H

#include <cstddef>

namespace tile::frontend::limits {

/// These two are for a file and all that it imports.
inline constexpr size_t sourceBytes = size_t{4} << 20;
inline constexpr size_t tokens = 400'000;
inline constexpr size_t mlirBytes = size_t{64} << 20;
inline constexpr size_t nameBytes = 256;
inline constexpr size_t stringBytes = size_t{1} << 16;
/// Brackets, operators and blocks around any point of one function.
inline constexpr unsigned nesting = 200;
/// The same, summed over inlined calls.
inline constexpr unsigned inlinedNesting = 600;
/// Brackets in MLIR text: enough for whatever source within the limits gives.
inline constexpr unsigned mlirNesting = inlinedNesting + 40;
inline constexpr unsigned callDepth = 64;
inline constexpr unsigned importDepth = 32;
inline constexpr unsigned parameters = 128;
inline constexpr unsigned variants = 256;
inline constexpr unsigned tupleItems = 1024;
/// Statements and expressions in the program, with helpers inlined and variants expanded. One that
/// takes long, such as the name of a large tuple, counts as several.
inline constexpr size_t steps = 500'000;

} // namespace tile::frontend::limits

#endif
