//===- Pool.h - Candidates that share their kernels and one library -------===//
//
// Most candidates differ from another in one launch, and many in none: a hint
// may change nothing. A kernel is known by the code that it lowers to, which
// costs a tenth of compiling it, so that each is compiled once.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_TUNE_POOL_H
#define COMPILER_TUNE_POOL_H

#include "compiler/driver/KernelCode.h"
#include "compiler/tune/Case.h"

namespace tile {

/// The function that empties a GPU's caches before each timing.
mlir::OwningOpRef<mlir::ModuleOp> loadSweep(mlir::MLIRContext &context);

/// The bytes of a library in which the measuring program can call any export by its table.
mlir::FailureOr<std::string> linkForMeasuring(Compilation &compilation, HostCode &host);

class Pool {
public:
  explicit Pool(Compilation &compilation);

  struct Member {
    std::string symbol; ///< Of its table in the library.
    size_t operations;  ///< In its lowered kernels, as a measure of the time to compile them.
    std::vector<std::string> kernels;
    mlir::OwningOpRef<mlir::func::FuncOp> function;
  };

  /// Takes the one function of `module`, less the launches that none of `calls` can reach. Equal
  /// code gives the same member. Null after an error.
  const Member *add(mlir::ModuleOp module, llvm::ArrayRef<const Case *> calls);

  /// Compiles those kernels of `members` that are new, and calls `onProgress` after each.
  void compile(llvm::ArrayRef<const Member *> members,
               llvm::function_ref<void(size_t done, size_t count)> onProgress);
  /// The error that a kernel of the member gave, if any did.
  std::string failureOf(const Member &member) const;

  /// The bytes of a library with these members, which are compiled, and with the cache sweep.
  mlir::FailureOr<std::string> link(llvm::ArrayRef<const Member *> members);

private:
  struct Kernel {
    mlir::OwningOpRef<mlir::func::FuncOp> function;
    size_t operations = 0;
    std::optional<KernelCode> code;
  };

  /// The name of the pool's kernel that is equal to this one.
  mlir::FailureOr<std::string> intern(mlir::func::FuncOp kernel, llvm::StringRef stem);
  const Member *addNamed(mlir::ModuleOp module, llvm::ArrayRef<const Case *> calls,
                         llvm::StringRef name);

  Compilation &compilation;
  std::string target;
  std::map<std::string, Kernel> kernels;
  llvm::DenseMap<uint64_t, std::string> kernelsByText; ///< By its hash, lowered or not.
  std::map<uint64_t, Member> members;
};

} // namespace tile

#endif
