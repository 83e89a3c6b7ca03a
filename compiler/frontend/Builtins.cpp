//===- Builtins.cpp - Calling builtins, and those about the host ----------===//

#include "compiler/frontend/Builtins.h"

#include "compiler/frontend/Advice.h"
#include "dialects/tile/Program.h"

#include <array>

using namespace mlir;

namespace tile::frontend {
namespace {

FailureOr<Object> scratch(Emitter &e, ArrayRef<Object> arguments) {
  if (e.grid)
    return e.error() << "scratch is made outside grid loops";
  Tensor tensor{{}, TRY(e.toType(arguments[0])), "scratch", {}, /*isWritable=*/true};
  SmallVector<Value> sizes;
  SmallVector<int64_t> shape;
  for (const Object &size : arguments[1].as<Tuple>()->items) {
    sizes.push_back(TRY(e.toIndex(size, "a size")));
    std::optional<int64_t> known = size.asInteger();
    if (known && *known < 0)
      return e.error() << "a size cannot be negative, and this one is " << *known;
    shape.push_back(known.value_or(ShapedType::kDynamic));
    tensor.sizes.push_back(known ? Object(Constant::ofSize(*known)) : e.indexScalar(sizes.back()));
  }
  if (std::ssize(shape) > maxViewRank)
    return e.error() << "a tensor has at most " << maxViewRank << " axes, not " << shape.size();
  tensor.view =
      e.emit<ScratchOp>(ViewType::get(e.getContext(), shape, tensor.type.inMemory()), sizes);
  return Object(tensor);
}

FailureOr<Object> stride(Emitter &e, ArrayRef<Object> arguments) {
  const auto *tensor = arguments[0].as<Tensor>();
  if (!tensor)
    return e.error() << "only a tensor has strides, not " << describe(arguments[0]);
  int64_t axis = TRY(e.toAxisNumber(arguments[1], std::ssize(tensor->sizes)));
  return Object(e.indexScalar(e.emit<StrideOp>(tensor->view, axis)));
}

FailureOr<Object> processors(Emitter &e, ArrayRef<Object>) {
  // Only the host can ask the device.
  OpBuilder::InsertionGuard guard(e);
  if (e.grid)
    e.setInsertionPoint(e.grid);
  return Object(e.indexScalar(e.emit<ProcessorsOp>()));
}

FailureOr<Object> tune(Emitter &e, ArrayRef<Object> arguments) {
  const std::vector<Object> &choices = arguments[0].as<Tuple>()->items;
  auto isConstant = [](const Object &choice) { return choice.is<Constant, ElementType, Text>(); };
  if (choices.empty() || !llvm::all_of(choices, isConstant))
    return e.error() << "tune() takes one or more constants";
  // Beside a string, a name in a tuning file would be read as one.
  if (!llvm::all_equal(llvm::map_range(choices, std::mem_fn(&Object::is<Text>))))
    return e.error() << "tune() cannot mix strings with other constants";
  return choices.front();
}

FailureOr<Object> length(Emitter &e, ArrayRef<Object> arguments) {
  if (const auto *tuple = arguments[0].as<Tuple>())
    return Object(Constant::ofSize(std::ssize(tuple->items)));
  return e.error() << "len() takes a tuple, not " << describe(arguments[0]);
}

constexpr auto hostBuiltins = std::to_array<Builtin>({
    {"scratch", "dtype *sizes", scratch},
    {"stride", "tensor axis", stride},
    {"processors", "", processors},
    {"tune", "*choices", tune},
    {"len", "items", length},
});

} // namespace

ArrayRef<const Builtin *> allBuiltins() {
  static const auto all = [] {
    std::vector<const Builtin *> found;
    for (ArrayRef<Builtin> family :
         {mathBuiltins(), shapeBuiltins(), reductionBuiltins(), dotBuiltins(), debugBuiltins(),
          ArrayRef<Builtin>(hostBuiltins)})
      llvm::append_range(found, llvm::make_pointer_range(family));
    return found;
  }();
  return all;
}

const Builtin *findBuiltin(StringRef name) {
  for (const Builtin *builtin : allBuiltins())
    if (builtin->name == name)
      return builtin;
  return nullptr;
}

FailureOr<std::vector<std::optional<Object>>>
matchArguments(Emitter &e, StringRef callee, ArrayRef<StringRef> parameters, Arguments arguments) {
  if (arguments.positional.size() > parameters.size())
    return e.error() << callee << "() takes at most " << parameters.size() << " arguments, not "
                     << arguments.positional.size();
  std::vector<std::optional<Object>> matched(parameters.size());
  llvm::move(arguments.positional, matched.begin());
  for (auto &[name, value] : arguments.keywords) {
    size_t position = llvm::find(parameters, name) - parameters.begin();
    if (position == parameters.size())
      return e.error() << callee << "() has no parameter '" << name << "'"
                       << advise(name, parameters);
    if (matched[position])
      return e.error() << callee << "() is given '" << name << "' twice"
                       << (name == "dtype" && position == 0 ? "; the type comes first" : "");
    matched[position] = std::move(value);
  }
  return matched;
}

FailureOr<Object> callBuiltin(Emitter &e, const Builtin &builtin, Arguments arguments) {
  SmallVector<StringRef> parameters;
  builtin.parameters.split(parameters, ' ', -1, /*KeepEmpty=*/false);
  SmallVector<StringRef> names;
  std::vector<Object> &positional = arguments.positional;
  for (StringRef parameter : parameters) {
    bool isOneTuple = positional.size() == names.size() + 1 && positional.back().is<Tuple>();
    if (positional.size() >= names.size() &&
        (parameter.starts_with("...") || (parameter.starts_with("*") && !isOneTuple))) {
      Tuple rest{{positional.begin() + std::ssize(names), positional.end()}};
      positional.resize(names.size());
      positional.emplace_back(std::move(rest));
    }
    names.push_back(parameter.rtrim('?'));
  }
  std::vector<Object> values;
  auto matched = TRY(matchArguments(e, builtin.name, names, std::move(arguments)));
  for (auto [parameter, value] : llvm::zip_equal(parameters, matched)) {
    if (!value && (parameter.starts_with("*") || parameter.starts_with("...")))
      value = Tuple();
    if (!value && !parameter.ends_with("?"))
      return e.error() << builtin.name << "() needs the argument '" << parameter << "'";
    values.push_back(std::move(value).value_or(None()));
  }
  return builtin.call(e, values);
}

} // namespace tile::frontend
