//===- Embedded.h - The runtime as data, for the compiler to copy out -----===//

#ifndef RUNTIME_EMBEDDED_EMBEDDED_H
#define RUNTIME_EMBEDDED_EMBEDDED_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The runtime, as a static library.
extern const unsigned char tile_runtime_archive[];
extern const size_t tile_runtime_archive_size;

/// The text of tile.h, with a null at its end.
extern const char tile_runtime_header[];

#ifdef __cplusplus
}
#endif

#endif
