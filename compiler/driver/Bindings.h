//===- Bindings.h - What other languages call an export through -----------===//

#ifndef COMPILER_DRIVER_BINDINGS_H
#define COMPILER_DRIVER_BINDINGS_H

#include "compiler/driver/Compilation.h"

namespace tile {

/// Adds `tile_signature_f` and `tile_packed_f` for each export, and tvm-ffi's entry points if they
/// are asked for (docs/embedding.md).
void addBindings(HostCode &host, const Options &options);

} // namespace tile

#endif
