//===- Stages.h - What `--emit` can write ---------------------------------===//

#ifndef COMPILER_DRIVER_STAGES_H
#define COMPILER_DRIVER_STAGES_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace tile {

class Compilation;

/// The stages of `target`, in order. Those of an empty target need none.
llvm::SmallVector<llvm::StringRef> stageNames(llvm::StringRef target);

/// The text or bytes of the stage that the options name.
mlir::FailureOr<std::string> emitStage(Compilation &compilation);

} // namespace tile

#endif
