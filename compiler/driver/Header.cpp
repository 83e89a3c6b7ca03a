//===- Header.cpp - The C header of an object -----------------------------===//

#include "compiler/driver/Header.h"

#include "lowering/host/CNames.h"
#include "runtime/embedded/Embedded.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace tile {

static constexpr size_t lineWidth = 100;

/// `text` with nothing that could end a comment, start one, or make a trigraph or a line break.
static std::string commentSafe(StringRef text) {
  std::string safe;
  for (char c : text.rtrim()) {
    char last = safe.empty() ? ' ' : safe.back();
    if ((last == '*' && c == '/') || (last == '/' && c == '*') || (last == '?' && c == '?'))
      safe += ' ';
    safe += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    // GCC warns of the characters that change the direction of text.
    for (StringRef mark :
         {"\u202a", "\u202b", "\u202c", "\u202d", "\u202e", "\u2066", "\u2067", "\u2068", "\u2069"})
      if (StringRef(safe).ends_with(mark))
        safe.resize(safe.size() - mark.size());
  }
  return safe;
}

static std::string sizeText(AffineExpr size, ArrayRef<std::string> names, bool nested = false) {
  if (auto constant = dyn_cast<AffineConstantExpr>(size))
    return std::to_string(constant.getValue());
  if (auto symbol = dyn_cast<AffineSymbolExpr>(size); symbol && symbol.getPosition() < names.size())
    return names[symbol.getPosition()];
  auto binary = dyn_cast<AffineBinaryOpExpr>(size);
  if (!binary)
    return "?";
  AffineExprKind kind = binary.getKind();
  bool isProduct = kind != AffineExprKind::Add && kind != AffineExprKind::CeilDiv;
  std::string lhs = sizeText(binary.getLHS(), names, isProduct);
  std::string rhs = sizeText(binary.getRHS(), names, isProduct);
  if (kind == AffineExprKind::CeilDiv)
    return "cdiv(" + lhs + ", " + rhs + ")";
  const char *sign = kind == AffineExprKind::Add   ? " + "
                     : kind == AffineExprKind::Mul ? " * "
                     : kind == AffineExprKind::Mod ? " % "
                                                   : " // ";
  return nested ? "(" + lhs + sign + rhs + ")" : lhs + sign + rhs;
}

SmallVector<std::string> shapeText(const Parameter &parameter, const Variant &variant) {
  SmallVector<std::string> sizes;
  for (auto [axis, size] : llvm::enumerate(parameter.view.getShape())) {
    if (parameter.shape)
      sizes.push_back(sizeText(parameter.shape.getResult(axis), variant.sizes));
    else
      sizes.push_back(ShapedType::isDynamic(size) ? "?" : std::to_string(size));
  }
  return sizes;
}

/// As the source would declare it.
static std::string typeText(const Parameter &parameter, const Variant &variant) {
  std::string text = typeName(parameter.dtype);
  if (!parameter.view)
    return text;
  text += "[" + llvm::join(shapeText(parameter, variant), ", ") + "]";
  if (parameter.written)
    text = (parameter.read ? "InOut[" : "Out[") + text + "]";
  return parameter.optional ? "Optional[" + text + "]" : text;
}

static void writeComment(llvm::raw_ostream &out, const Export &entry) {
  SmallVector<std::string> lines;
  if (!entry.doc.empty())
    for (StringRef line : llvm::split(StringRef(entry.doc).trim(), '\n'))
      lines.push_back(line.str());
  if (!lines.empty() && !entry.parameters().empty())
    lines.emplace_back();
  for (auto [index, parameter] : llvm::enumerate(entry.parameters())) {
    SmallVector<std::string> types;
    for (const Variant &variant : entry.variants)
      if (std::string type = typeText(variant.parameters[index], variant);
          !llvm::is_contained(types, type))
        types.push_back(type);
    lines.push_back(parameter.name + ": " + llvm::join(types, " or "));
  }
  out << "/**\n";
  for (const std::string &line : lines)
    out << StringRef(" * " + commentSafe(line)).rtrim() << '\n';
  out << " */\n";
}

static std::string typeInC(const Parameter &parameter) {
  if (parameter.view)
    return "const tile_tensor *";
  tile_dtype type = passedType(parameter.dtype);
  if (type.code == TILE_CODE_BOOL)
    return "bool ";
  if (type.code == TILE_CODE_FLOAT)
    return type.bits == 64 ? "double " : "float ";
  return (type.code == TILE_CODE_UINT ? "uint" : "int") + std::to_string(type.bits) + "_t ";
}

static SmallVector<std::string> parameterDeclarations(const Export &entry) {
  llvm::StringSet<> used{"call", "bytes"};
  SmallVector<std::string> declarations;
  for (auto [index, parameter] : llvm::enumerate(entry.parameters())) {
    std::string name = parameter.name;
    // A name in capitals, such as N, may well be a macro where the header is included.
    if ((llvm::isUpper(name.front()) || !isFreeInC(name)) && !isFreeInC(name += "_"))
      name = "arg" + std::to_string(index);
    while (!used.insert(name).second)
      name += "_";
    declarations.push_back(typeInC(parameter) + name);
  }
  return declarations;
}

static void writePrototype(llvm::raw_ostream &out, const Twine &name,
                           ArrayRef<std::string> parameters) {
  std::string line = ("tile_status " + name + "(").str();
  size_t indent = line.size();
  for (auto [index, parameter] : llvm::enumerate(parameters)) {
    if (index > 0 && line.size() + parameter.size() + 2 > lineWidth) {
      out << StringRef(line).rtrim() << '\n';
      line.assign(indent, ' ');
    }
    line += parameter + (index + 1 < parameters.size() ? ", " : ");");
  }
  out << line << '\n';
}

std::string writeHeader(ArrayRef<Export> exports) {
  std::string text;
  llvm::raw_string_ostream out(text);
  // The prototypes need no guard, as C lets them repeat.
  out << headerBanner << "\n\n" << tile_runtime_header;
  out << "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n";
  for (const Export &entry : exports) {
    out << '\n';
    writeComment(out, entry);
    SmallVector<std::string> parameters = parameterDeclarations(entry);
    parameters.push_back("const tile_call *call");
    writePrototype(out, entry.name, parameters);
    parameters.push_back("size_t *bytes");
    writePrototype(out, entry.name + "_workspace", parameters);
    writePrototype(out, entry.name + "_load", {"tile_device device"});
  }
  out << "\n#ifdef __cplusplus\n}\n#endif\n";
  return text;
}

} // namespace tile
