//===- Lexer.cpp - Python's tokens, indentation included ------------------===//

#include "compiler/frontend/Lexer.h"

#include "compiler/frontend/Limits.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"

#include <array>

using namespace mlir;

namespace tile::frontend {
namespace {

constexpr auto keywords = std::to_array<StringRef>(
    {"and",    "as",   "assert", "async",  "await",  "break",   "class",    "continue",
     "def",    "del",  "elif",   "else",   "except", "finally", "for",      "from",
     "global", "if",   "import", "in",     "is",     "lambda",  "nonlocal", "not",
     "or",     "pass", "raise",  "return", "try",    "while",   "with",     "yield"});

constexpr auto longSymbols = std::to_array<StringRef>(
    {"**=", "//=", "<<=", ">>=", "**", "//", "<<", ">>", "<=", ">=", "==",
     "!=",  "->",  "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "@="});

bool isNameCharacter(char c) { return llvm::isAlnum(c) || c == '_'; }

StringRef openingQuote(StringRef text) {
  return text.take_front(text.starts_with("'''") || text.starts_with(R"(""")") ? 3 : 1);
}

class Lexer {
public:
  Lexer(StringRef text, StringAttr file, size_t tokensBefore)
      : rest(text), file(file), tokensBefore(tokensBefore) {
    rest.consume_front(byteOrderMark);
    lineStart = rest.begin();
  }

  FailureOr<std::vector<Token>> run() {
    while (!rest.empty())
      TRY(readLine());
    for (size_t open = 1; open < indents.size(); ++open)
      add(Token::Kind::Dedent, 0);
    add(Token::Kind::End, 0);
    return std::move(tokens);
  }

private:
  Token here(Token::Kind kind, size_t length) const {
    return {kind, rest.take_front(length), line,
            static_cast<unsigned>(rest.begin() - lineStart) + 1};
  }

  void add(Token::Kind kind, size_t length) {
    tokens.push_back(here(kind, length));
    rest = rest.drop_front(length);
  }

  InFlightDiagnostic error(const Token &token) const {
    return emitError(FileLineColLoc::get(file, token.line, token.column));
  }
  InFlightDiagnostic error() const { return error(here(Token::Kind::End, 0)); }

  bool atLineEnd() const { return rest.empty() || rest.front() == '\n' || rest.front() == '\r'; }

  void skipLineEnd() {
    rest.consume_front("\r");
    if (rest.consume_front("\n")) {
      ++line;
      lineStart = rest.begin();
    }
  }

  void skipBlanks() {
    rest = rest.ltrim(" \t\f");
    if (rest.starts_with("#"))
      rest = rest.substr(rest.find_first_of("\r\n"));
  }

  /// One logical line, which brackets and backslashes continue.
  LogicalResult readLine() {
    StringRef indent = rest.take_while([](char c) { return c == ' ' || c == '\t'; });
    skipBlanks();
    if (atLineEnd()) {
      skipLineEnd();
      return success();
    }
    TRY(changeIndent(indent));
    for (; !atLineEnd() || !brackets.empty(); skipBlanks()) {
      if (rest.empty())
        return error(brackets.back()) << "'" << brackets.back().text << "' is never closed";
      if (!rest.consume_front("\\") && !atLineEnd()) {
        TRY(readToken());
        continue;
      }
      if (!atLineEnd())
        return error() << "a backslash must end its line";
      skipLineEnd();
    }
    add(Token::Kind::Newline, 0);
    skipLineEnd();
    return success();
  }

  /// Indents are compared as text, so the width of a tab never matters.
  LogicalResult changeIndent(StringRef indent) {
    if (indent.size() > indents.back().size() && indent.starts_with(indents.back())) {
      indents.push_back(indent);
      add(Token::Kind::Indent, 0);
    }
    if (indents.back() != indent && !llvm::is_contained(indents, indent))
      return error() << "this indentation matches no enclosing block";
    for (; indents.back() != indent; indents.pop_back())
      add(Token::Kind::Dedent, 0);
    return success();
  }

  LogicalResult readToken() {
    if (tokensBefore + tokens.size() >= limits::tokens)
      return error() << "the source, with its imports, is longer than the limit of "
                     << limits::tokens << " tokens";
    StringRef unprefixed = rest.drop_front(rest.starts_with_insensitive("r") ? 1 : 0);
    if (unprefixed.starts_with("\"") || unprefixed.starts_with("'"))
      return readString(unprefixed);
    if (llvm::isDigit(rest.front()) ||
        (rest.size() > 1 && rest[0] == '.' && llvm::isDigit(rest[1])))
      add(Token::Kind::Number, numberLength());
    else if (StringRef word = rest.take_while(isNameCharacter); !word.empty())
      return readWord(word);
    else
      return readSymbol();
    return success();
  }

  LogicalResult readWord(StringRef word) {
    if (word.size() > limits::nameBytes)
      return error() << "this name is longer than the limit of " << limits::nameBytes
                     << " characters";
    if (rest.starts_with("f\"") || rest.starts_with("f'"))
      return error() << "there are no f-strings; print() takes any number of values";
    add(llvm::is_contained(keywords, word) ? Token::Kind::Keyword : Token::Kind::Name, word.size());
    return success();
  }

  size_t numberLength() const {
    bool isHex = rest.starts_with_insensitive("0x");
    size_t length = 1;
    for (; length < rest.size(); ++length) {
      char c = rest[length];
      bool isExponentSign =
          (c == '+' || c == '-') && !isHex && llvm::toLower(rest[length - 1]) == 'e';
      if (!isNameCharacter(c) && c != '.' && !isExponentSign)
        break;
    }
    return length;
  }

  LogicalResult readString(StringRef unprefixed) {
    Token token = here(Token::Kind::String, 0);
    StringRef quote = openingQuote(unprefixed);
    rest = unprefixed.drop_front(quote.size());
    while (!rest.consume_front(quote)) {
      bool isEscaped = rest.consume_front("\\");
      if (rest.empty() || (atLineEnd() && quote.size() == 1 && !isEscaped))
        return error(token) << "this string is never closed";
      if (atLineEnd())
        skipLineEnd();
      else
        rest = rest.drop_front();
    }
    token.text = StringRef(token.text.begin(), rest.begin() - token.text.begin());
    tokens.push_back(token);
    return success();
  }

  LogicalResult readSymbol() {
    for (StringRef symbol : longSymbols) {
      if (rest.starts_with(symbol)) {
        add(Token::Kind::Symbol, symbol.size());
        return success();
      }
    }
    char c = rest.front();
    if (!llvm::isPrint(c))
      return error() << "unexpected byte 0x" << llvm::toHex(rest.take_front())
                     << "; only comments and strings may hold other than ASCII text";
    if (!StringRef("()[]+-*/%@&|^~<>=,:;.").contains(c))
      return error() << "unexpected character '" << rest.take_front() << "'";
    if (c == '(' || c == '[') {
      brackets.push_back(here(Token::Kind::Symbol, 1));
    } else if (c == ')' || c == ']') {
      if (brackets.empty() || brackets.pop_back_val().text != (c == ')' ? "(" : "["))
        return error() << "unmatched '" << rest.take_front() << "'";
    }
    add(Token::Kind::Symbol, 1);
    return success();
  }

  StringRef rest;
  StringAttr file;
  size_t tokensBefore;
  const char *lineStart;
  unsigned line = 1;
  SmallVector<StringRef> indents = {""};
  SmallVector<Token> brackets;
  std::vector<Token> tokens;
};

} // namespace

FailureOr<std::vector<Token>> tokenize(StringRef text, StringAttr file, size_t tokensBefore) {
  return Lexer(text, file, tokensBefore).run();
}

std::string stringValue(const Token &token) {
  StringRef text = token.text;
  bool isRaw = text.consume_front_insensitive("r");
  size_t quote = openingQuote(text).size();
  std::string escaped = text.drop_front(quote).drop_back(quote).str();
  llvm::erase(escaped, '\r');
  std::string value;
  for (StringRef rest = escaped; !rest.empty(); rest = rest.drop_front()) {
    size_t escape = isRaw || rest.size() < 2 || rest[0] != '\\'
                        ? StringRef::npos
                        : StringRef("nt\\'\"\n").find(rest[1]);
    if (escape == StringRef::npos) {
      value += rest.front();
    } else {
      value += StringRef("\n\t\\'\"").substr(escape, 1);
      rest = rest.drop_front();
    }
  }
  return value;
}

std::string cleanDocstring(StringRef doc) {
  SmallVector<StringRef> lines;
  doc.split(lines, '\n');
  size_t indent = StringRef::npos;
  for (StringRef line : llvm::drop_begin(lines))
    indent = std::min(indent, line.find_first_not_of(" \t"));
  for (StringRef &line : llvm::drop_begin(lines))
    line = line.substr(indent).rtrim();
  lines.front() = lines.front().rtrim();
  return StringRef(llvm::join(lines, "\n")).trim().str();
}

} // namespace tile::frontend
