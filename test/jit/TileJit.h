//===- TileJit.h - Compile in process, for tests that call through ctypes -===//
//
// build/lib/libtile-jit.so (target `tile-jit`) gives the functions that `tilec -o NAME.so` would
// export, with the same signatures, for `cpu` or for a GPU target in the simulator.
//
// Tensors and the workspace are host memory. When simulated, their device type may be TILE_CPU or
// a GPU's, a kernel may touch only the span of each tensor that it is passed, and a fault makes
// the call return TILE_ERROR_DRIVER with the located report in `tile_last_error()`.
//
//===----------------------------------------------------------------------===//

#ifndef TEST_JIT_TILEJIT_H
#define TEST_JIT_TILEJIT_H

extern "C" {

struct tile_jit;

/// Compiles as `tilec` would with these arguments, which do not include the program's name:
/// `FILE [--target T] [--simulate] [-D NAME=VALUE]... [-I DIR]...`. Null on failure.
tile_jit *tile_jit_compile(int argc, const char *const *argv);

/// The errors, warnings and remarks of the last `tile_jit_compile`, as `tilec` prints them.
const char *tile_jit_diagnostics();

/// The address of a symbol that the library would export; null if there is none.
void *tile_jit_lookup(tile_jit *program, const char *name);

/// Starts to count a simulated program's traffic, on a device with this many multiprocessors or,
/// for 0, the usual number.
void tile_jit_count_traffic(tile_jit *program, int processors);

/// Ends that. The JSON has each kernel that ran, with what `--report=json` calls its "traffic".
const char *tile_jit_take_traffic(tile_jit *program);

void tile_jit_destroy(tile_jit *program);
}

#endif
