//===- Search.h - Which settings to try, in which order -------------------===//

#ifndef COMPILER_TUNE_SEARCH_H
#define COMPILER_TUNE_SEARCH_H

#include "compiler/driver/Tunables.h"

#include "mlir/IR/BuiltinOps.h"

namespace tile {

struct Knob {
  std::string name;
  bool isHint = false;
  std::string usual; ///< What the source gives it. Empty for a hint that is left to the compiler.
  std::vector<std::string> values;
};

/// The constants, and every hint of each loop in `defaults`, which holds the variant. If `only`
/// names anything, just the knobs that have one of those names, loops or hints.
std::vector<Knob> findKnobs(const Tunables &tunables, mlir::ModuleOp defaults, bool hasHints,
                            llvm::ArrayRef<std::string> only);

/// What is known of one shape.
struct Standing {
  Settings best;
  /// Settings that were timed and not rejected, with their time over the default's.
  std::map<Settings, double> ratios;
};

enum class Offer : uint8_t { Taken, Declined, Full };

/// Offers settings, the most promising first, until the taker is full or there are no more.
void search(llvm::ArrayRef<Knob> knobs, llvm::ArrayRef<Standing> standings,
            llvm::function_ref<Offer(const Settings &)> offer);

} // namespace tile

#endif
