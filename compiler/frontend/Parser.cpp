//===- Parser.cpp - From text to a syntax tree ----------------------------===//
//
// Recursive descent over a subset of Python's grammar. It stops at the first
// error, and bounds both its own depth and the height of the tree.
//
//===----------------------------------------------------------------------===//

#include "compiler/frontend/Parser.h"

#include "compiler/frontend/Advice.h"
#include "compiler/frontend/Lexer.h"
#include "compiler/frontend/Limits.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SaveAndRestore.h"

#include <array>

using namespace mlir;

namespace tile::frontend {
namespace {

/// How tightly operators bind, loosest first.
enum class Level : uint8_t {
  Or,
  And,
  Not,
  Compare,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product,
  Sign,
  Power
};

Level tighter(Level level) { return static_cast<Level>(static_cast<int>(level) + 1); }

struct OperatorLevel {
  Operator op;
  Level level;
};

constexpr auto prefixOperators = std::to_array<OperatorLevel>({{Operator::Not, Level::Not},
                                                               {Operator::Negate, Level::Sign},
                                                               {Operator::Plus, Level::Sign},
                                                               {Operator::Invert, Level::Sign}});

constexpr auto infixOperators =
    std::to_array<OperatorLevel>({{Operator::Or, Level::Or},
                                  {Operator::And, Level::And},
                                  {Operator::Equal, Level::Compare},
                                  {Operator::NotEqual, Level::Compare},
                                  {Operator::Less, Level::Compare},
                                  {Operator::LessEqual, Level::Compare},
                                  {Operator::Greater, Level::Compare},
                                  {Operator::GreaterEqual, Level::Compare},
                                  {Operator::Is, Level::Compare},
                                  {Operator::BitOr, Level::BitOr},
                                  {Operator::BitXor, Level::BitXor},
                                  {Operator::BitAnd, Level::BitAnd},
                                  {Operator::ShiftLeft, Level::Shift},
                                  {Operator::ShiftRight, Level::Shift},
                                  {Operator::Add, Level::Sum},
                                  {Operator::Subtract, Level::Sum},
                                  {Operator::Multiply, Level::Product},
                                  {Operator::Divide, Level::Product},
                                  {Operator::FloorDivide, Level::Product},
                                  {Operator::Modulo, Level::Product},
                                  {Operator::MatMul, Level::Product},
                                  {Operator::Power, Level::Power}});

const OperatorLevel *findOperator(ArrayRef<OperatorLevel> table, StringRef text) {
  const auto *found = llvm::find_if(table, [&](auto entry) { return spelling(entry.op) == text; });
  return found == table.end() ? nullptr : found;
}

void append(Expr &parent, Expr operand) {
  parent.height = std::max(parent.height, operand.height + 1);
  parent.operands.push_back(std::move(operand));
}

class TokenStream {
public:
  TokenStream(std::vector<Token> tokens, StringAttr file) : tokens(std::move(tokens)), file(file) {}

protected:
  const Token &peek(size_t ahead = 0) const {
    return tokens[std::min(position + ahead, tokens.size() - 1)];
  }
  const Token &take() { return tokens[position++]; }
  Location location() const { return FileLineColLoc::get(file, peek().line, peek().column); }
  bool at(StringRef text) const { return peek().text == text; }
  bool at(Token::Kind kind) const { return peek().kind == kind; }

  template <typename Pattern>
  bool accept(Pattern pattern) {
    if (!at(pattern))
      return false;
    ++position;
    return true;
  }

  InFlightDiagnostic expected(const Twine &what) const {
    if (at(Token::Kind::Indent))
      return emitError(location(), "unexpected indentation");
    InFlightDiagnostic error = emitError(location(), "expected " + what);
    if (!peek().text.empty() && !at(Token::Kind::String))
      error << ", not '" << peek().text << "'";
    return error;
  }

  LogicalResult expect(StringRef text) {
    return accept(text) ? success() : expected("'" + text + "'");
  }

  FailureOr<std::string> name() {
    if (!at(Token::Kind::Name) || at("None") || at("True") || at("False"))
      return expected("a name");
    return take().text.str();
  }

  LogicalResult checkNesting(unsigned levels) const {
    if (levels <= limits::nesting)
      return success();
    return emitError(location()) << "nested more deeply than the limit of " << limits::nesting;
  }

  /// The text from `first` to the last token taken.
  StringRef textFrom(const Token &first) const {
    return {first.text.begin(),
            static_cast<size_t>(tokens[position - 1].text.end() - first.text.begin())};
  }

  unsigned depth = 0;

private:
  std::vector<Token> tokens;
  StringAttr file;
  size_t position = 0;
};

class ExpressionParser : public TokenStream {
public:
  using TokenStream::TokenStream;

  FailureOr<Expr> wholeExpression() {
    Expr result = TRY(list());
    if (!at(Token::Kind::Newline) || peek(1).kind != Token::Kind::End)
      return expected("the end of the value");
    return result;
  }

protected:
  FailureOr<Expr> expression() {
    const Token &first = peek();
    Expr value = TRY(operation(Level::Or));
    Expr result(Expr::Kind::Conditional, location());
    if (!accept("if"))
      return value;
    llvm::SaveAndRestore nested(depth, depth + 1);
    append(result, TRY(operation(Level::Or)));
    append(result, std::move(value));
    TRY(expect("else"));
    append(result, TRY(expression()));
    return finish(std::move(result), first);
  }

  /// An expression, or a tuple without brackets.
  FailureOr<Expr> list() {
    const Token &first = peek();
    Expr tuple(Expr::Kind::Tuple, location());
    Expr item = TRY(expression());
    if (!at(","))
      return item;
    append(tuple, std::move(item));
    while (accept(",") && !at(Token::Kind::Newline) && !at(")") && !at("=") && !at("in"))
      append(tuple, TRY(expression()));
    return finish(std::move(tuple), first);
  }

private:
  FailureOr<Expr> finish(Expr expr, const Token &first) {
    TRY(checkNesting(expr.height));
    expr.source = textFrom(first);
    return expr;
  }

  /// An expression whose operators bind at least as tightly as `loosest`.
  FailureOr<Expr> operation(Level loosest) {
    llvm::SaveAndRestore nested(depth, depth + 1);
    TRY(checkNesting(depth));
    const Token &first = peek();
    Expr left = TRY(prefixed(loosest));
    while (const OperatorLevel *infix = infixFrom(loosest)) {
      bool compares = infix->level == Level::Compare;
      Level right = infix->level == Level::Power ? Level::Sign : tighter(infix->level);
      Expr result(compares ? Expr::Kind::Comparison : Expr::Kind::Binary, location());
      append(result, std::move(left));
      for (; infix; infix = compares ? infixFrom(Level::Compare) : nullptr) {
        take();
        result.operators.push_back(infix->op == Operator::Is && accept("not") ? Operator::IsNot
                                                                              : infix->op);
        append(result, TRY(operation(right)));
      }
      left = TRY(finish(std::move(result), first));
    }
    return left;
  }

  const OperatorLevel *infixFrom(Level loosest) const {
    const OperatorLevel *infix = findOperator(infixOperators, peek().text);
    return infix && infix->level >= loosest ? infix : nullptr;
  }

  FailureOr<Expr> prefixed(Level loosest) {
    const OperatorLevel *prefix = findOperator(prefixOperators, peek().text);
    if (!prefix || prefix->level < loosest)
      return suffixed();
    Expr result(Expr::Kind::Unary, location());
    const Token &first = take();
    result.operators.push_back(prefix->op);
    append(result, TRY(operation(prefix->level)));
    return finish(std::move(result), first);
  }

  FailureOr<Expr> suffixed() {
    const Token &first = peek();
    Expr base = TRY(finish(TRY(atom()), first));
    while (at("(") || at("[") || at(".")) {
      Expr result(Expr::Kind::Attribute, base.location);
      append(result, std::move(base));
      if (accept("(")) {
        result.kind = Expr::Kind::Call;
        TRY(items(result, ")", &ExpressionParser::argument));
        TRY(checkArgumentOrder(result));
      } else if (accept("[")) {
        result.kind = Expr::Kind::Subscript;
        TRY(items(result, "]", &ExpressionParser::index));
      } else {
        take();
        result.location = location();
        result.text = TRY(name());
      }
      base = TRY(finish(std::move(result), first));
    }
    return base;
  }

  LogicalResult items(Expr &parent, StringRef close, FailureOr<Expr> (ExpressionParser::*item)()) {
    while (!accept(close)) {
      append(parent, TRY((this->*item)()));
      if (!at(close) && !accept(","))
        return expected("',' or '" + close + "'");
    }
    return success();
  }

  static LogicalResult checkArgumentOrder(const Expr &call) {
    llvm::SmallDenseSet<StringRef> keywords;
    for (const Expr &argument : call.arguments()) {
      if (argument.kind != Expr::Kind::Keyword && !keywords.empty())
        return emitError(argument.location, "a positional argument cannot follow a keyword");
      if (argument.kind == Expr::Kind::Keyword && !keywords.insert(argument.text).second)
        return emitError(argument.location) << "'" << argument.text << "' is given twice";
    }
    return success();
  }

  FailureOr<Expr> argument() {
    if (peek(1).text != "=")
      return expression();
    Expr keyword(Expr::Kind::Keyword, location());
    keyword.text = TRY(name());
    take();
    append(keyword, TRY(expression()));
    return keyword;
  }

  FailureOr<Expr> index() {
    if (at(Token::Kind::Name) && peek(1).text == "=")
      return emitError(location())
             << "a subscript takes no '" << peek().text << "='" << adviseOnHabit(peek().text);
    Expr slice(Expr::Kind::Slice, location());
    Expr omitted(Expr::Kind::Omitted, location());
    Expr lower = at(":") ? omitted : TRY(expression());
    if (!accept(":"))
      return lower;
    append(slice, std::move(lower));
    append(slice, at(",") || at("]") || at(":") ? omitted : TRY(expression()));
    if (at(":"))
      return emitError(location(), "a slice has no step; use reshape or a tile of indices");
    return slice;
  }

  FailureOr<Expr> atom() {
    if (at(Token::Kind::Number))
      return number();
    Expr result(Expr::Kind::Tuple, location());
    if (at(Token::Kind::Name)) {
      result.kind = Expr::Kind::Name;
      result.text = take().text;
    } else if (at(Token::Kind::String)) {
      result.kind = Expr::Kind::String;
      while (at(Token::Kind::String))
        result.text += stringValue(take());
      if (result.text.size() > limits::stringBytes)
        return emitError(result.location)
               << "this string is longer than the limit of " << limits::stringBytes << " bytes";
    } else if (accept("[")) {
      TRY(items(result, "]", &ExpressionParser::expression));
    } else if (!accept("(")) {
      return expected("an expression");
    } else if (!accept(")")) {
      result = TRY(list());
      TRY(expect(")"));
    }
    return result;
  }

  FailureOr<Expr> number() {
    Expr result(Expr::Kind::Integer, location());
    StringRef written = take().text;
    std::string text = written.lower();
    llvm::erase(text, '_');
    StringRef digits = text;
    bool hasRadix =
        digits.starts_with("0x") || digits.starts_with("0b") || digits.starts_with("0o");
    bool isInvalid = false;
    if (!hasRadix && digits.find_first_of(".e") != StringRef::npos) {
      result.kind = Expr::Kind::Float;
      isInvalid = !llvm::to_float(digits, result.real);
    } else {
      isInvalid = digits.getAsInteger(hasRadix ? 0 : 10, result.integer) ||
                  (!hasRadix && digits.starts_with("0") && result.integer != 0);
    }
    if (isInvalid)
      return emitError(result.location) << "'" << written << "' is not a number of at most 64 bits";
    return result;
  }
};

class FileParser : public ExpressionParser {
public:
  using ExpressionParser::ExpressionParser;

  FailureOr<SourceFile> file() {
    SourceFile result;
    while (!at(Token::Kind::End)) {
      if (at("@") || at("def")) {
        result.functions.push_back(TRY(function()));
      } else if (accept("from")) {
        TRY(imports(result.imports));
      } else if (at("import") && isForeignLibrary(peek(1).text)) {
        return emitError(location()) << "there is no '" << peek(1).text
                                     << "' here; the language's functions need no import";
      } else if (at("import")) {
        return emitError(location(), "write an import as 'from FILE import NAME'");
      } else {
        std::vector<Stmt> line;
        TRY(statement(line));
        for (Stmt &stmt : line) {
          if (stmt.kind == Stmt::Kind::Assign)
            result.constants.push_back(std::move(stmt));
          else if (!isDocstring(stmt))
            return emitError(stmt.location,
                             "the top of a file holds only constants, imports and functions");
        }
      }
    }
    return result;
  }

private:
  static bool isDocstring(const Stmt &stmt) {
    return stmt.kind == Stmt::Kind::Evaluate && stmt.exprs[0].kind == Expr::Kind::String;
  }

  LogicalResult endLine() {
    return accept(Token::Kind::Newline) ? success() : expected("the end of the line");
  }

  LogicalResult imports(std::vector<Import> &result) {
    Location moduleLocation = location();
    std::string module = TRY(name());
    while (module.size() <= limits::nameBytes && accept("."))
      module += "/" + TRY(name());
    if (module.size() > limits::nameBytes)
      return emitError(moduleLocation)
             << "this name is longer than the limit of " << limits::nameBytes << " characters";
    TRY(expect("import"));
    bool isBracketed = accept("(");
    do {
      Location where = location();
      std::string imported = TRY(name());
      result.push_back(
          {module, moduleLocation, imported, accept("as") ? TRY(name()) : imported, where});
    } while (accept(",") && !at(")"));
    if (isBracketed)
      TRY(expect(")"));
    return endLine();
  }

  FailureOr<Function> function() {
    Function result(location());
    while (accept("@")) {
      Expr decorator = TRY(expression());
      if (decorator.isName("export"))
        result.isExported = true;
      else if (decorator.isCallOf("variant"))
        result.variants.push_back(std::move(decorator));
      else
        return emitError(decorator.location, "the decorators are @export and @variant(...)")
               << advise(
                      (decorator.kind == Expr::Kind::Call ? decorator.operands[0] : decorator).text,
                      {"export", "variant"});
      TRY(endLine());
    }
    if (!result.isExported && !result.variants.empty())
      return emitError(result.variants[0].location, "only an @export function has variants");
    TRY(expect("def"));
    result.location = location();
    result.name = TRY(name());
    TRY(parameters(result.parameters));
    if (accept("->"))
      TRY(expression());
    result.body = TRY(block());
    if (isDocstring(result.body.front()))
      result.doc = result.body.front().exprs[0].text;
    return result;
  }

  LogicalResult parameters(std::vector<Parameter> &result) {
    llvm::StringSet<> names;
    TRY(expect("("));
    while (!accept(")")) {
      Location where = location();
      Parameter parameter{TRY(name()), where, std::nullopt, std::nullopt};
      if (result.size() == limits::parameters)
        return emitError(where) << "a function has at most " << limits::parameters << " parameters";
      if (!names.insert(parameter.name).second)
        return emitError(where) << "there is already a parameter '" << parameter.name << "'";
      if (accept(":"))
        parameter.type = TRY(expression());
      if (accept("="))
        parameter.defaultValue = TRY(expression());
      result.push_back(std::move(parameter));
      if (!at(")") && !accept(","))
        return expected("',' or ')'");
    }
    return success();
  }

  FailureOr<std::vector<Stmt>> block() {
    llvm::SaveAndRestore nested(depth, depth + 1);
    std::vector<Stmt> body;
    TRY(expect(":"));
    if (!accept(Token::Kind::Newline)) {
      TRY(simpleLine(body));
      return body;
    }
    if (!accept(Token::Kind::Indent))
      return expected("an indented block");
    while (!accept(Token::Kind::Dedent))
      TRY(statement(body));
    return body;
  }

  LogicalResult statement(std::vector<Stmt> &body) {
    if (at("if"))
      body.push_back(TRY(conditional()));
    else if (at("for") || at("while"))
      body.push_back(TRY(loop()));
    else
      return simpleLine(body);
    return success();
  }

  FailureOr<Stmt> conditional() {
    Stmt result(Stmt::Kind::If, location());
    take();
    result.exprs.push_back(TRY(expression()));
    result.body = TRY(block());
    llvm::SaveAndRestore nested(depth, depth + 1);
    if (at("elif"))
      result.orElse.push_back(TRY(conditional()));
    else if (accept("else"))
      result.orElse = TRY(block());
    result.mayExit =
        llvm::any_of(llvm::concat<Stmt>(result.body, result.orElse), std::mem_fn(&Stmt::mayExit));
    bool bodyExits = llvm::any_of(result.body, std::mem_fn(&Stmt::mustExit));
    bool elseExits = llvm::any_of(result.orElse, std::mem_fn(&Stmt::mustExit));
    result.mustExit = bodyExits && elseExits;
    result.hasExitingBranch = bodyExits || elseExits;
    return result;
  }

  FailureOr<Stmt> loop() {
    Stmt result(at("for") ? Stmt::Kind::For : Stmt::Kind::While, location());
    take();
    if (result.kind == Stmt::Kind::For) {
      result.exprs.push_back(TRY(list()));
      TRY(checkTarget(result.exprs[0], /*mayStore=*/false));
      TRY(expect("in"));
    }
    result.exprs.push_back(TRY(expression()));
    llvm::SaveAndRestore inside(inLoop, true);
    result.body = TRY(block());
    return result;
  }

  LogicalResult simpleLine(std::vector<Stmt> &body) {
    do {
      body.push_back(TRY(simpleStatement()));
    } while (accept(";") && !at(Token::Kind::Newline));
    return endLine();
  }

  FailureOr<Stmt> simpleStatement() {
    Stmt result(Stmt::Kind::Pass, location());
    if (accept("continue")) {
      if (!inLoop)
        return emitError(result.location, "'continue' is outside any loop");
      result.kind = Stmt::Kind::Continue;
      result.mayExit = result.mustExit = true;
    } else if (accept("return")) {
      if (inLoop)
        return emitError(result.location,
                         "cannot return from inside a loop; 'continue' ends a trip");
      result.kind = Stmt::Kind::Return;
      result.mayExit = result.mustExit = true;
      if (!at(Token::Kind::Newline) && !at(";"))
        result.exprs.push_back(TRY(list()));
    } else if (accept("assert")) {
      result.kind = Stmt::Kind::Assert;
      result.exprs.push_back(TRY(expression()));
      if (accept(","))
        result.exprs.push_back(TRY(expression()));
    } else if (at("break")) {
      return emitError(location(), "there is no 'break'; use a while loop with a condition");
    } else if (!accept("pass")) {
      return assignment();
    }
    return result;
  }

  FailureOr<Stmt> assignment() {
    if (at(Token::Kind::Keyword) && !at("not"))
      return expected("a statement");
    Stmt result(Stmt::Kind::Evaluate, location());
    result.exprs.push_back(TRY(list()));
    StringRef symbol = peek().text;
    const OperatorLevel *update =
        symbol.consume_back("=") ? findOperator(infixOperators, symbol) : nullptr;
    if (update) {
      if (result.exprs[0].kind == Expr::Kind::Tuple)
        return emitError(location(), "cannot update a tuple in place");
      TRY(checkTarget(result.exprs[0], /*mayStore=*/true));
      result.kind = Stmt::Kind::Update;
      result.location = location();
      result.op = update->op;
      take();
      result.exprs.push_back(TRY(list()));
      return result;
    }
    while (accept("=")) {
      TRY(checkTarget(result.exprs.back(), /*mayStore=*/true));
      result.kind = Stmt::Kind::Assign;
      result.exprs.push_back(TRY(list()));
    }
    // Tuning sets each name by itself.
    if (result.exprs.size() > 2 && result.exprs.back().isCallOf("tune"))
      return emitError(result.exprs[1].location,
                       "tune() defines one name; define the others from that one");
    return result;
  }

  static LogicalResult checkTarget(const Expr &target, bool mayStore) {
    if (target.kind == Expr::Kind::Tuple) {
      for (const Expr &item : target.operands)
        TRY(checkTarget(item, mayStore));
      return success();
    }
    bool isLiteral = target.isName("None") || target.isName("True") || target.isName("False");
    if ((target.kind == Expr::Kind::Name && !isLiteral) ||
        (target.kind == Expr::Kind::Subscript && mayStore))
      return success();
    return emitError(target.location, "cannot assign to this expression");
  }

  bool inLoop = false;
};

} // namespace

FailureOr<SourceFile> parseFile(StringRef text, StringAttr file, size_t &tokenCount) {
  std::vector<Token> tokens = TRY(tokenize(text, file, tokenCount));
  tokenCount += tokens.size();
  return FileParser(std::move(tokens), file).file();
}

FailureOr<Expr> parseExpression(StringRef text, StringAttr file) {
  return ExpressionParser(TRY(tokenize(text.trim(), file)), file).wholeExpression();
}

} // namespace tile::frontend
