//===- Memory.h - Where `tilec run` keeps tensors during a call -----------===//

#ifndef COMPILER_RUN_MEMORY_H
#define COMPILER_RUN_MEMORY_H

#include "llvm/Support/Error.h"

#include <memory>
#include <string>

namespace tile {

/// Allocations are aligned for a workspace, and last as long as this does.
class Memory {
public:
  static std::unique_ptr<Memory> onHost();
  /// On the first CUDA device, whose primary context becomes this thread's.
  static llvm::Expected<std::unique_ptr<Memory>> onCuda();
  /// On the first HIP device, which becomes this thread's.
  static llvm::Expected<std::unique_ptr<Memory>> onHip();

  virtual ~Memory() = default;

  /// `bytes` is not 0.
  virtual llvm::Expected<void *> allocate(size_t bytes, uint8_t fill) = 0;
  virtual llvm::Error write(void *address, llvm::StringRef contents) = 0;
  virtual llvm::Error read(const void *address, std::string &contents) = 0;
  /// Waits for the launches so far, and reports any that failed.
  virtual llvm::Error finish() = 0;
};

} // namespace tile

#endif
