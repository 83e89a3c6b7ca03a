//===- VerifyProgram.cpp - Check that every back end accepts a program ----===//
//
// MLIR text can hold much that no `.tile` file gives. This is the list of what
// the later stages may rely on.
//
// Expects:  ops that each pass their own verifier.
// Ensures:  only exported functions with sound attributes; only the language's
//           types and ops; tiles and tensor data only in grids.
// Leaves:   promises about run-time values, such as `tile.assume_multiple`.
//
//===----------------------------------------------------------------------===//

#include "dialects/tile/Attributes.h"
#include "dialects/tile/Program.h"
#include "dialects/tile/Tile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include <array>

using namespace mlir;
using namespace tile;

namespace {

constexpr auto hints = std::to_array<Hint>({
    {"warps", true, 1, 32},
    {"blocks", true, 1, 32},
    {"group", true, 1, 1 << 20},
    {"producers", true, 0, 1},
    {"persistent", true, 0, 1},
    {"turns", true, 0, 1},
    {"teams", true, 1, 4},
    {"cluster", true, 1, 8},
    {"stages", false, 1, 32},
});

/// An error without the dump of the op that MLIR would attach.
InFlightDiagnostic refuse(Operation *op) {
  return emitError(op->getLoc()) << "'" << op->getName() << "' ";
}

bool isElementType(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.isSignless() &&
           llvm::is_contained({1U, 4U, 8U, 16U, 32U, 64U}, integer.getWidth());
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type, Float8E4M3FNType, Float8E5M2Type,
             Float8E4M3FNUZType, Float8E8M0FNUType, Float4E2M1FNType>(type);
}

bool isViewType(Type type) {
  auto view = dyn_cast<ViewType>(type);
  if (!view || view.getRank() > maxViewRank)
    return false;
  Type element = view.getElementType();
  if (element.isUnsignedInteger() && !element.isInteger(1))
    element = IntegerType::get(type.getContext(), element.getIntOrFloatBitWidth());
  return isElementType(element);
}

bool isTileType(Type type) {
  auto tile = dyn_cast<RankedTensorType>(type);
  if (!tile || tile.getEncoding() || tile.getRank() > maxTileRank)
    return false;
  int64_t room = maxTileElements;
  for (int64_t size : tile.getShape())
    room = size > 0 ? room / size : 0;
  return room > 0 && isElementType(tile.getElementType());
}

bool isIdentifier(StringRef name) {
  return !name.empty() && !llvm::isDigit(name.front()) &&
         llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

bool isArithmetic(Operation *op) {
  using namespace arith;
  using namespace math;
  return isa<AddIOp, SubIOp, MulIOp, DivSIOp, DivUIOp, RemSIOp, RemUIOp, AndIOp, OrIOp, XOrIOp,
             ShLIOp, ShRSIOp, ShRUIOp, MinSIOp, MinUIOp, MaxSIOp, MaxUIOp, CmpIOp, AddFOp, SubFOp,
             MulFOp, DivFOp, RemFOp, NegFOp, MinimumFOp, MaximumFOp, CmpFOp, ExpOp, Exp2Op, LogOp,
             Log2Op, SqrtOp, RsqrtOp, SinOp, CosOp, TanhOp, ErfOp, AbsFOp, AbsIOp, CopySignOp,
             FloorOp, RoundEvenOp, GateOp>(op);
}

LogicalResult verifyHints(Operation *op, Attribute given, bool onGrid) {
  auto dictionary = dyn_cast_or_null<DictionaryAttr>(given);
  if (!dictionary)
    return given ? refuse(op) << "needs a dictionary of hints" : success();
  for (NamedAttribute entry : dictionary) {
    auto value = dyn_cast<IntegerAttr>(entry.getValue());
    auto allows = [&](const Hint &hint) {
      return hint.name == entry.getName() && hint.onGrid == onGrid &&
             value.getInt() >= hint.least && value.getInt() <= hint.most;
    };
    if (!value || !value.getType().isSignlessInteger(64) || llvm::none_of(hints, allows))
      return refuse(op) << "has no hint " << entry.getName() << " of " << entry.getValue();
  }
  return success();
}

LogicalResult verifyKind(Operation *op) {
  if (isArithmetic(op)) {
    Type type = getElementTypeOrSelf(op->getOperand(0));
    if (isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 16)
      return refuse(op) << "does no arithmetic on " << type;
    return success();
  }
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    if (!isa<IntegerAttr, FloatAttr, SplatElementsAttr>(constant.getValue()))
      return refuse(op) << "must have one value in every element";
    return success();
  }
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    int64_t step = getConstantIntValue(loop.getStep()).value_or(0);
    if (!loop.getStep().getType().isInteger(64) || loop.getUnsignedCmp() || step <= 0 ||
        step > maxLoopStep)
      return refuse(op) << "must count in signed i64, by a positive constant of at most "
                        << maxLoopStep;
    return verifyHints(op, op->getAttr(attr::hints), /*onGrid=*/false);
  }
  if (auto grid = dyn_cast<GridOp>(op))
    return verifyHints(op, grid.getHintsAttr(), /*onGrid=*/true);
  if (isa<arith::SelectOp, arith::BitcastOp, scf::IfOp, scf::WhileOp, scf::YieldOp,
          scf::ConditionOp, func::ReturnOp>(op) ||
      (isa_and_nonnull<TileDialect>(op->getDialect()) && !isa<LaunchOp>(op)))
    return success();
  return refuse(op) << "is not part of the language";
}

LogicalResult verifyOp(Operation *op) {
  if (failed(verifyKind(op)))
    return failure();
  bool isInGrid = op->getParentOfType<GridOp>();
  if (isInGrid && isa<ScratchOp, RequireOp, ProcessorsOp>(op))
    return refuse(op) << "belongs on the host, outside any grid";
  if (!isInGrid && isa<AssertOp>(op))
    return refuse(op) << "belongs in a grid; the host has 'tile.require'";
  if (auto require = dyn_cast<RequireOp>(op);
      require && require.getSelects() && !isa<func::FuncOp>(op->getParentOp()))
    return refuse(op) << "can select a variant only at the top level of its function";
  SmallVector<Type> types(op->getResultTypes());
  for (Region &region : op->getRegions())
    llvm::append_range(types, region.getArgumentTypes());
  for (Type type : types) {
    if (isa<ScratchOp>(op) ? !isViewType(type) : !isElementType(type) && !isTileType(type))
      return refuse(op) << "gives " << type << ", which is outside the language's types and limits";
    if (isa<ShapedType>(type) && !isInGrid)
      return refuse(op) << "gives a tile on the host, outside any grid";
  }
  return success();
}

bool isSoundArgumentAttribute(NamedAttribute entry, Type type, size_t sizeCount) {
  Attribute value = entry.getValue();
  auto text = dyn_cast<StringAttr>(value);
  auto view = dyn_cast<ViewType>(type);
  if (entry.getName() == attr::name)
    return text && isIdentifier(text);
  if (entry.getName() == attr::isUnsigned)
    return isa<UnitAttr>(value) && type.isInteger();
  if (entry.getName() == attr::optional)
    return isa<UnitAttr>(value) && view;
  if (entry.getName() == attr::access)
    return view && text && (text == "in" || text == "out" || text == "inout");
  if (auto axis = dyn_cast<IntegerAttr>(value); axis && entry.getName() == attr::unitAxis)
    return view && axis.getType().isSignlessInteger(64) && axis.getValue().ult(view.getRank());
  if (auto shape = dyn_cast<AffineMapAttr>(value); shape && entry.getName() == attr::shape) {
    AffineMap map = shape.getValue();
    return view && map.getNumDims() == 0 && map.getNumSymbols() == sizeCount &&
           map.getNumResults() == view.getRank();
  }
  return false;
}

LogicalResult verifyArgument(func::FuncOp function, BlockArgument argument, size_t sizeCount) {
  unsigned number = argument.getArgNumber();
  Type type = argument.getType();
  if (!isElementType(type) && !isViewType(type))
    return refuse(function) << "cannot take an argument of type " << type;
  for (NamedAttribute entry : function_interface_impl::getArgAttrs(function, number))
    if (!isSoundArgumentAttribute(entry, type, sizeCount))
      return refuse(function) << "cannot have " << entry.getName() << " = " << entry.getValue()
                              << " on argument " << number;
  auto access = function.getArgAttrOfType<StringAttr>(number, attr::access);
  if (!function.getArgAttr(number, attr::name) || (isa<ViewType>(type) && !access))
    return refuse(function) << "needs " << attr::name << " on argument " << number << ", and "
                            << attr::access << " if it is a view";
  for (Operation *user : argument.getUsers())
    if (isa<StoreOp, AtomicOp>(user) && access && access == "in")
      return refuse(user) << "writes an input";
  return success();
}

bool isSoundFunctionAttribute(NamedAttribute entry) {
  if (auto sizes = dyn_cast<ArrayAttr>(entry.getValue()))
    return entry.getName() == attr::sizes && llvm::all_of(sizes, llvm::IsaPred<StringAttr>);
  return isa<StringAttr>(entry.getValue()) &&
         llvm::is_contained({attr::exported, attr::target, attr::doc}, entry.getName().getValue());
}

LogicalResult verifyFunction(func::FuncOp function) {
  for (NamedAttribute entry : function->getDiscardableAttrs())
    if (!isSoundFunctionAttribute(entry))
      return refuse(function) << "cannot have " << entry.getName() << " = " << entry.getValue();
  auto name = function->getAttrOfType<StringAttr>(attr::exported);
  if (!name || !isIdentifier(name))
    return refuse(function) << "needs a C name in " << attr::exported;
  if (!function.getBody().hasOneBlock() || function.getNumResults() != 0)
    return refuse(function) << "needs a body of one block, and no results";
  auto sizes = function->getAttrOfType<ArrayAttr>(attr::sizes);
  DenseSet<Attribute> names;
  for (BlockArgument argument : function.getArguments()) {
    if (failed(verifyArgument(function, argument, sizes ? sizes.size() : 0)))
      return failure();
    if (Attribute given = function.getArgAttr(argument.getArgNumber(), attr::name);
        !names.insert(given).second)
      return refuse(function) << "has two arguments called " << given;
  }
  auto visit = [](Operation *op) { return WalkResult(verifyOp(op)); };
  return failure(function.getBody().walk<WalkOrder::PreOrder>(visit).wasInterrupted());
}

/// Variants are one C function, so they may differ only in what a view holds.
bool haveSameParameters(func::FuncOp a, func::FuncOp b) {
  auto isSame = [&](unsigned number) {
    Type first = a.getArgumentTypes()[number];
    Type second = b.getArgumentTypes()[number];
    auto agree = [&](StringRef key) {
      return a.getArgAttr(number, key) == b.getArgAttr(number, key);
    };
    return (first == second || (isa<ViewType>(first) && isa<ViewType>(second))) &&
           agree(attr::name) && agree(attr::access) && agree(attr::optional) &&
           agree(attr::isUnsigned);
  };
  return a.getNumArguments() == b.getNumArguments() &&
         llvm::all_of(llvm::seq(a.getNumArguments()), isSame);
}

} // namespace

ArrayRef<Hint> tile::scheduleHints() { return hints; }

LogicalResult tile::verifyProgram(ModuleOp module) {
  if (module.getBody()->empty())
    return emitError(module.getLoc(), "the program exports no function; mark one with @export");
  DenseMap<Attribute, func::FuncOp> firstVariants;
  for (Operation &op : *module.getBody()) {
    auto function = dyn_cast<func::FuncOp>(op);
    if (!function)
      return refuse(&op) << "cannot be outside a function";
    if (failed(verifyFunction(function)))
      return failure();
    Attribute name = function->getAttr(attr::exported);
    if (!haveSameParameters(firstVariants.try_emplace(name, function).first->second, function))
      return emitError(function.getLoc())
             << "the variants of " << name
             << " are one C function, so their parameters and scalar types must agree";
  }
  return success();
}
