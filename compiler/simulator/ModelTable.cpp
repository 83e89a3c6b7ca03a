//===- ModelTable.cpp - Find an instruction's model by its name -----------===//

#include "compiler/simulator/ModelTable.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <mutex>

using namespace llvm;

namespace tile::sim {

Pattern::Pattern(StringRef text)
    : opcode(text.take_while(isAlnum)), regex("^" + join(split(text, '.'), "\\.") + "$") {}

bool Pattern::match(StringRef text, SmallVectorImpl<StringRef> &groups) const {
  if (!text.starts_with(opcode))
    return false;
  static std::mutex lock;
  std::scoped_lock alone(lock);
  auto [entry, isNew] = known.try_emplace(text);
  if (isNew)
    regex.match(entry->first(), &entry->second);
  groups.assign(entry->second);
  return !groups.empty();
}

ModelTable::ModelTable(std::initializer_list<ArrayRef<ModelEntry>> families) {
  for (ArrayRef<ModelEntry> family : families)
    for (const ModelEntry &entry : family)
      models.emplace_back(Pattern(entry.pattern), &entry);
}

Error ModelTable::bind(Site &site) const {
  SmallVector<StringRef, 8> groups;
  for (const auto &[pattern, entry] : models) {
    if (!pattern.match(site.name, groups))
      continue;
    size_t given = site.operands.size();
    size_t wanted = entry->bind(groups, site);
    if (given != wanted)
      return createStringError(formatv("it takes {0} operands, not {1}", wanted, given));
    return Error::success();
  }
  return createStringError("there is no model of it");
}

} // namespace tile::sim
