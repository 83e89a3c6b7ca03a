//===- Syntax.h - The syntax tree of a .tile file -------------------------===//

#ifndef COMPILER_FRONTEND_SYNTAX_H
#define COMPILER_FRONTEND_SYNTAX_H

#include "mlir/IR/Location.h"

#include <optional>
#include <string>
#include <vector>

namespace tile::frontend {

enum class Operator : uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  FloorDivide,
  Modulo,
  Power,
  MatMul,
  ShiftLeft,
  ShiftRight,
  BitAnd,
  BitOr,
  BitXor,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Is,
  IsNot,
  And,
  Or,
  Not,
  Negate,
  Plus,
  Invert,
  // Spelled as calls.
  Minimum,
  Maximum,
  CeilDivide,
};

llvm::StringRef spelling(Operator op);

struct Expr {
  enum class Kind : uint8_t {
    Omitted,     ///< A bound that a slice leaves out.
    Name,        ///< `text`, which may be `True`, `False` or `None`.
    Integer,     ///< `integer`
    Float,       ///< `real`
    String,      ///< `text`
    Tuple,       ///< The items.
    Unary,       ///< One operand and one operator.
    Binary,      ///< Two operands and one operator.
    Comparison,  ///< A chain, with an operator between each two operands.
    Conditional, ///< The condition, then the value if it holds, then the other.
    Call,        ///< The callee, then the arguments.
    Keyword,     ///< The argument `text=operand`.
    Subscript,   ///< The base, then the indices.
    Slice,       ///< The two bounds.
    Attribute,   ///< `operand.text`
  };

  Expr(Kind kind, mlir::Location location) : kind(kind), location(location) {}

  bool isName(llvm::StringRef name) const { return kind == Kind::Name && text == name; }
  bool isCallOf(llvm::StringRef name) const {
    return kind == Kind::Call && operands.front().isName(name);
  }
  bool isBinary(Operator op) const { return kind == Kind::Binary && operators.front() == op; }
  /// The arguments of a call or the indices of a subscript.
  llvm::ArrayRef<Expr> arguments() const { return llvm::ArrayRef(operands).drop_front(); }
  /// Visits the names that the expression reads, except those that it calls.
  void forEachName(llvm::function_ref<void(const Expr &)> visit) const;
  /// Visits the names that an assignment to the expression sets.
  void forEachNameAssigned(llvm::function_ref<void(const Expr &)> visit) const;
  /// Visits the expression and all its parts.
  void forEachPart(llvm::function_ref<void(const Expr &)> visit) const;

  Kind kind;
  mlir::Location location;
  llvm::StringRef source;
  std::string text;
  uint64_t integer = 0;
  double real = 0;
  unsigned height = 0;
  llvm::SmallVector<Operator, 1> operators;
  std::vector<Expr> operands;
};

struct Stmt {
  enum class Kind : uint8_t {
    Evaluate, ///< One expression.
    Assign,   ///< The targets, then the value.
    Update,   ///< `target op= value`
    If,       ///< The condition, `body` and `orElse`.
    For,      ///< The target, what it runs over, and `body`.
    While,    ///< The condition and `body`.
    Assert,   ///< The condition, and perhaps a message.
    Return,   ///< Perhaps a value.
    Continue,
    Pass,
  };

  Stmt(Kind kind, mlir::Location location) : kind(kind), location(location) {}

  /// Visits every expression in the statement, and every part of one.
  void forEachExpr(llvm::function_ref<void(const Expr &)> visit) const;
  /// Visits the names that the statement, or one inside it, assigns or loops with.
  void forEachTarget(llvm::function_ref<void(const Expr &)> visit) const;

  Kind kind;
  mlir::Location location;
  Operator op = Operator::Add;
  /// The statement is, or is an `if` that holds, a `continue` or `return`.
  bool mayExit = false;
  /// No path through the statement reaches the next one.
  bool mustExit = false;
  /// The same holds for one of the branches of an `if`.
  bool hasExitingBranch = false;
  std::vector<Expr> exprs;
  std::vector<Stmt> body;
  std::vector<Stmt> orElse;
};

struct Parameter {
  std::string name;
  mlir::Location location;
  std::optional<Expr> type;
  std::optional<Expr> defaultValue;
};

struct Function {
  explicit Function(mlir::Location location) : location(location) {}

  std::string name;
  mlir::Location location;
  bool isExported = false;
  /// The calls of `variant`, from the top down.
  std::vector<Expr> variants;
  std::vector<Parameter> parameters;
  std::string doc;
  std::vector<Stmt> body;
};

/// `from module import name as alias`
struct Import {
  std::string module;
  mlir::Location moduleLocation;
  std::string name;
  std::string alias;
  mlir::Location location;
};

struct SourceFile {
  std::vector<Import> imports;
  /// Assignments, in order.
  std::vector<Stmt> constants;
  std::vector<Function> functions;
};

} // namespace tile::frontend

#endif
