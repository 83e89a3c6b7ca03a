//===- Meanings.h - What each expression stood for, for an editor ---------===//

#ifndef COMPILER_FRONTEND_MEANINGS_H
#define COMPILER_FRONTEND_MEANINGS_H

#include "mlir/IR/Location.h"

#include <string>

namespace tile::frontend {

class Emitter;
struct Object;

class Meanings {
public:
  /// Notes that the expression `source`, which is located at `place`, has stood for `object`.
  void note(const Emitter &e, mlir::Location place, llvm::StringRef source, const Object &object);

  /// A line such as `acc: f32[m, 64]  # m <= 128` for each expression at `place`, and for each type
  /// that variants and calls give it.
  llvm::ArrayRef<std::string> at(mlir::Location place) const;

private:
  llvm::DenseMap<mlir::Location, llvm::SmallVector<std::string, 1>> lines;
};

} // namespace tile::frontend

#endif
