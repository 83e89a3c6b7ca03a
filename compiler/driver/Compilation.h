//===- Compilation.h - One input file on its way to host code -------------===//

#ifndef COMPILER_DRIVER_COMPILATION_H
#define COMPILER_DRIVER_COMPILATION_H

#include "compiler/driver/Options.h"
#include "lowering/host/Tables.h"

#include "mlir/IR/Diagnostics.h"

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace tile {

/// The symbol that a simulated image's driver must be given.
inline constexpr llvm::StringLiteral simulatedDriverSymbol = "tile.simulator";

/// Everything that an object holds but the runtime.
struct HostCode {
  Signatures signatures; ///< Valid while the compilation lasts.
  std::unique_ptr<llvm::Module> module;
  std::unique_ptr<llvm::Module> simulatedKernels; ///< With `Options::simulate`.
};

/// Every failure has been reported, to the stream given at the start, by the time it is returned.
class Compilation {
public:
  Compilation(Options options, llvm::raw_ostream &diagnostics);
  ~Compilation();

  const Options &options() const { return givenOptions; }
  llvm::TargetMachine &hostMachine() { return *machine; }

  /// The input in the tile dialect.
  mlir::OwningOpRef<mlir::ModuleOp> load();

  /// The input with its kernels outlined, less the variants that serve none of the targets.
  mlir::OwningOpRef<mlir::ModuleOp> loadOutlined();

  GpuOptions gpuOptions(llvm::StringRef target) const;

  /// Compiles the input for all the targets.
  mlir::FailureOr<HostCode> compile(llvm::LLVMContext &llvmContext);

  /// Turns PTX into a cubin.
  mlir::FailureOr<std::string> assemble(llvm::StringRef ptx, llvm::StringRef target);

  /// The code object that HIP loads.
  mlir::FailureOr<std::string> linkCodeObject(const DeviceCode &code, const GpuOptions &options);

  mlir::LogicalResult runPass(mlir::ModuleOp module, std::unique_ptr<mlir::Pass> pass);

  /// For a message that concerns no place in the source.
  mlir::Location nowhere() { return mlir::UnknownLoc::get(&context); }
  mlir::LogicalResult report(llvm::Error error);

private:
  mlir::LogicalResult addCpuImage(mlir::ModuleOp kernels, HostCode &host,
                                  std::vector<Image> &images);
  mlir::LogicalResult addGpuImages(mlir::ModuleOp kernels, llvm::StringRef target, HostCode &host,
                                   std::vector<Image> &images);

  Options givenOptions;
  llvm::SourceMgr sources;
  mlir::MLIRContext context;
  mlir::SourceMgrDiagnosticHandler locatedHandler;
  mlir::ScopedDiagnosticHandler unlocatedHandler;
  std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace tile

#endif
