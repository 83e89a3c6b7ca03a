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
  /// With that too: by kernel, what the source calls each of its views. A name may be empty.
  llvm::StringMap<std::vector<std::string>> viewNames;
  std::vector<std::string> visibleSymbols; ///< What an object shows beside the exported functions.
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

  // The steps of the above, for modules that are put together from the input.

  /// After `load`, reads the same input with other options.
  mlir::OwningOpRef<mlir::ModuleOp> loadAgain(const FrontendOptions &options);
  mlir::LogicalResult outline(mlir::ModuleOp module);
  mlir::FailureOr<HostCode> compile(mlir::ModuleOp outlined, llvm::ArrayRef<std::string> targets,
                                    llvm::LLVMContext &llvmContext);
  /// The host code alone, which lacks its tables.
  mlir::FailureOr<HostCode> lowerHost(mlir::ModuleOp outlined, llvm::LLVMContext &llvmContext);

  /// The files read so far, the input first.
  llvm::SourceMgr &sourceFiles() { return sources; }
  mlir::MLIRContext &mlirContext() { return context; }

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
  mlir::ScopedDiagnosticHandler printer;
  std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace tile

#endif
