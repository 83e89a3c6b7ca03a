//===- Meanings.cpp - What each expression stood for, for an editor -------===//

#include "compiler/frontend/Meanings.h"

#include "compiler/frontend/Evaluator.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

using namespace mlir;

namespace tile::frontend {
namespace {

constexpr size_t mostLines = 8;
constexpr size_t mostItems = 8;
constexpr size_t longestSource = 48;

std::string valueOf(const Constant &constant) {
  if (constant.kind == Constant::Kind::Bool)
    return constant.isTrue() ? "True" : "False";
  if (constant.isFloat())
    return llvm::formatv("{0}", llvm::format("%.9g", constant.real));
  return constant.integer < 0 ? std::to_string(static_cast<int64_t>(constant.integer))
                              : std::to_string(static_cast<uint64_t>(constant.integer));
}

std::string sizeOf(const Emitter &e, const Object &size) {
  if (const auto *known = size.as<Constant>())
    return valueOf(*known);
  StringRef label = e.sizeLabels.lookup(size.as<Numeric>()->value);
  return label.empty() ? "?" : label.str();
}

/// The value of what is known at compile time, and the type of anything else.
std::string spell(const Emitter &e, const Object &object) {
  if (const auto *known = object.as<Constant>())
    return valueOf(*known);
  if (const auto *number = object.as<Numeric>())
    return number->type.name() + (number->isTile() ? describe(number->axes) : "");
  if (const auto *tensor = object.as<Tensor>()) {
    auto sizes =
        llvm::map_range(tensor->sizes, [&](const Object &size) { return sizeOf(e, size); });
    return tensor->type.name() + "[" + llvm::join(sizes, ", ") + "]";
  }
  if (const auto *tuple = object.as<Tuple>()) {
    auto items = llvm::map_range(ArrayRef(tuple->items).take_front(mostItems),
                                 [&](const Object &item) { return spell(e, item); });
    return "(" + llvm::join(items, ", ") + (tuple->items.size() > mostItems ? ", ...)" : ")");
  }
  if (const auto *text = object.as<Text>())
    return "\"" + asMessage(text->value) + "\"";
  if (const auto *type = object.as<ElementType>())
    return type->name();
  return object.is<TileIndex>() ? "tile index" : describe(object);
}

std::string remarkOn(const Object &object) {
  if (const auto *tensor = object.as<Tensor>())
    return tensor->isWritable ? "a writable tensor" : "an input tensor";
  ArrayRef<Axis> axes;
  if (const auto *index = object.as<TileIndex>())
    axes = index->axis;
  else if (const auto *number = object.as<Numeric>())
    axes = number->axes;
  SmallVector<std::string> bounds;
  for (const Axis &axis : axes)
    if (axis.isRagged())
      bounds.push_back(axis.label + " <= " + std::to_string(axis.size));
  return llvm::join(bounds, ", ");
}

} // namespace

void Meanings::note(const Emitter &e, Location place, StringRef source, const Object &object) {
  auto &known = lines[place];
  if (known.size() == mostLines || source.empty() ||
      object.is<Helper, const Builtin *, Slice, Unavailable>())
    return;
  std::string line = asMessage(source.take_front(longestSource));
  std::string meaning = spell(e, object);
  if (line == meaning)
    return;
  line += source.size() > longestSource ? "..." : "";
  line += (object.is<Constant, Text, ElementType, None>() ? " = " : ": ") + meaning;
  if (std::string remark = remarkOn(object); !remark.empty())
    line += "  # " + remark;
  if (!llvm::is_contained(known, line))
    known.push_back(std::move(line));
}

ArrayRef<std::string> Meanings::at(Location place) const {
  auto found = lines.find(place);
  return found == lines.end() ? ArrayRef<std::string>() : found->second;
}

} // namespace tile::frontend
