//===- Arguments.cpp - From NAME=VALUE to the arguments of a call ---------===//

#include "compiler/run/Arguments.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace tile {

Expected<const Export *> findExport(ArrayRef<Export> exports, StringRef name) {
  SmallVector<StringRef> names;
  for (const Export &entry : exports) {
    if (entry.name == name || (name.empty() && exports.size() == 1))
      return &entry;
    names.push_back(entry.name);
  }
  return createStringError((name.empty() ? "choose a function with --entry"
                                         : "there is no function '" + name.str() + "'") +
                           "; the file exports " + join(names, ", "));
}

static Expected<Array> readArray(StringRef name, StringRef value) {
  constexpr StringLiteral extension = ".safetensors";
  size_t keyed = value.find((extension + ":").str());
  bool hasKey = keyed != StringRef::npos;
  StringRef path = hasKey ? value.take_front(keyed + extension.size()) : value;
  auto fail = [&](const Twine &reason) {
    return createStringError("cannot read '" + name + "' from '" + path + "': " + reason);
  };
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!file)
    return fail(file.getError().message());
  StringRef key = hasKey ? value.drop_front(path.size() + 1) : name;
  Expected<Array> array = path.ends_with(extension)
                              ? parseSafetensors((*file)->getBuffer(), key, hasKey)
                              : parseNpy((*file)->getBuffer());
  if (!array)
    return fail(toString(array.takeError()));
  return array;
}

static std::optional<int64_t> parseScalar(StringRef text, tile_dtype type) {
  if (type.code == TILE_CODE_BOOL) {
    if (text == "1" || text.equals_insensitive("true"))
      return 1;
    return text == "0" || text.equals_insensitive("false") ? std::optional(0) : std::nullopt;
  }
  unsigned radix = text.starts_with("0x") ? 0 : 10;
  if (int64_t number = 0; type.code == TILE_CODE_INT)
    return text.getAsInteger(radix, number) || !isIntN(type.bits, number) ? std::nullopt
                                                                          : std::optional(number);
  if (uint64_t number = 0; type.code == TILE_CODE_UINT)
    return text.getAsInteger(radix, number) || !isUIntN(type.bits, number) ? std::nullopt
                                                                           : std::optional(number);
  APFloat number(type.bits == 64 ? APFloat::IEEEdouble() : APFloat::IEEEsingle());
  if (errorToBool(number.convertFromString(text, APFloat::rmNearestTiesToEven).takeError()))
    return std::nullopt;
  return number.bitcastToAPInt().getZExtValue();
}

static Error readBinding(const Export &entry, StringRef name, StringRef value, Inputs &inputs) {
  const Parameter *parameter =
      find_if(entry.parameters(), [&](const Parameter &p) { return p.name == name; });
  if (parameter == entry.parameters().end()) {
    SetVector<StringRef> known;
    for (const Parameter &other : entry.parameters())
      known.insert(other.name);
    for (const Variant &variant : entry.variants)
      known.insert(variant.sizes.begin(), variant.sizes.end());
    if (!known.contains(name))
      return createStringError(formatv("'{0}' has no parameter or size '{1}'; it has {2}",
                                       entry.name, name, join(known, ", ")));
    if (value.getAsInteger(10, inputs.sizes[name]) || inputs.sizes[name] < 0)
      return createStringError("size '" + name + "' must be a whole number, not '" + value + "'");
  } else if (parameter->view) {
    return readArray(name, value).moveInto(inputs.arrays[name]);
  } else if (std::optional<int64_t> word = parseScalar(value, parameter->dtype)) {
    inputs.scalars[name] = *word;
  } else {
    return createStringError(formatv("argument '{0}' has type {1}, which cannot hold '{2}'", name,
                                     typeName(parameter->dtype), value));
  }
  return Error::success();
}

Expected<Inputs> readInputs(const Export &entry,
                            ArrayRef<std::pair<std::string, std::string>> bindings) {
  Inputs inputs;
  for (const auto &[name, value] : bindings)
    if (Error error = readBinding(entry, name, value, inputs))
      return error;
  return inputs;
}

/// Whether `array` holds elements of the four-bit type `type`, two to a byte.
static bool isPacked(const Array &array, tile_dtype type) {
  return type.bits == 4 && array.itemBytes() == 1 &&
         (array.dtype.code == TILE_CODE_UINT ||
          (array.dtype.code == type.code && array.dtype.lanes == 2));
}

static bool holdsRawBits(const Array &array, tile_dtype type) {
  bool numpyHasType = type.code == TILE_CODE_INT || type.code == TILE_CODE_UINT ||
                      type.code == TILE_CODE_FLOAT || type.code == TILE_CODE_BOOL;
  bool isUnnamed = array.dtype.code == unnamedTypeCode && type.code != TILE_CODE_F8E5M2;
  return !numpyHasType && (array.dtype.code == TILE_CODE_UINT || isUnnamed) &&
         array.dtype.bits == type.bits;
}

static Argument describeTensor(const Parameter &parameter, const Array &array) {
  bool packed = isPacked(array, parameter.dtype);
  // Only for four-bit elements does a file's order say something: which axis they pair along.
  int64_t unitAxis = packed ? array.unitAxis : array.rank() - 1;
  if (parameter.unitAxis >= 0 && parameter.unitAxis < array.rank())
    unitAxis = parameter.unitAxis;

  Argument argument;
  argument.layout = Array{array.dtype, array.shape, unitAxis, {}};
  argument.dtype = packed || holdsRawBits(array, parameter.dtype) ? parameter.dtype : array.dtype;
  argument.shape = array.shape;
  argument.strides = argument.layout->strides();
  for (int64_t axis = 0; packed && axis < array.rank(); ++axis) {
    int64_t &inBytes = (axis == unitAxis ? argument.shape : argument.strides)[axis];
    inBytes = std::min(inBytes, std::numeric_limits<int64_t>::max() / 2) * 2;
  }
  return argument;
}

namespace {

/// The values of a variant's size names, as far as they are known.
class Sizes {
public:
  Sizes(const Variant &variant, const Inputs &inputs) : names(variant.sizes), values(inputs.sizes) {
    // An integer parameter may be a size.
    for (const auto &[name, value] : inputs.scalars)
      values[name] = value;
  }

  /// Learns the names that stand alone in the parameter's shape. An absent tensor makes them 0.
  Error learn(const Parameter &parameter, const Argument &argument, const Inputs &inputs) {
    if (argument.layout && argument.layout->rank() != parameter.view.getRank())
      return createStringError(formatv("argument '{0}' has rank {1}, expected {2}", parameter.name,
                                       argument.layout->rank(), parameter.view.getRank()));
    if (!parameter.shape)
      return Error::success();
    for (auto [axis, size] : enumerate(parameter.shape.getResults())) {
      auto symbol = dyn_cast<mlir::AffineSymbolExpr>(size);
      if (!symbol)
        continue;
      StringRef name = names[symbol.getPosition()];
      int64_t actual = argument.layout ? argument.shape[axis] : 0;
      int64_t known = values.try_emplace(name, actual).first->second;
      if (argument.layout && inputs.sizes.contains(name) && known != actual)
        return createStringError(formatv("{0}={1}, but argument '{2}' has size {3} along axis {4}",
                                         name, known, parameter.name, actual, axis));
    }
    return Error::success();
  }

  Expected<int64_t> evaluate(const Parameter &parameter, int64_t axis) const {
    int64_t fixed = parameter.view.getShape()[axis];
    if (!parameter.shape && fixed >= 0)
      return fixed;
    if (!parameter.shape)
      return createStringError(
          formatv("the shape of '{0}' is not known; give an array of that shape as {0}=FILE",
                  parameter.name));
    mlir::AffineExpr size = parameter.shape.getResult(axis);
    SmallVector<mlir::AffineExpr> constants;
    for (auto [position, name] : enumerate(names)) {
      bool isMissing = size.isFunctionOfSymbol(position) && !values.contains(name);
      if (isMissing && fixed >= 0)
        return fixed;
      if (isMissing)
        return createStringError(
            formatv("the shape of '{0}' depends on {1}, which no input gives; add {1}=SIZE",
                    parameter.name, name));
      constants.push_back(mlir::getAffineConstantExpr(values.lookup(name), size.getContext()));
    }
    auto result = dyn_cast<mlir::AffineConstantExpr>(size.replaceSymbols(constants));
    if (!result || result.getValue() < 0)
      return createStringError(
          formatv("these sizes give '{0}' no valid size along axis {1}", parameter.name, axis));
    return result.getValue();
  }

private:
  ArrayRef<std::string> names;
  StringMap<int64_t> values;
};

} // namespace

static Expected<Argument> planOutput(const Parameter &parameter, const Sizes &sizes) {
  int64_t rank = parameter.view.getRank();
  SmallVector<int64_t> shape(rank);
  for (int64_t axis = 0; axis < rank; ++axis)
    if (Error error = sizes.evaluate(parameter, axis).moveInto(shape[axis]))
      return error;
  Array array{parameter.dtype, shape, parameter.unitAxis >= 0 ? parameter.unitAxis : rank - 1, {}};
  if (parameter.dtype.bits == 4) {
    array.dtype = TILE_U8;
    if (rank > 0)
      array.shape[array.unitAxis] = divideCeilSigned(shape[array.unitAxis], 2);
  }
  if (!byteCount(array.shape, array.itemBytes()))
    return createStringError("these sizes make '" + parameter.name + "' too large");
  Argument argument = describeTensor(parameter, array);
  argument.shape = shape;
  return argument;
}

Expected<std::vector<Argument>> planArguments(const Variant &variant, const Inputs &inputs) {
  std::vector<Argument> arguments(variant.parameters.size());
  Sizes sizes(variant, inputs);
  for (auto [parameter, argument] : zip_equal(variant.parameters, arguments)) {
    if (auto array = inputs.arrays.find(parameter.name); array != inputs.arrays.end()) {
      argument = describeTensor(parameter, array->second);
      if (argument.dtype.code == unnamedTypeCode)
        return createStringError(
            formatv("argument '{0}' has {1}-bit elements of a type that its file does not name, "
                    "expected {2}{3}",
                    parameter.name, unsigned{argument.dtype.bits}, typeName(parameter.dtype),
                    parameter.dtype.bits == 4 ? "; pack those in uint8, two to a byte" : ""));
      if (Error error = sizes.learn(parameter, argument, inputs))
        return error;
    } else if (inputs.scalars.contains(parameter.name)) {
      argument.scalar = inputs.scalars.lookup(parameter.name);
    } else if (parameter.read && !parameter.optional) {
      return createStringError(formatv("argument '{0}' is missing; add {0}={1}", parameter.name,
                                       parameter.view ? "FILE" : "VALUE"));
    }
  }
  for (auto [parameter, argument] : zip_equal(variant.parameters, arguments))
    if (parameter.optional && !argument.layout)
      cantFail(sizes.learn(parameter, argument, inputs));
  for (auto [parameter, argument] : zip_equal(variant.parameters, arguments))
    if (parameter.view && !parameter.optional && !argument.layout)
      if (Error error = planOutput(parameter, sizes).moveInto(argument))
        return error;
  return arguments;
}

} // namespace tile
