//===- Contest.h - Find the fastest candidate that is right ---------------===//

#ifndef COMPILER_MEASURE_CONTEST_H
#define COMPILER_MEASURE_CONTEST_H

#include "compiler/measure/Calls.h"

#include <map>

namespace tile::measure {

/// Why each of some candidates is out, by its position.
using Rejections = std::map<int, std::string>;

/// Reports on the standard output, and returns the shape's entries for the results.
std::string holdContest(const Library &library, const Shape &shape, double tolerance,
                        Rejections rejections);

/// Times the shape's first candidate, and reports on the standard output.
void benchmark(const Library &library, const Shape &shape);

} // namespace tile::measure

#endif
