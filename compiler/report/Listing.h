//===- Listing.h - A kernel's assembly, as far as a report needs it -------===//

#ifndef COMPILER_REPORT_LISTING_H
#define COMPILER_REPORT_LISTING_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringMap.h"

#include <optional>
#include <vector>

namespace tile::report {

enum class Kind : uint8_t {
  Matrix,
  GlobalLoad,
  Copy, ///< Between global and shared memory, past the registers.
  GlobalStore,
  SharedRead,
  SharedWrite,
  Spill,
  Shuffle,
  Vector,
  Scalar,
  Barrier,
  Wait,
  Branch,
};

llvm::StringRef nameOf(Kind kind);

struct Instruction {
  llvm::StringRef opcode, operands;
  Kind kind;
  /// The positions of the instructions that can come next.
  llvm::SmallVector<size_t, 2> successors;
};

using Listing = std::vector<Instruction>;

/// What the assembler says that a kernel takes. Sizes are per thread.
struct Resources {
  int64_t registers = 0;
  /// Bytes of registers that the code moves out and back for lack of room.
  int64_t spillBytes = 0;
  int64_t stackBytes = 0;
  std::optional<int64_t> scalarRegisters, scalarSpills;
};

/// How to read one vendor's assembly.
struct Syntax {
  llvm::StringLiteral name; ///< As `--emit` calls it.
  llvm::StringLiteral comment;
  /// The symbol of the kernel that starts on this line; empty on any other.
  llvm::StringRef (*kernelAt)(llvm::StringRef line);
  Kind (*classify)(llvm::StringRef opcode, llvm::StringRef operands);
  /// Control never passes these unless they have a predicate.
  llvm::ArrayRef<llvm::StringLiteral> jumps;
  /// How many of the thread's global accesses can still be under way after a wait, if it limits
  /// them. Null where a later assembler decides that.
  std::optional<size_t> (*pendingAfter)(const Instruction &wait);
  /// Null where only a later assembler knows.
  llvm::StringMap<Resources> (*readResources)(llvm::StringRef assembly);
};

const Syntax &syntaxNamed(llvm::StringRef name);

/// By symbol. The listings point into `assembly`.
llvm::StringMap<Listing> readListings(llvm::StringRef assembly, const Syntax &syntax);

/// By symbol, from the messages of `ptxas --verbose`.
llvm::StringMap<Resources> readPtxasResources(llvm::ArrayRef<std::string> notices);

/// The positions of the main loop's instructions, in an order in which a trip can pass them; none
/// if there is no loop. It is the loop that itself has most matrix instructions, or else loads.
std::vector<size_t> findMainLoop(const Listing &listing);

} // namespace tile::report

#endif
