//===- Embedded.c - The runtime as data, for the compiler to copy out -----===//

#include "runtime/embedded/Embedded.h"

alignas(8) const unsigned char tile_runtime_archive[] = {
#embed "runtime.a"
};
const size_t tile_runtime_archive_size = sizeof tile_runtime_archive;

const char tile_runtime_header[] = {
#embed "../tile.h" suffix(, 0)
};
