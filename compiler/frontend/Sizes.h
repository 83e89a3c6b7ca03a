//===- Sizes.h - Algebra on run-time sizes --------------------------------===//
//
// Axes must match at compile time, so the type checker has to see that the slice
// `h * K : (h + 1) * K` has length `K`, or that `K - K // 2` is `K // 2` once `K`
// is known to be even. It reads each `i64` scalar as a polynomial over unknowns.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_FRONTEND_SIZES_H
#define COMPILER_FRONTEND_SIZES_H

#include "mlir/IR/Value.h"
#include "llvm/ADT/DenseMap.h"

#include <map>
#include <optional>
#include <vector>

namespace tile::frontend {

class Sizes {
public:
  /// Notes that `result` is `dividend / divisor`, rounded down or up; `divisor` is positive.
  void noteQuotient(mlir::Value result, mlir::Value dividend, int64_t divisor, bool roundsUp);
  void assumeMultiple(mlir::Value value, int64_t factor);
  void assumeAtMost(mlir::Value value, int64_t bound);

  bool areEqual(mlir::Value a, mlir::Value b);
  bool isMultiple(mlir::Value value, int64_t factor);
  std::optional<int64_t> constantValue(mlir::Value value);
  std::optional<int64_t> upperBound(mlir::Value value);
  /// The bounded size of the whole function that equals `value`, if there is one; or else `value`.
  mlir::Value plainest(mlir::Value value);
  /// Whether `value` is known to be between 0 and `most`.
  bool liesWithin(mlir::Value value, int64_t most);

  /// How many terms and ranges have been worked out.
  size_t steps = 0;

private:
  /// From a sorted product of unknowns to its coefficient, which is not zero.
  using Polynomial = std::map<std::vector<unsigned>, int64_t>;

  /// An op's name, attributes and types, and its operands.
  using Spelling = std::pair<std::vector<const void *>, std::vector<Polynomial>>;

  struct Range {
    double least;
    double most;
  };

  struct Unknown {
    Range range;
    /// If this is not 0, the unknown is `dividend // divisor`.
    int64_t divisor = 0;
    Polynomial dividend;
    /// Set once the unknown is known to be a multiple of another.
    Polynomial replacement;
  };

  struct Quotient {
    mlir::Value dividend;
    int64_t divisor;
    bool roundsUp;
  };

  static std::optional<Polynomial> multiplyAdd(const Polynomial &a, const Polynomial &b,
                                               Polynomial sum);
  static Polynomial constant(int64_t value);

  Polynomial formula(mlir::Value value);
  std::optional<Polynomial> expand(mlir::Value value);
  mlir::Value firstSpelling(mlir::Value value);
  Polynomial opaque(mlir::Value value);
  Polynomial current(unsigned unknown);
  std::optional<Polynomial> divide(const Polynomial &dividend, int64_t divisor);
  Range rangeOf(const Polynomial &polynomial);
  Range rangeOf(unsigned unknown);
  void readNewBounds();

  std::vector<Unknown> unknowns;
  llvm::DenseMap<mlir::Value, unsigned> opaqueUnknowns;
  std::map<Spelling, mlir::Value> spellings;
  std::map<std::pair<Polynomial, int64_t>, unsigned> quotientUnknowns;
  llvm::DenseMap<mlir::Value, Quotient> quotients;
  llvm::DenseMap<mlir::Value, Polynomial> formulas;
  std::vector<std::pair<mlir::Value, int64_t>> bounds;
  /// What the first `boundsRead` of those say, in terms of the present unknowns.
  size_t boundsRead = 0;
  std::map<Polynomial, int64_t> formulaBounds;
  std::map<Polynomial, mlir::Value> outermostBounded;
  llvm::DenseMap<unsigned, int64_t> unknownBounds;
  llvm::DenseMap<unsigned, Range> ranges;
  unsigned depth = 0;
};

} // namespace tile::frontend

#endif
