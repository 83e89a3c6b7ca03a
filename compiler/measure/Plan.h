//===- Plan.h - What there is to measure ----------------------------------===//

#ifndef COMPILER_MEASURE_PLAN_H
#define COMPILER_MEASURE_PLAN_H

#include "runtime/tile.h"

#include <string>
#include <vector>

namespace tile::measure {

struct Parameter {
  bool isTensor = false;
  int64_t scalar = 0;

  std::string name;
  tile_dtype dtype{};
  size_t bytes = 0;
  bool read = false;
  bool written = false;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  std::string file; ///< Holds its bytes. If there is none, they are random from `low` to `high`.
  double low = 0;
  double high = 0;
};

struct Candidate {
  std::string symbol;
  std::string label;
  std::string entry;
};

struct Shape {
  std::string label;
  std::vector<Parameter> parameters;
  std::vector<Candidate> candidates;
};

struct Plan {
  std::string folder;
  int32_t deviceType = TILE_CPU;
  double tolerance = -1;
  bool compares = false;
  std::vector<Shape> shapes;
};

Plan readPlan(const std::string &folder);

std::string readFile(const std::string &path);

} // namespace tile::measure

#endif
