//===- Exports.cpp - Signatures and variants of exported functions --------===//
//
// Each variant becomes one `func.func`. Its argument types carry the element
// types, ranks and constant sizes, which the host checks by itself. Every other
// rule of the signature becomes a `tile.require`, after the variant's conditions.
//
//===----------------------------------------------------------------------===//

#include "compiler/frontend/Arithmetic.h"
#include "compiler/frontend/Evaluator.h"
#include "compiler/frontend/Lexer.h"
#include "compiler/frontend/Limits.h"
#include "compiler/frontend/UnwrittenReads.h"
#include "dialects/tile/Attributes.h"
#include "dialects/tile/Program.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace tile::frontend {
namespace {

/// A parameter with its annotation taken apart.
struct Declaration {
  const Parameter *parameter;
  const Expr *elementType;
  bool isTensor = false;
  bool isOptional = false;
  StringRef access = "in";
  ArrayRef<Expr> shape = {};
};

FailureOr<Declaration> declare(Emitter &e, const Parameter &parameter) {
  if (!parameter.type)
    return e.error(parameter.location)
           << "'" << parameter.name << "' needs a type, such as f32 or f32[N]";
  if (parameter.defaultValue)
    return e.error(parameter.defaultValue->location)
           << "an exported function has no default arguments";
  Declaration result{&parameter, &*parameter.type};
  while (result.elementType->kind == Expr::Kind::Subscript && !result.isTensor) {
    const Expr &head = result.elementType->operands[0];
    ArrayRef<Expr> inner = result.elementType->arguments();
    if (!head.isName("Optional") && !head.isName("Out") && !head.isName("InOut")) {
      result.isTensor = true;
      result.elementType = &head;
      result.shape = inner.size() == 1 && inner[0].kind == Expr::Kind::Tuple
                         ? ArrayRef(inner[0].operands)
                         : inner;
    } else if (inner.size() != 1 || inner[0].kind != Expr::Kind::Subscript ||
               (head.isName("Optional") ? result.isOptional : result.access != "in")) {
      return e.error(head.location) << head.text << "[...] takes one tensor type, such as f32[N]";
    } else {
      result.elementType = &inner[0];
      if (head.isName("Optional"))
        result.isOptional = true;
      else
        result.access = head.isName("Out") ? "out" : "inout";
    }
  }
  if (std::ssize(result.shape) > maxViewRank)
    return e.error(parameter.location)
           << "a tensor has at most " << maxViewRank << " axes, not " << result.shape.size();
  return result;
}

/// Lets the ops after each `tile.assume_multiple` use its result.
void applyAssumptions(func::FuncOp function) {
  DenseMap<Value, Value> refined;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    Value original = isa<AssumeMultipleOp>(op) ? op->getOperand(0) : nullptr;
    for (OpOperand &operand : op->getOpOperands())
      if (Value better = refined.lookup(operand.get()))
        operand.set(better);
    if (original)
      refined[original] = op->getResult(0);
  });
}

class VariantEmitter {
public:
  VariantEmitter(Session &session, Module &module, const Function &function,
                 ArrayRef<Declaration> declarations)
      : session(session), e(session.emitter), evaluator(session, module), function(function),
        declarations(declarations) {}

  LogicalResult emit(StringRef symbol, ArrayRef<Expr> variant) {
    op = e.emit<func::FuncOp>(symbol, e.getFunctionType({}, {}));
    op->setAttr(attr::exported, e.getStringAttr(function.name));
    if (!function.doc.empty())
      op->setAttr(attr::doc, e.getStringAttr(cleanDocstring(function.doc)));
    e.setInsertionPointToStart(op.addEntryBlock());

    for (const Expr &item : variant)
      TRY(readVariantItem(item));
    findSizeNames();
    for (const Expr *condition : conditions)
      TRY(fixConstant(*condition));
    for (const Declaration &declaration : declarations)
      TRY(addArgument(declaration));
    for (StringRef name : sizeNames)
      TRY(bindSize(name));
    for (auto [declaration, argument] : llvm::zip_equal(declarations, arguments))
      if (declaration.isTensor)
        TRY(bindTensor(declaration, argument));
    TRY(requireVariant());
    for (const Parameter &parameter : function.parameters)
      session.note(parameter.location, parameter.name, *evaluator.scope.find(parameter.name));
    for (auto [declaration, argument] : llvm::zip_equal(declarations, arguments))
      if (declaration.isTensor)
        TRY(requireShape(declaration, argument));

    e.setLoc(function.location);
    if (Object result = TRY(evaluator.run(function)); !result.is<None>())
      return e.error() << "an exported function returns nothing, not " << describe(result);
    e.emit<func::ReturnOp>();
    warnOfUnwrittenReads(e, op);
    applyAssumptions(op);
    e.setInsertionPointAfter(op);
    return success();
  }

private:
  struct Argument {
    BlockArgument value;
    ElementType type;
  };

  const Declaration *findParameter(StringRef name) const {
    const auto *found = llvm::find_if(declarations, [&](const Declaration &declaration) {
      return declaration.parameter->name == name;
    });
    return found == declarations.end() ? nullptr : found;
  }

  /// Whether `expr` is the same in every call of this variant.
  bool isConstant(const Expr &expr) const {
    bool result = true;
    expr.forEachName([&](const Expr &name) {
      result &= fixed.contains(name.text) ||
                (!sizeNames.contains(name.text) && !findParameter(name.text));
    });
    return result;
  }

  LogicalResult readVariantItem(const Expr &item) {
    if (item.isBinary(Operator::And)) {
      TRY(readVariantItem(item.operands[0]));
      return readVariantItem(item.operands[1]);
    }
    if (item.kind != Expr::Kind::Keyword) {
      conditions.push_back(&item);
      return success();
    }
    Object value = TRY(evaluator.evaluate(item.operands[0]));
    if (findParameter(item.text))
      return e.error(item.location)
             << "'" << item.text << "' is a parameter; a condition on it is written with '=='";
    if (item.text != "target")
      evaluator.scope.set(item.text, value);
    else if (const auto *target = value.as<Text>())
      op->setAttr(attr::target, e.getStringAttr(target->value));
    else
      return e.error(item.location) << "a target is a string, not " << describe(value);
    return success();
  }

  void findSizeNames() {
    for (const Declaration &declaration : declarations) {
      for (const Expr &size : declaration.shape) {
        size.forEachName([&](const Expr &name) {
          std::optional<Object> meaning = evaluator.lookUp(name.text);
          if (!meaning || meaning->is<const Builtin *>() || findParameter(name.text))
            sizeNames.insert(name.text);
        });
      }
    }
    op->setAttr(attr::sizes, e.getStrArrayAttr(sizeNames.getArrayRef()));
  }

  /// `V == 64` makes the size `V` a constant.
  LogicalResult fixConstant(const Expr &condition) {
    if (condition.kind != Expr::Kind::Comparison || condition.operators.size() != 1 ||
        condition.operators[0] != Operator::Equal)
      return success();
    for (size_t side : {0, 1}) {
      const Expr &name = condition.operands[side];
      const Expr &value = condition.operands[1 - side];
      if (name.kind != Expr::Kind::Name || isConstant(name) || !isConstant(value) ||
          findParameter(name.text))
        continue;
      if (std::optional<int64_t> size = TRY(evaluator.evaluate(value)).asInteger()) {
        evaluator.scope.set(name.text, Constant::ofSize(*size));
        fixed.insert(name.text);
      }
    }
    return success();
  }

  FailureOr<ViewType> viewType(const Declaration &declaration, ElementType type) {
    SmallVector<int64_t> shape;
    for (const Expr &size : declaration.shape) {
      e.setLoc(size.location);
      Object value = isConstant(size) ? TRY(evaluator.evaluate(size)) : None();
      if (value.is<None>() && isConstant(size))
        return e.error() << "a size cannot be None";
      shape.push_back(value.is<None>() ? ShapedType::kDynamic
                                       : TRY(e.toInteger(value, "this size")));
      if (shape.back() < 0 && !value.is<None>())
        return e.error() << "a size cannot be negative, and this one is " << shape.back();
    }
    return ViewType::get(e.getContext(), shape, type.inMemory());
  }

  /// A size in terms of the signature's names, or null if it has no such form.
  AffineExpr affineSize(const Expr &size) {
    if (isConstant(size) && !(size.kind == Expr::Kind::Name && sizeNames.contains(size.text))) {
      std::optional<int64_t> known = evaluator.evaluate(size).value_or(None()).asInteger();
      return known ? e.getAffineConstantExpr(*known) : nullptr;
    }
    if (size.kind == Expr::Kind::Name)
      return e.getAffineSymbolExpr(llvm::find(sizeNames, size.text) - sizeNames.begin());
    if (size.kind == Expr::Kind::Unary && size.operators[0] == Operator::Negate) {
      AffineExpr operand = affineSize(size.operands[0]);
      return operand ? -operand : nullptr;
    }
    bool isCeiling = size.isCallOf("cdiv") && size.arguments().size() == 2;
    if (size.kind != Expr::Kind::Binary && !isCeiling)
      return nullptr;
    AffineExpr a = affineSize(size.operands[isCeiling ? 1 : 0]);
    AffineExpr b = a ? affineSize(size.operands.back()) : nullptr;
    if (!b)
      return nullptr;
    auto constant = dyn_cast<AffineConstantExpr>(b);
    int64_t amount = constant ? constant.getValue() : -1;
    bool isShift = amount >= 0 && amount < 63;
    Operator operation = isCeiling ? Operator::CeilDivide : size.operators[0];
    if (constant && amount <= 0 &&
        llvm::is_contained({Operator::FloorDivide, Operator::CeilDivide, Operator::Modulo},
                           operation))
      return nullptr;
    switch (operation) {
    case Operator::Add:
      return a + b;
    case Operator::Subtract:
      return a - b;
    case Operator::Multiply:
      return a * b;
    case Operator::FloorDivide:
      return a.floorDiv(b);
    case Operator::CeilDivide:
      return a.ceilDiv(b);
    case Operator::Modulo:
      return a % b;
    case Operator::ShiftLeft:
      return isShift ? a * (int64_t{1} << amount) : nullptr;
    case Operator::ShiftRight:
      return isShift ? a.floorDiv(uint64_t{1} << amount) : nullptr;
    default:
      return nullptr;
    }
  }

  LogicalResult addArgument(const Declaration &declaration) {
    const Parameter &parameter = *declaration.parameter;
    e.setLoc(declaration.elementType->location);
    ElementType type = TRY(e.toType(TRY(evaluator.evaluate(*declaration.elementType))));
    NamedAttrList attributes;
    attributes.set(attr::name, e.getStringAttr(parameter.name));
    if (declaration.isTensor)
      attributes.set(attr::access, e.getStringAttr(declaration.access));
    else if (type.isUnsigned)
      attributes.set(attr::isUnsigned, e.getUnitAttr());
    if (declaration.isOptional)
      attributes.set(attr::optional, e.getUnitAttr());
    unsigned position = op.getNumArguments();
    TRY(op.insertArgument(position,
                          declaration.isTensor ? TRY(viewType(declaration, type)) : type.type,
                          attributes.getDictionary(e.getContext()), parameter.location));
    arguments.push_back({op.getArgument(position), type});
    if (!declaration.isTensor) {
      evaluator.scope.set(parameter.name, Numeric{op.getArgument(position), type, {}});
      e.sizeLabels[op.getArgument(position)] = parameter.name;
    }
    return success();
  }

  /// Reads a size from the first tensor that must be there, or else from whichever is.
  LogicalResult bindSize(StringRef name) {
    if (findParameter(name))
      return success();
    Object size;
    StringRef source;
    for (auto [declaration, argument] : llvm::zip_equal(declarations, arguments)) {
      const auto *use =
          llvm::find_if(declaration.shape, [&](const Expr &axis) { return axis.isName(name); });
      if (use == declaration.shape.end())
        continue;
      e.setLoc(use->location);
      Object found = e.indexScalar(e.emit<DimOp>(argument.value, use - declaration.shape.begin()));
      bool replaces = size.is<None>() || !declaration.isOptional;
      size = replaces ? found : TRY(where(e, size, size, found));
      source = replaces ? declaration.parameter->name : source;
      if (!declaration.isOptional)
        break;
    }
    if (size.is<None>())
      return success();
    Value value = size.as<Numeric>()->value;
    e.sizeLabels[value] = name;
    session.sizeSources[value] = source;
    if (!fixed.contains(name)) {
      evaluator.scope.set(name, size);
      return success();
    }
    // The types check a fixed size, unless only absent tensors have it.
    if (findParameter(source)->isOptional) {
      Object holds = TRY(binary(e, Operator::Equal, size, *evaluator.scope.find(name)));
      e.emit<RequireOp>(holds.as<Numeric>()->value,
                        ("'" + source + "' gives " + name + " = {0}").str(), value, true);
    }
    return success();
  }

  LogicalResult bindTensor(const Declaration &declaration, const Argument &argument) {
    StringRef name = declaration.parameter->name;
    Tensor tensor{argument.value, argument.type, name.str(), {}, declaration.access != "in"};
    if (declaration.isOptional)
      tensor.isPresent = std::nullopt;
    SmallVector<AffineExpr> shape;
    for (const Expr &size : declaration.shape) {
      e.setLoc(size.location);
      Object value = TRY(evaluator.evaluate(size));
      std::optional<int64_t> known = value.asInteger();
      tensor.sizes.push_back(known ? Object(Constant::ofSize(*known))
                                   : e.indexScalar(TRY(e.toIndex(value, "a size"))));
      shape.push_back(affineSize(size));
    }
    if (!llvm::is_contained(shape, AffineExpr()))
      op.setArgAttr(argument.value.getArgNumber(), attr::shape,
                    AffineMapAttr::get(AffineMap::get(0, sizeNames.size(), shape, e.getContext())));
    evaluator.scope.set(name, tensor);
    return success();
  }

  /// What a condition that has been required says about one parameter.
  FailureOr<std::optional<Object>> knownParameter(const Expr &condition, const Object &parameter) {
    std::optional<Object> unknown;
    if (condition.kind != Expr::Kind::Comparison) {
      bool isBool = parameter.is<Numeric>() && parameter.as<Numeric>()->type.isBool();
      return isBool ? std::optional<Object>(Constant::ofFlag(condition.kind == Expr::Kind::Name))
                    : unknown;
    }
    if (condition.operators.size() != 1 || !isConstant(condition.operands[1]))
      return unknown;
    Operator relation = condition.operators[0];
    if (const auto *tensor = parameter.as<Tensor>()) {
      Tensor known = *tensor;
      known.isPresent = relation == Operator::IsNot || relation == Operator::NotEqual;
      return std::optional<Object>(known);
    }
    Object value = TRY(evaluator.evaluate(condition.operands[1]));
    const auto *constant = value.as<Constant>();
    const auto *scalar = parameter.as<Numeric>();
    if (relation != Operator::Equal || !constant || constant->isFloat() || !scalar ||
        scalar->type.isFloat())
      return unknown;
    return std::optional<Object>(scalar->type.isBool()
                                     ? Constant::ofFlag(constant->isTrue())
                                     : Constant::ofType(constant->integer, scalar->type));
  }

  LogicalResult requireVariant() {
    for (const Expr *condition : conditions) {
      TRY(evaluator.require(*condition, /*selects=*/true));
      bool isNegation =
          condition->kind == Expr::Kind::Unary && condition->operators[0] == Operator::Not;
      const Expr &subject = isNegation || condition->kind == Expr::Kind::Comparison
                                ? condition->operands[0]
                                : *condition;
      if (subject.kind != Expr::Kind::Name || !findParameter(subject.text))
        continue;
      if (std::optional<Object> known =
              TRY(knownParameter(*condition, *evaluator.scope.find(subject.text))))
        evaluator.scope.set(subject.text, *known);
    }
    return success();
  }

  bool namesVariantConstant(const Expr &expr) {
    bool found = false;
    expr.forEachName([&](const Expr &name) {
      found |= evaluator.scope.find(name.text) && !sizeNames.contains(name.text);
    });
    return found;
  }

  LogicalResult requireShape(const Declaration &declaration, const Argument &argument) {
    for (auto [axis, size] : llvm::enumerate(declaration.shape)) {
      if (isConstant(size))
        continue;
      e.setLoc(size.location);
      Value expected = TRY(e.toIndex(TRY(evaluator.evaluate(size)), "a size"));
      if (auto dim = expected.getDefiningOp<DimOp>();
          dim && dim.getView() == argument.value && dim.getAxis() == axis)
        continue;
      Value actual = e.emit<DimOp>(argument.value, axis);
      Object holds = compare(e, Operator::Equal, e.indexScalar(actual), e.indexScalar(expected));
      if (declaration.isOptional)
        holds = TRY(where(e, Numeric{e.emit<PresentOp>(argument.value), e.boolean, {}}, holds,
                          Constant::ofBool(true)));
      std::string message =
          llvm::formatv("'{0}' has size {{0} along axis {1}, but {2} is {{1}",
                        declaration.parameter->name, axis, asMessage(size.source));
      if (StringRef source = session.sizeSources.lookup(expected); !source.empty())
        message += " (from '" + source.str() + "')";
      // Another variant may have other constants, under which the size fits, or read as `u8` the
      // bytes that this one counts as pairs of elements.
      bool selects = namesVariantConstant(size);
      for (auto [other, bound] : llvm::zip_equal(declarations, arguments))
        selects |= bound.type.bits() == 4 && namesVariantConstant(*other.elementType);
      e.emit<RequireOp>(holds.as<Numeric>()->value, message, ValueRange{actual, expected}, selects);
    }
    return success();
  }

  Session &session;
  Emitter &e;
  Evaluator evaluator;
  const Function &function;
  ArrayRef<Declaration> declarations;
  func::FuncOp op;
  SmallVector<const Expr *> conditions;
  SmallVector<Argument> arguments;
  llvm::SetVector<StringRef> sizeNames;
  /// The size names that the variant makes constant.
  DenseSet<StringRef> fixed;
};

} // namespace

LogicalResult emitExportedFunction(Session &session, Module &module, const Function &function) {
  Emitter &e = session.emitter;
  if (function.variants.size() > limits::variants)
    return e.error(function.variants[limits::variants].location)
           << "a function has at most " << limits::variants << " variants";
  SmallVector<Declaration> declarations;
  for (const Parameter &parameter : function.parameters)
    declarations.push_back(TRY(declare(e, parameter)));
  for (size_t number : llvm::seq(std::max<size_t>(function.variants.size(), 1))) {
    e.setLoc(function.location);
    session.steps += std::exchange(e.sizes, Sizes()).steps + function.doc.size() / 1024;
    std::string symbol = number == 0 ? function.name : function.name + "." + std::to_string(number);
    TRY(VariantEmitter(session, module, function, declarations)
            .emit(symbol, function.variants.empty() ? ArrayRef<Expr>()
                                                    : function.variants[number].arguments()));
  }
  return success();
}

} // namespace tile::frontend
