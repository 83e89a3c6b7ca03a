//===- Run.h - The command that calls a function on files -----------------===//

#ifndef COMPILER_RUN_RUN_H
#define COMPILER_RUN_RUN_H

#include "compiler/driver/Compilation.h"

namespace tile {

mlir::LogicalResult runOnFiles(Compilation &compilation);

} // namespace tile

#endif
