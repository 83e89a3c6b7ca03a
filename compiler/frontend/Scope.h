//===- Scope.h - The variables of one call --------------------------------===//

#ifndef COMPILER_FRONTEND_SCOPE_H
#define COMPILER_FRONTEND_SCOPE_H

#include "compiler/frontend/Objects.h"

#include "llvm/ADT/MapVector.h"

namespace tile::frontend {

/// Remembers each assignment, so that a branch or a loop's body can be compiled and then undone.
/// Names must outlive the scope.
class Scope {
public:
  using Bindings = llvm::MapVector<llvm::StringRef, Object>;

  const Object *find(llvm::StringRef name) const {
    auto found = variables.find(name);
    return found == variables.end() ? nullptr : &found->second;
  }

  void set(llvm::StringRef name, Object value) {
    const Object *old = find(name);
    history.emplace_back(name, old ? std::optional(*old) : std::nullopt);
    variables[name] = std::move(value);
  }

  auto names() const { return llvm::make_first_range(variables); }

  size_t mark() const { return history.size(); }

  /// Goes back to `mark`, and returns what the names assigned since then held.
  Bindings undo(size_t mark) {
    Bindings assigned;
    for (const auto &entry : llvm::drop_begin(history, mark))
      assigned.try_emplace(entry.first, variables[entry.first]);
    for (; history.size() > mark; history.pop_back()) {
      auto &[name, old] = history.back();
      if (old)
        variables[name] = std::move(*old);
      else
        variables.erase(name);
    }
    return assigned;
  }

private:
  llvm::DenseMap<llvm::StringRef, Object> variables;
  std::vector<std::pair<llvm::StringRef, std::optional<Object>>> history;
};

} // namespace tile::frontend

#endif
