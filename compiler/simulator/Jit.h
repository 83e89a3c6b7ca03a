//===- Jit.h - Compile kernels for the host -------------------------------===//

#ifndef COMPILER_SIMULATOR_JIT_H
#define COMPILER_SIMULATOR_JIT_H

#include "compiler/simulator/Site.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MemoryBufferRef.h"

#include <deque>

namespace llvm {
class TargetMachine;
namespace orc {
class LLJIT;
} // namespace orc
} // namespace llvm

namespace tile::sim {

struct CompiledKernel {
  std::deque<Site> sites;
  void (*runThread)(void **parameters) = nullptr;
  unsigned parameterCount = 0;
  size_t stackBytes = 0;
  /// The module's own data, which a pointer may choose in place of a tensor's.
  llvm::StringMap<llvm::ArrayRef<char>> globals;
};

class Jit {
public:
  static llvm::Expected<std::unique_ptr<Jit>> create();
  ~Jit();

  /// Compiles the kernel `symbol` of a device module. The code lives as long as this object.
  llvm::Expected<std::unique_ptr<CompiledKernel>> compile(llvm::MemoryBufferRef bitcode,
                                                          llvm::StringRef symbol,
                                                          const InstructionSet &instructions);

private:
  std::unique_ptr<llvm::TargetMachine> host;
  std::unique_ptr<llvm::orc::LLJIT> jit;
  unsigned compiledCount = 0;
};

} // namespace tile::sim

#endif
