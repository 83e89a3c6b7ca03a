//===- Measure.c - The measuring program as data, for tilec to copy out ---===//

#include <stddef.h>

const unsigned char tile_measure_program[] = {
#embed "tile-measure"
};
const size_t tile_measure_program_size = sizeof tile_measure_program;
