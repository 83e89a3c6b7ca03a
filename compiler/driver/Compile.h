//===- Compile.h - The command that writes objects and stages -------------===//

#ifndef COMPILER_DRIVER_COMPILE_H
#define COMPILER_DRIVER_COMPILE_H

#include "compiler/driver/Compilation.h"

namespace tile {

mlir::LogicalResult compileToFiles(Compilation &compilation);

} // namespace tile

#endif
