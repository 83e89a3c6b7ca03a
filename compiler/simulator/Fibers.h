//===- Fibers.h - Cooperative threads on one host thread ------------------===//

#ifndef COMPILER_SIMULATOR_FIBERS_H
#define COMPILER_SIMULATOR_FIBERS_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/Memory.h"

#include <memory>
#include <vector>

namespace tile::sim {

/// The fiber woken last runs first, so a warp keeps the host's cache until it has to wait for
/// another. The order is the same on every run.
class Fibers {
public:
  /// Makes sure of `count` stacks of `stackBytes` each.
  llvm::Error reserve(unsigned count, size_t stackBytes);

  /// Runs `body` on the first `count` fibers, and returns when none can go on.
  void run(unsigned count, llvm::function_ref<void()> body);

  unsigned current() const { return running; }
  void suspend();
  /// `fiber` must be suspended, or be the current one and about to suspend.
  void wake(unsigned fiber) { ready.push_back(fiber); }
  /// Returns from `run` at once. No stack is unwound.
  [[noreturn]] void abandon();

private:
  llvm::sys::OwningMemoryBlock stacks;
  size_t stackCount = 0;
  size_t stackStride = 0;

  llvm::function_ref<void()> entry;
  std::vector<void *> contexts; ///< One for each fiber, then the caller of `run`.
  std::vector<unsigned> ready;
  unsigned running = 0;
  unsigned previous = 0;
};

/// Each stack takes two of the 65,530 mappings that Linux gives a process by default. So stacks
/// belong to a launch, and between launches the process keeps one set for all its simulators.
struct BorrowedFibers {
  BorrowedFibers();
  ~BorrowedFibers();

  std::unique_ptr<Fibers> fibers;
};

} // namespace tile::sim

#endif
