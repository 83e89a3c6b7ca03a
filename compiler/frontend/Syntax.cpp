//===- Syntax.cpp - The syntax tree of a .tile file -----------------------===//

#include "compiler/frontend/Syntax.h"

#include <array>

namespace tile::frontend {

llvm::StringRef spelling(Operator op) {
  static constexpr std::array spellings = {
      "+",      "-",   "*",  "/",   "//", "%", "**", "@",       "<<",      ">>",
      "&",      "|",   "^",  "==",  "!=", "<", "<=", ">",       ">=",      "is",
      "is not", "and", "or", "not", "-",  "+", "~",  "minimum", "maximum", "cdiv"};
  static_assert(spellings.size() == static_cast<size_t>(Operator::CeilDivide) + 1);
  return spellings[static_cast<size_t>(op)];
}

void Expr::forEachName(llvm::function_ref<void(const Expr &)> visit) const {
  if (kind == Kind::Name)
    visit(*this);
  for (const Expr &operand : kind == Kind::Call ? arguments() : llvm::ArrayRef(operands))
    operand.forEachName(visit);
}

} // namespace tile::frontend
