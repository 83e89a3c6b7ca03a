//===- Folder.h - What tilec prepares for the measuring program -----------===//
//
// The folder holds its own copy of the program, so none of this is a stable
// interface. The plan has one item on each line:
//
//   device TYPE                  DLPack's number
//   tolerance X                  negative for each type's own
//   compare 0|1                  whether to check and choose, or only to time
//   shape LABEL                  starts a shape; its parameters follow in order
//   scalar WORD                  also an absent tensor, as 0
//   tensor NAME CODE BITS BYTES READ WRITTEN RANK SIZE... STRIDE... LOW HIGH [FILE]
//   candidate SYMBOL LABEL       the first of a shape is the default
//   entry LINE                   a line of that candidate's entry in the results
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_MEASURE_FOLDER_H
#define COMPILER_MEASURE_FOLDER_H

namespace tile::folder {

inline constexpr const char *program = "measure";
inline constexpr const char *plan = "plan.txt";
inline constexpr const char *library = "candidates.so";
inline constexpr const char *results = "results.txt";

inline constexpr const char *planHeading = "tilec-plan";
inline constexpr const char *resultsHeading = "tilec-results 1";

/// The table of the library's function `(words: u32[N], sink: Out[u32[1]])`, which reads `words`.
inline constexpr const char *sweepSymbol = "tile.function.tile_sweep";

} // namespace tile::folder

#endif
