//===- Tunables.h - What tuning may change in a function ------------------===//

#ifndef COMPILER_DRIVER_TUNABLES_H
#define COMPILER_DRIVER_TUNABLES_H

#include "compiler/driver/TuningFile.h"
#include "compiler/frontend/Syntax.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/SourceMgr.h"

namespace tile {

/// Read from the source of an exported function and of all that it names, however indirectly.
struct Tunables {
  struct Constant {
    std::string name;
    std::vector<std::string> choices; ///< The default first.
  };
  struct Loop {
    std::string name; ///< `f.2` is the second `for` in the text of `f`.
    mlir::Location location;
    bool isGrid;
  };

  /// Changes with that source, but not with its comments, its layout or the alternatives in `tune`.
  std::string fingerprint;
  Settings defines;                ///< The `-D` options that concern it.
  std::vector<Constant> constants; ///< Those that `-D` leaves free.
  std::vector<Loop> loops;

  /// Why this is no setting of the function, or nothing.
  std::string findFault(llvm::StringRef name, llvm::StringRef value) const;
};

/// The syntax of a program that has been loaded without error.
class ProgramSource {
public:
  /// Holds no function if the input is MLIR text.
  ProgramSource(const llvm::SourceMgr &sources, mlir::MLIRContext &context);

  /// Nothing if there is no such export.
  std::optional<Tunables> tunablesOf(llvm::StringRef function,
                                     llvm::ArrayRef<std::string> defines) const;

private:
  std::vector<frontend::SourceFile> files;
};

} // namespace tile

#endif
