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

void Expr::forEachPart(llvm::function_ref<void(const Expr &)> visit) const {
  visit(*this);
  for (const Expr &operand : operands)
    operand.forEachPart(visit);
}

void Stmt::forEachExpr(llvm::function_ref<void(const Expr &)> visit) const {
  for (const Expr &expr : exprs)
    expr.forEachPart(visit);
  for (const Stmt &inner : llvm::concat<const Stmt>(body, orElse))
    inner.forEachExpr(visit);
}

void Expr::forEachNameAssigned(llvm::function_ref<void(const Expr &)> visit) const {
  if (kind == Kind::Name)
    visit(*this);
  else if (kind == Kind::Tuple)
    for (const Expr &item : operands)
      item.forEachNameAssigned(visit);
}

void Stmt::forEachTarget(llvm::function_ref<void(const Expr &)> visit) const {
  if (kind == Kind::Assign || kind == Kind::Update || kind == Kind::For)
    for (const Expr &target : llvm::ArrayRef(exprs).drop_back())
      target.forEachNameAssigned(visit);
  for (const Stmt &inner : llvm::concat<const Stmt>(body, orElse))
    inner.forEachTarget(visit);
}

} // namespace tile::frontend
