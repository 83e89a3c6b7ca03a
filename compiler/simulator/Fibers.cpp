//===- Fibers.cpp - Cooperative threads on one host thread ----------------===//

#include "compiler/simulator/Fibers.h"

#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Process.h"

#include <boost/context/detail/fcontext.hpp>
#include <mutex>
#include <sys/mman.h>

namespace context = boost::context::detail;
using llvm::sys::Memory;

namespace tile::sim {

llvm::Error Fibers::reserve(unsigned count, size_t stackBytes) {
  size_t page = llvm::sys::Process::getPageSizeEstimate();
  // One page is a guard, and one gives room to stagger the tops.
  size_t stride = llvm::alignTo(stackBytes, page) + 2 * page;
  if (count <= stackCount && stride <= stackStride)
    return llvm::Error::success();

  stackCount = 0;
  // Assigning to an OwningMemoryBlock does not unmap what it held.
  std::error_code error = stacks.release();
  if (!error)
    stacks = llvm::sys::OwningMemoryBlock(Memory::allocateMappedMemory(
        count * stride, nullptr, Memory::MF_READ | Memory::MF_WRITE, error));
  for (size_t fiber = 0; fiber < count && !error; ++fiber)
    if (mprotect(static_cast<char *>(stacks.base()) + fiber * stride, page, PROT_NONE) != 0)
      error = llvm::errnoAsErrorCode();
  if (error)
    return llvm::createStringError("error: no memory for the stacks of simulated threads: " +
                                   error.message());
  stackCount = count;
  stackStride = stride;
  return llvm::Error::success();
}

void Fibers::run(unsigned count, llvm::function_ref<void()> body) {
  auto start = [](context::transfer_t from) {
    auto &self = *static_cast<Fibers *>(from.data);
    self.contexts[self.previous] = from.fctx;
    self.entry();
    self.suspend();
  };

  entry = body;
  contexts.resize(count + 1);
  ready.clear();
  for (size_t fiber = count; fiber-- > 0;) {
    // Tops at one offset in their pages would all fall in the same cache sets.
    size_t size = stackStride - fiber * 320 % 4096;
    char *bottom = static_cast<char *>(stacks.base()) + fiber * stackStride;
    contexts[fiber] = context::make_fcontext(bottom + size, size, start);
    ready.push_back(fiber);
  }
  running = count;
  suspend();
}

void Fibers::suspend() {
  previous = running;
  if (ready.empty()) {
    running = contexts.size() - 1;
  } else {
    running = ready.back();
    ready.pop_back();
  }
  if (running == previous)
    return;
  context::transfer_t from = context::jump_fcontext(contexts[running], this);
  contexts[previous] = from.fctx;
}

void Fibers::abandon() {
  ready.clear();
  suspend();
  llvm_unreachable("an abandoned fiber is never resumed");
}

static std::mutex spareLock;
static std::unique_ptr<Fibers> spare;

BorrowedFibers::BorrowedFibers() {
  std::scoped_lock alone(spareLock);
  fibers = spare ? std::move(spare) : std::make_unique<Fibers>();
}

BorrowedFibers::~BorrowedFibers() {
  std::scoped_lock alone(spareLock);
  std::swap(spare, fibers);
}

} // namespace tile::sim
