//===- Site.h - An instruction that the simulator carries out itself ------===//
//
// Compiled kernels run natively, except at sites: memory accesses, target intrinsics and inline
// assembly. There the kernel writes the operands to its frame, an array of 8-byte slots, calls the
// site's model, and reads the results back.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_SIMULATOR_SITE_H
#define COMPILER_SIMULATOR_SITE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace tile::sim {

class Block;
struct Thread;

/// The value `(frame[slot] & mask) + constant`. One of more than 8 bytes fills the next slots too.
struct Operand {
  unsigned slot = 0;
  uint64_t mask = 0;
  uint64_t constant = 0;
  unsigned bytes = 0;

  static Operand immediate(uint64_t value);
};

/// Carries the ticket of late results (LateResults.h), to a site and back.
constexpr Operand ticketOperand{0, UINT32_MAX, 0};
/// Takes results that nobody wants.
constexpr Operand discardedOperand{1, 0, 0};
constexpr unsigned firstFreeSlot = 2;

inline Operand Operand::immediate(uint64_t value) { return {discardedOperand.slot, 0, value}; }

using Model = std::function<void(Thread &)>;

struct Site {
  std::string name;
  std::string location; ///< `file:line:column`, or empty.
  Operand predicate = Operand::immediate(1);
  llvm::SmallVector<Operand, 2> operands;
  Model model; ///< Empty if the instruction has no effect here.

  bool isAtomic = false;
  /// Results that are tied to arguments keep their values, so the model never sees them.
  bool passesThrough = false;
  /// The results may not be used until the thread has finished the site's ticket.
  bool hasLateResults = false;
  /// Only a kernel that may start before the earlier ones end has this instruction.
  bool impliesOverlap = false;
};

/// A call of a target intrinsic or of inline assembly.
struct TargetCall {
  llvm::StringRef text; ///< The intrinsic's name without type suffixes, or the assembly.
  bool isAssembly = false;
  llvm::StringRef resultType; ///< Of a floating-point result: `f32`, `bf16x2` and so on.
  /// The results, then the arguments. An argument that is tied to a result shares its slot.
  llvm::SmallVector<Operand> values;
  unsigned resultCount = 0;
};

/// What a vendor's models keep for one block.
class BlockState {
public:
  virtual ~BlockState() = default;
  /// Called by the last thread to exit, to report work that is still under way.
  virtual void checkExit(Block &block) = 0;
};

/// How shared memory serves one kind of access.
struct BankRule {
  unsigned banks = 32; ///< Of 4 bytes.
  /// The lanes of a 16-byte access that are served together, for each group in the first 32. If
  /// there are none, and for other sizes, they are as many consecutive lanes as fill the banks.
  llvm::ArrayRef<uint32_t> wideGroups = {};
};

/// All that the simulator knows about one kind of GPU.
struct InstructionSet {
  unsigned warpSize;
  unsigned maxThreads;
  unsigned maxSharedBytes;
  /// Fills in everything but the site's location, or says why the call has no model.
  llvm::Error (*decode)(const TargetCall &call, Site &site);
  std::unique_ptr<BlockState> (*startBlock)(Block &block);
  /// What a release fence for the block, or a wider scope, does. Null if barriers need none.
  void (*release)(Thread &thread) = nullptr;
  BankRule readBanks = {}, writeBanks = {};
};

} // namespace tile::sim

#endif
