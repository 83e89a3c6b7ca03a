//===- Signatures.cpp - What a module exports and launches ----------------===//

#include "lowering/host/Signatures.h"

#include "dialects/tile/Attributes.h"
#include "lowering/host/CNames.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tile {

static std::optional<tile_dtype> dtypeOf(Type type, bool isUnsigned) {
  if (auto integer = dyn_cast<IntegerType>(type)) {
    unsigned bits = integer.getWidth();
    if (bits == 1)
      return TILE_BOOL;
    if (bits < 4 || bits > 64 || !llvm::isPowerOf2_32(bits))
      return std::nullopt;
    return tile_make_dtype(isUnsigned || integer.isUnsigned() ? TILE_CODE_UINT : TILE_CODE_INT,
                           bits, 1);
  }
  return TypeSwitch<Type, std::optional<tile_dtype>>(type)
      .Case<Float16Type, Float32Type, Float64Type>(
          [&](Type) { return tile_make_dtype(TILE_CODE_FLOAT, type.getIntOrFloatBitWidth(), 1); })
      .Case([](BFloat16Type) { return TILE_BF16; })
      .Case([](Float8E4M3FNType) { return TILE_F8E4M3; })
      .Case([](Float8E4M3FNUZType) { return TILE_F8E4M3FNUZ; })
      .Case([](Float8E5M2Type) { return TILE_F8E5M2; })
      .Case([](Float8E8M0FNUType) { return TILE_F8E8M0; })
      .Case([](Float4E2M1FNType) { return TILE_F4E2M1; })
      .Default([](Type) { return std::nullopt; });
}

std::string typeName(tile_dtype type) {
  std::string bits = std::to_string(type.bits);
  switch (type.code) {
  case TILE_CODE_INT:
    return "i" + bits;
  case TILE_CODE_UINT:
    return "u" + bits;
  case TILE_CODE_BFLOAT:
    return "bf" + bits;
  case TILE_CODE_BOOL:
    return "bool";
  case TILE_CODE_F8E4M3:
    return "f8e4m3";
  case TILE_CODE_F8E4M3FNUZ:
    return "f8e4m3fnuz";
  case TILE_CODE_F8E5M2:
    return "f8e5m2";
  case TILE_CODE_F8E8M0:
    return "f8e8m0";
  case TILE_CODE_F4E2M1:
    return "f4e2m1";
  default:
    return "f" + bits;
  }
}

tile_dtype passedType(tile_dtype scalar) {
  if (scalar.code == TILE_CODE_INT || scalar.code == TILE_CODE_UINT ||
      scalar.code == TILE_CODE_BOOL)
    return tile_make_dtype(scalar.code, std::max<uint8_t>(scalar.bits, 8), 1);
  return scalar.bits == 64 ? TILE_F64 : TILE_F32;
}

int64_t wordCount(Type type) {
  auto view = dyn_cast<ViewType>(type);
  return view ? 1 + 2 * view.getRank() : 1;
}

int64_t storedBits(ViewType view) {
  return view.getElementType().isInteger(1) ? 8 : view.getElementType().getIntOrFloatBitWidth();
}

std::string variantSymbol(func::FuncOp function) {
  return ("tile.variant." + function.getSymName()).str();
}

std::string kernelTableSymbol(StringRef kernel) { return ("tile.kernel." + kernel).str(); }

static std::string textOf(Attribute attribute) {
  auto text = dyn_cast_if_present<StringAttr>(attribute);
  return text ? text.str() : "";
}

static FailureOr<Parameter> readParameter(func::FuncOp function, unsigned index) {
  Parameter parameter;
  parameter.name = textOf(function.getArgAttr(index, attr::name));
  Type type = function.getArgumentTypes()[index];
  parameter.view = dyn_cast<ViewType>(type);
  parameter.scalar = parameter.view ? Type() : type;
  std::optional<tile_dtype> dtype =
      dtypeOf(parameter.view ? parameter.view.getElementType() : type,
              function.getArgAttr(index, attr::isUnsigned) != nullptr);
  if (!dtype)
    return function.emitError("parameter '")
           << parameter.name << "' has type " << type << ", which C cannot pass";
  parameter.dtype = *dtype;
  if (!parameter.view)
    return parameter;

  std::string access = textOf(function.getArgAttr(index, attr::access));
  parameter.read = access != "out";
  parameter.written = access == "out" || access == "inout";
  parameter.optional = function.getArgAttr(index, attr::optional) != nullptr;
  if (auto axis = function.getArgAttrOfType<IntegerAttr>(index, attr::unitAxis))
    parameter.unitAxis = axis.getInt();
  if (auto shape = function.getArgAttrOfType<AffineMapAttr>(index, attr::shape))
    parameter.shape = shape.getValue();
  return parameter;
}

static FailureOr<Variant> readVariant(func::FuncOp function) {
  Variant variant{variantSymbol(function), textOf(function->getAttr(attr::target)), {}, {}, {}};
  if (auto sizes = function->getAttrOfType<ArrayAttr>(attr::sizes))
    for (Attribute size : sizes)
      variant.sizes.push_back(textOf(size));
  for (unsigned i = 0; i < function.getNumArguments(); ++i) {
    FailureOr<Parameter> parameter = readParameter(function, i);
    if (failed(parameter))
      return failure();
    variant.parameters.push_back(std::move(*parameter));
  }
  return variant;
}

static std::optional<SizeSource> findSize(const Variant &variant, size_t symbol, bool optional) {
  const std::string &name = variant.sizes[symbol];
  for (auto [index, parameter] : llvm::enumerate(variant.parameters)) {
    if (!parameter.view && parameter.name == name)
      return SizeSource{name, index, -1};
    if (!parameter.shape || parameter.optional != optional)
      continue;
    for (auto [axis, size] : llvm::enumerate(parameter.shape.getResults()))
      if (size == getAffineSymbolExpr(symbol, size.getContext()))
        return SizeSource{name, index, static_cast<int64_t>(axis)};
  }
  return std::nullopt;
}

std::vector<SizeSource> sizeSources(const Variant &variant) {
  std::vector<SizeSource> sources;
  for (size_t symbol : llvm::seq(variant.sizes.size())) {
    std::optional<SizeSource> required = findSize(variant, symbol, /*optional=*/false);
    if (auto source = required ? required : findSize(variant, symbol, /*optional=*/true))
      sources.push_back(*source);
  }
  // A flag often decides what work is done at all, so it counts as a size of 0 or 1.
  for (auto [index, parameter] : llvm::enumerate(variant.parameters))
    if (!parameter.view && parameter.scalar.isInteger(1))
      sources.push_back({parameter.name, index, -1});
  return sources;
}

static LogicalResult checkName(const Export &entry, const llvm::StringMap<size_t> &exported) {
  // Compiled code calls the memory functions, and would get the export instead.
  StringRef name = entry.name;
  if (!isFreeInC(name) || llvm::is_contained({"main", "memcpy", "memmove", "memset"}, name))
    return emitError(entry.location, "'")
           << name << "' cannot name a function in C and C++; export it under another name";
  if ((name.consume_back("_workspace") || name.consume_back("_load")) && exported.contains(name))
    return emitError(entry.location, "exporting '")
           << name << "' already defines '" << entry.name << "'; export it under another name";
  return success();
}

FailureOr<Signatures> readSignatures(ModuleOp module) {
  Signatures signatures;
  llvm::StringMap<size_t> positions;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (auto rank = function->getAttrOfType<IntegerAttr>(attr::kernel))
      signatures.kernels.push_back(
          {function.getSymName().str(), rank.getInt(),
           llvm::to_vector(function.getArgumentTypes().drop_front(rank.getInt()))});
    auto name = function->getAttrOfType<StringAttr>(attr::exported);
    if (!name)
      continue;
    FailureOr<Variant> variant = readVariant(function);
    if (failed(variant))
      return failure();
    auto [position, isNew] = positions.try_emplace(name, signatures.exports.size());
    if (isNew)
      signatures.exports.push_back(
          {name.str(), textOf(function->getAttr(attr::doc)), function.getLoc(), {}});
    std::vector<Variant> &variants = signatures.exports[position->second].variants;
    auto shapes = function->getAttrOfType<ArrayAttr>(tunedShapesAttr);
    if (!shapes || isNew) {
      variants.push_back(std::move(*variant));
      continue;
    }
    for (auto sizes : shapes.getAsRange<DenseI64ArrayAttr>())
      variants.back().tunings.push_back(
          {variant->symbol, variant->target, llvm::to_vector(sizes.asArrayRef())});
  }
  for (const Export &entry : signatures.exports)
    if (failed(checkName(entry, positions)))
      return failure();
  return signatures;
}

} // namespace tile
