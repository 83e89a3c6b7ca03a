//===- Values.h - Making inputs and comparing outputs ---------------------===//

#ifndef COMPILER_MEASURE_VALUES_H
#define COMPILER_MEASURE_VALUES_H

#include "compiler/measure/Plan.h"

#include <optional>

namespace tile::measure {

/// The bytes of the tensor's file, or else uniformly random ones that are the same in every run.
/// Those may be fewer than the tensor's, and are then to be repeated.
std::string initialBytes(const Parameter &tensor, uint64_t seed);

/// Whether a comparison with these values could show anything.
bool hasFiniteValues(const Parameter &tensor, const std::string &bytes);

/// How `actual` differs by more than rounding explains, if it does. See docs/tuning.md.
std::optional<std::string> findDifference(const Parameter &tensor, const std::string &expected,
                                          const std::string &actual, double tolerance);

} // namespace tile::measure

#endif
