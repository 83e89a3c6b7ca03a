//===- Simulator.h - Run lowered GPU code on the CPU, and check it --------===//
//
// Stands in for a GPU and its driver. Kernels work directly on host memory, of which they may
// touch only the registered buffers. docs/simulator.md lists what is checked.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_SIMULATOR_SIMULATOR_H
#define COMPILER_SIMULATOR_SIMULATOR_H

#include "compiler/simulator/Traffic.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace llvm {
class Module;
} // namespace llvm

namespace tile {

/// The arguments of `cuTensorMapEncodeTiled`, with the driver's values for its enumerations.
struct TiledTensorMapArguments {
  unsigned dataType = 0;
  unsigned rank = 0;
  void *globalAddress = nullptr;
  const uint64_t *globalDim = nullptr;      ///< `rank` sizes, innermost first.
  const uint64_t *globalStrides = nullptr;  ///< `rank - 1` strides, in bytes.
  const uint32_t *boxDim = nullptr;         ///< `rank` sizes.
  const uint32_t *elementStrides = nullptr; ///< `rank` steps.
  unsigned interleave = 0;
  unsigned swizzle = 0;
  unsigned l2Promotion = 0;
  unsigned oobFill = 0;
};

/// One simulated device. Not for use by two threads at once.
class Simulator {
public:
  /// Few, so that a persistent kernel loops even on a small problem.
  unsigned processorCount = 4;
  /// By kernel. Launches add to it if it is there.
  std::optional<std::map<std::string, Traffic>> traffic;

  Simulator();
  ~Simulator();
  Simulator(const Simulator &) = delete;
  Simulator &operator=(const Simulator &) = delete;

  /// Takes a copy of the kernels of an optimised device module, in place of any of the same name.
  /// Each is compiled at its first launch. An AMD kernel names its chip in `target-cpu`.
  llvm::Error load(const llvm::Module &module);

  /// Lets kernels access `bytes` bytes at `address`. Buffers may overlap: an access is good if one
  /// of them allows it.
  void addBuffer(llvm::StringRef name, const void *address, uint64_t bytes, bool writable);
  /// Says that no launch which the next may overlap writes that buffer.
  void settleLastBuffer();
  void clearBuffers();

  /// Fills the 128 bytes at `map`, or says which of the driver's rules the arguments break.
  static llvm::Error encodeTensorMap(void *map, const TiledTensorMapArguments &arguments);

  /// Runs a kernel to its end. `parameters` is as for `cuLaunchKernel`: the address of each value.
  /// The first fault stops the launch. Its message reads `file:line:column: error: ...` if the
  /// module has source lines, and `error: ...` if not; notes may follow on further lines.
  /// `overlapsEarlier` stands for the launch attribute that lets a kernel start early.
  llvm::Error launch(llvm::StringRef symbol, uint64_t blocks, unsigned threads,
                     unsigned sharedBytes, void **parameters, bool overlapsEarlier = false);

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace tile

#endif
