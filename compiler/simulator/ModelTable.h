//===- ModelTable.h - Find an instruction's model by its name -------------===//

#ifndef COMPILER_SIMULATOR_MODELTABLE_H
#define COMPILER_SIMULATOR_MODELTABLE_H

#include "compiler/simulator/Site.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Regex.h"

namespace tile::sim {

/// The whole name, then what each group of its pattern matched.
using Match = llvm::ArrayRef<llvm::StringRef>;

/// The value of a group that matched digits, or `absent` if it matched nothing.
inline unsigned numberIn(llvm::StringRef group, unsigned absent = 0) {
  unsigned number = 0;
  return group.getAsInteger(10, number) ? absent : number;
}

/// A regular expression for a whole name, in which a dot stands for itself.
class Pattern {
public:
  explicit Pattern(llvm::StringRef text);
  bool match(llvm::StringRef text, llvm::SmallVectorImpl<llvm::StringRef> &groups) const;
  std::string substitute(llvm::StringRef replacement, llvm::StringRef text) const {
    return regex.sub(replacement, text);
  }

private:
  llvm::StringRef opcode;
  llvm::Regex regex;
  /// The groups of each text tried, or none if it did not match. Kernels repeat a few names.
  mutable llvm::StringMap<llvm::SmallVector<llvm::StringRef, 0>> known;
};

struct ModelEntry {
  const char *pattern;
  /// Gives `site` its model, and returns the number of operands that the instruction must have.
  size_t (*bind)(Match match, Site &site);
};

class ModelTable {
public:
  ModelTable(std::initializer_list<llvm::ArrayRef<ModelEntry>> families);
  /// Gives a site that has its name and operands the first model that matches.
  llvm::Error bind(Site &site) const;

private:
  std::vector<std::pair<Pattern, const ModelEntry *>> models;
};

} // namespace tile::sim

#endif
