//===- Print.cpp - The builtin `print` ------------------------------------===//

#include "compiler/frontend/Builtins.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <array>

using namespace mlir;

namespace tile::frontend {
namespace {

/// Gathers what is known at compile time as text, and emits an op at each run-time value.
class Printer {
public:
  explicit Printer(Emitter &e) : e(e) {}

  LogicalResult addEach(ArrayRef<Object> objects, StringRef separator) {
    for (auto [position, object] : llvm::enumerate(objects)) {
      text += position > 0 ? separator : "";
      TRY(add(object));
    }
    return success();
  }

  void finish(StringRef end) {
    if (text += end; !text.empty())
      e.emit<PrintOp>(text, Value(), ValueRange(), false);
  }

private:
  LogicalResult add(const Object &object) {
    if (const auto *given = object.as<Text>()) {
      text += given->value;
    } else if (const auto *known = object.as<Constant>()) {
      addConstant(*known);
    } else if (const auto *number = object.as<Numeric>()) {
      addNumber(*number);
    } else if (const auto *index = object.as<TileIndex>()) {
      Value end = e.emit<arith::AddIOp>(index->begin, index->axis.extent);
      return addEach({e.indexScalar(index->begin), e.indexScalar(end)}, ":");
    } else if (const auto *tensor = object.as<Tensor>()) {
      return addList(tensor->type.name() + "[", tensor->sizes, "]");
    } else if (const auto *tuple = object.as<Tuple>()) {
      return addList("(", tuple->items, tuple->items.size() == 1 ? ",)" : ")");
    } else if (object.is<ElementType, None>()) {
      text += object.is<None>() ? "None" : object.as<ElementType>()->name();
    } else {
      return e.error() << "cannot print " << describe(object);
    }
    return success();
  }

  LogicalResult addList(StringRef open, ArrayRef<Object> items, StringRef close) {
    text += open;
    TRY(addEach(items, ", "));
    text += close;
    return success();
  }

  void addConstant(const Constant &known) {
    if (known.kind == Constant::Kind::Bool)
      text += known.isTrue() ? "True" : "False";
    else if (known.isFloat() || known.integer > UINT64_MAX)
      addNumber(e.constant(known, e.f64));
    else
      text += known.integer < 0 ? std::to_string(static_cast<int64_t>(known.integer))
                                : std::to_string(static_cast<uint64_t>(known.integer));
  }

  void addNumber(Numeric number) {
    if (number.type.bits() < 64 && !number.type.isBool())
      number = e.convert(number, number.type.isFloat() ? e.f32 : e.i64);
    auto extents =
        llvm::map_to_vector(number.axes, [&](const Axis &axis) { return e.extentOf(axis); });
    e.emit<PrintOp>(std::exchange(text, {}), number.value, extents, number.type.isUnsigned);
  }

  Emitter &e;
  std::string text;
};

FailureOr<StringRef> textOr(Emitter &e, const Object &given, StringRef omitted) {
  if (!given.is<Text, None>())
    return e.error() << "sep and end are strings, not " << describe(given);
  return given.is<None>() ? omitted : StringRef(given.as<Text>()->value);
}

FailureOr<Object> print(Emitter &e, ArrayRef<Object> arguments) {
  Printer printer(e);
  TRY(printer.addEach(arguments[0].as<Tuple>()->items, TRY(textOr(e, arguments[1], " "))));
  printer.finish(TRY(textOr(e, arguments[2], "\n")));
  return Object(None());
}

constexpr auto builtins = std::to_array<Builtin>({{"print", "...values sep? end?", print}});

} // namespace

ArrayRef<Builtin> debugBuiltins() { return builtins; }

} // namespace tile::frontend
