//===- Objects.cpp - What an expression stands for while compiling --------===//

#include "compiler/frontend/Objects.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"

#include <array>

using namespace mlir;

namespace tile::frontend {
namespace {

template <typename T>
Type floatType(MLIRContext *context) {
  return T::get(context);
}

template <unsigned bits>
Type integerType(MLIRContext *context) {
  return IntegerType::get(context, bits);
}

struct TypeName {
  StringLiteral name;
  Type (*get)(MLIRContext *);

  ElementType in(MLIRContext *context) const { return {get(context), name.starts_with("u")}; }
};

constexpr auto typeNames = std::to_array<TypeName>({{"bool", integerType<1>},
                                                    {"i4", integerType<4>},
                                                    {"u4", integerType<4>},
                                                    {"i8", integerType<8>},
                                                    {"u8", integerType<8>},
                                                    {"i16", integerType<16>},
                                                    {"u16", integerType<16>},
                                                    {"i32", integerType<32>},
                                                    {"u32", integerType<32>},
                                                    {"i64", integerType<64>},
                                                    {"u64", integerType<64>},
                                                    {"f16", floatType<Float16Type>},
                                                    {"bf16", floatType<BFloat16Type>},
                                                    {"f32", floatType<Float32Type>},
                                                    {"f64", floatType<Float64Type>},
                                                    {"f8e4m3", floatType<Float8E4M3FNType>},
                                                    {"f8e5m2", floatType<Float8E5M2Type>},
                                                    {"f8e4m3fnuz", floatType<Float8E4M3FNUZType>},
                                                    {"f8e8m0", floatType<Float8E8M0FNUType>},
                                                    {"f4e2m1", floatType<Float4E2M1FNType>}});

bool floatFits(double value, const llvm::fltSemantics &semantics) {
  if (std::isnan(value))
    return APFloat::semanticsHasNaN(semantics);
  if (std::isinf(value))
    return APFloat::semanticsHasInf(semantics);
  if (value == 0)
    return APFloat::semanticsHasZero(semantics);
  if (value < 0 && !APFloat::semanticsHasSignedRepr(semantics))
    return false;
  return std::abs(value) <= APFloat::getLargest(semantics).convertToDouble() &&
         std::abs(value) >= APFloat::getSmallest(semantics).convertToDouble();
}

} // namespace

std::optional<ElementType> ElementType::named(StringRef name, MLIRContext *context) {
  for (const TypeName &entry : typeNames)
    if (entry.name == name)
      return entry.in(context);
  return std::nullopt;
}

SmallVector<StringRef> ElementType::names() {
  return llvm::map_to_vector(typeNames,
                             [](const TypeName &entry) -> StringRef { return entry.name; });
}

std::string ElementType::name() const {
  auto isThis = [&](const TypeName &entry) { return entry.in(type.getContext()) == *this; };
  return llvm::find_if(typeNames, isThis)->name.str();
}

Type ElementType::inMemory() const {
  return isUnsigned ? IntegerType::get(type.getContext(), bits(), IntegerType::Unsigned) : type;
}

Constant Constant::ofType(WideInt value, ElementType type) {
  WideInt count = WideInt{1} << type.bits(), bits = value & (count - 1);
  bool isNegative = !type.isUnsigned && bits >= count / 2;
  Constant result{isNegative ? bits - count : bits, 0, Kind::Integer, false};
  if (type.isUnsigned || type.bits() < 64)
    result.type = type;
  return result;
}

bool Constant::fits(ElementType type) const {
  if (!isLiteral || type.isBool())
    return kind == Kind::Bool;
  if (auto floatType = dyn_cast<FloatType>(type.type))
    return floatFits(asFloat(), floatType.getFloatSemantics());
  WideInt least = type.isUnsigned ? 0 : -(WideInt{1} << (type.bits() - 1));
  return !isFloat() && integer >= least && integer < least + (WideInt{1} << type.bits());
}

std::optional<int64_t> Object::asInteger() const {
  const auto *constant = as<Constant>();
  if (!constant || constant->kind != Constant::Kind::Integer)
    return std::nullopt;
  return static_cast<int64_t>(constant->integer);
}

std::string describe(ArrayRef<Axis> axes) {
  auto label = [](const Axis &axis) {
    return axis.isRagged() ? axis.label : std::to_string(axis.size);
  };
  return "[" + llvm::join(llvm::map_range(axes, label), ", ") + "]";
}

std::string describe(const Object &object) {
  if (std::optional<int64_t> integer = object.asInteger())
    return "the integer " + std::to_string(*integer);
  if (const auto *constant = object.as<Constant>())
    return constant->isFloat() ? "a float constant" : "a bool constant";
  if (const auto *numeric = object.as<Numeric>())
    return numeric->isTile() ? "a tile " + numeric->type.name() + describe(numeric->axes)
                             : "a run-time " + numeric->type.name() + " scalar";
  if (const auto *index = object.as<TileIndex>())
    return "the tile index '" + index->axis.label + "'";
  if (const auto *tensor = object.as<Tensor>())
    return "the tensor '" + tensor->name + "'";
  if (const auto *type = object.as<ElementType>())
    return "the type " + type->name();
  if (const auto *text = object.as<Text>())
    return "the string \"" + text->value + "\"";
  if (const auto *tuple = object.as<Tuple>())
    return "a tuple of " + std::to_string(tuple->items.size());
  if (object.is<Slice>())
    return "a slice";
  if (object.is<Unavailable>())
    return "undefined";
  return object.is<None>() ? "None" : "a function";
}

} // namespace tile::frontend
