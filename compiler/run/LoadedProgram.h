//===- LoadedProgram.h - A file's functions, compiled into this process ---===//

#ifndef COMPILER_RUN_LOADEDPROGRAM_H
#define COMPILER_RUN_LOADEDPROGRAM_H

#include "compiler/driver/Compilation.h"

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace tile {

class Simulator;
struct SimulatedDriver;

/// The host code that an object would hold, calling this process's own build of the runtime.
class LoadedProgram {
public:
  /// Null after a diagnostic.
  static std::unique_ptr<LoadedProgram> load(Compilation &compilation);
  static std::unique_ptr<LoadedProgram> load(Compilation &compilation, HostCode host);
  ~LoadedProgram();

  /// Valid while the compilation lasts, which the code itself does not need.
  const Signatures &signatures() const { return exported; }

  /// The address of an exported function, a table or `tile_last_error`. Null if there is none.
  void *lookup(llvm::StringRef symbol);

  /// The simulator's report on the last launch, if that failed.
  llvm::StringRef simulatorFault() const;
  /// Null unless the program is simulated.
  Simulator *simulator();

private:
  LoadedProgram();
  llvm::Error link(HostCode &host, llvm::TargetMachine &machine);

  Signatures exported;
  std::unique_ptr<SimulatedDriver> simulated;
  std::unique_ptr<llvm::orc::LLJIT> jit;
  void *tables = nullptr;
};

} // namespace tile

#endif
