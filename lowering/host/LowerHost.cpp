//===- LowerHost.cpp - Lower each variant to calls of the runtime ---------===//
//
// A variant becomes `tile_status body(frame, words)` (runtime/Program.h). A view
// becomes an array of its words, so control flow can carry it like any scalar.
//
// Expects:  kernels are outlined.
// Ensures:  the module holds only the variants' bodies, in the LLVM dialect.
// Leaves:   each kernel's table as a declaration, for Tables.cpp to define.
//
//===----------------------------------------------------------------------===//

#include "dialects/tile/Attributes.h"
#include "lowering/host/Passes.h"
#include "lowering/host/Signatures.h"
#include "lowering/scalar/Printing.h"
#include "lowering/scalar/Scalars.h"
#include "lowering/scalar/ToLLVM.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;

namespace {

/// Declares what the bodies refer to, on first use.
class Declarations {
public:
  explicit Declarations(ModuleOp module) : module(module), symbols(module) {}

  LLVM::LLVMFuncOp function(StringRef name, Type result, TypeRange parameters) {
    return declare<LLVM::LLVMFuncOp>(
        name, name, LLVM::LLVMFunctionType::get(result, llvm::to_vector(parameters)));
  }

  LLVM::GlobalOp kernelTable(StringRef kernel) {
    std::string name = kernelTableSymbol(kernel);
    return declare<LLVM::GlobalOp>(name, IntegerType::get(module.getContext(), 8),
                                   /*isConstant=*/true, LLVM::Linkage::External, name, Attribute());
  }

  LLVM::GlobalOp text(StringAttr text) {
    Builder b(module);
    unsigned number = texts.try_emplace(text, texts.size()).first->second;
    std::string name = "tile.message." + std::to_string(number);
    return declare<LLVM::GlobalOp>(name, LLVM::LLVMArrayType::get(b.getI8Type(), text.size() + 1),
                                   /*isConstant=*/true, LLVM::Linkage::Private, name,
                                   b.getStringAttr(text.str() + '\0'));
  }

private:
  template <typename Op, typename... Arguments>
  Op declare(StringRef name, Arguments... arguments) {
    if (auto known = symbols.lookup<Op>(name))
      return known;
    OpBuilder b(module.getContext());
    Op op = Op::create(b, b.getUnknownLoc(), arguments...);
    symbols.insert(op, module.getBody()->begin());
    return op;
  }

  ModuleOp module;
  SymbolTable symbols;
  DenseMap<StringAttr, unsigned> texts;
};

/// Writes the body of one variant.
class VariantLowering {
public:
  VariantLowering(func::FuncOp source, Declarations &declarations)
      : source(source), declarations(declarations), b(source.getLoc(), source),
        pointer(b.getType<LLVM::LLVMPointerType>()), word(b.getI64Type()), status(b.getI32Type()) {}

  LogicalResult run() {
    if (!source.getBody().hasOneBlock())
      return source.emitError("an exported function must have one block");
    auto body = func::FuncOp::create(b, variantSymbol(source),
                                     b.getFunctionType({pointer, pointer}, status));
    b.setInsertionPointToStart(body.addEntryBlock());
    frame = body.getArgument(0);
    auto capacity = arith::ConstantOp::create(b, b.getI64IntegerAttr(0));
    buffer = LLVM::AllocaOp::create(b, pointer, word, capacity);

    int64_t offset = 0;
    for (BlockArgument parameter : source.getArguments()) {
      Value value = load(body.getArgument(1), offset, parameter.getType());
      values.map(parameter, isa<ViewType>(parameter.getType())
                                ? value
                                : scalarFromC(value, parameter.getType()));
      if (isa<ViewType>(parameter.getType()))
        homes[parameter] = addressOf(body.getArgument(1), offset);
      offset += wordCount(parameter.getType());
    }
    LogicalResult result = lowerOps(source.front());
    capacity.setValueAttr(b.getI64IntegerAttr(bufferWords));
    return result;
  }

private:
  Type lowerType(Type type) {
    return isa<ViewType>(type) ? LLVM::LLVMArrayType::get(word, wordCount(type))
                               : registerType(type);
  }

  Value constant(int64_t value) { return arith::ConstantIntOp::create(b, value, 64); }

  Value addressOf(Value words, int64_t index) {
    return LLVM::GEPOp::create(b, pointer, word, words,
                               ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(index)});
  }

  /// A view's array, or a scalar's word.
  Value load(Value words, int64_t index, Type type) {
    return LLVM::LoadOp::create(b, isa<ViewType>(type) ? lowerType(type) : word,
                                addressOf(words, index));
  }

  Value resize(Value integer, unsigned width) {
    Type type = b.getIntegerType(width);
    if (integer.getType() == type)
      return integer;
    if (integer.getType().getIntOrFloatBitWidth() < width)
      return arith::ExtUIOp::create(b, type, integer);
    return arith::TruncIOp::create(b, type, integer);
  }

  Value scalarFromC(Value bits, Type type) {
    if (type.isInteger(1))
      return arith::CmpIOp::create(b, arith::CmpIPredicate::ne, bits, constant(0));
    if (isa<IntegerType>(type))
      return resize(bits, type.getIntOrFloatBitWidth());
    Type passed = type.isF64() ? type : b.getF32Type();
    Value value = arith::BitcastOp::create(b, passed, resize(bits, passed.getIntOrFloatBitWidth()));
    return passed == type ? value : emitConvert(b, value, {passed}, {type});
  }

  /// Stores `operands` as words from `index` on, and makes the buffer as long.
  void fillWords(Value words, ValueRange operands, int64_t index) {
    for (Value operand : operands) {
      if (Value home = homes.lookup(operand)) {
        int64_t count = wordCount(operand.getType());
        LLVM::MemcpyInlineOp::create(b, addressOf(words, index), home,
                                     b.getI64IntegerAttr(count * 8), false);
        index += count;
        continue;
      }
      Value value = values.lookup(operand);
      if (auto type = dyn_cast<FloatType>(value.getType()))
        value = arith::BitcastOp::create(b, b.getIntegerType(type.getWidth()), value);
      if (isa<IntegerType>(value.getType()))
        value = resize(value, 64);
      LLVM::StoreOp::create(b, value, addressOf(words, index));
      index += wordCount(operand.getType());
    }
    bufferWords = std::max(bufferWords, index);
  }

  void fillBuffer(ValueRange operands, int64_t index) { fillWords(buffer, operands, index); }

  /// Passes the frame first. A status that is not TILE_OK ends the body: see `returnOnFailure`.
  Value callRuntime(StringRef name, Type result, ValueRange rest = {}) {
    SmallVector<Value> arguments{frame};
    llvm::append_range(arguments, rest);
    LLVM::LLVMFuncOp callee = declarations.function(name, result, ValueRange(arguments));
    return LLVM::CallOp::create(b, callee, arguments).getResult();
  }

  Value wordOf(Value view, int64_t index) {
    if (Value home = homes.lookup(view))
      return load(home, index, word);
    return LLVM::ExtractValueOp::create(b, values.lookup(view), index);
  }

  void lower(LaunchOp op) {
    fillBuffer(op.getExtents(), 1);
    Value table = LLVM::AddressOfOp::create(b, declarations.kernelTable(op.getKernel()));
    Value place = callRuntime("tile_rt_place_arguments", pointer, {table, buffer});
    Value isNeeded =
        LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, place, LLVM::ZeroOp::create(b, pointer));
    auto passing = scf::IfOp::create(b, isNeeded);
    b.setInsertionPointToStart(passing.thenBlock());
    fillWords(place, op.getArguments(), 1 + std::ssize(op.getExtents()));
    b.setInsertionPointAfter(passing);
    callRuntime("tile_rt_launch", status, {table, buffer});
  }

  void lower(RequireOp op) {
    auto check = scf::IfOp::create(b, values.lookup(op.getCondition()), /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(check.elseBlock());
    fillBuffer(op.getValues(), 0);
    Value message = LLVM::AddressOfOp::create(b, declarations.text(op.getMessageAttr()));
    callRuntime("tile_rt_refuse", status,
                {message, buffer, constant(op.getValues().size()), constant(op.getSelects())});
  }

  void lower(PrintOp op) {
    Value text = LLVM::AddressOfOp::create(b, declarations.text(op.getTextAttr()));
    Value bits = op.getValue() ? printedWord({b, values.lookup(op.getValue())}) : constant(0);
    callRuntime("tile_rt_print_on_host", b.getType<LLVM::LLVMVoidType>(),
                {text, constant(printedKind(op)), bits});
  }

  Value lower(ScratchOp op) {
    ViewType type = op.getType();
    Value home;
    {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointAfterValue(buffer);
      home = homes[op] = LLVM::AllocaOp::create(b, pointer, word, constant(wordCount(type)));
    }
    for (auto [axis, size] : llvm::enumerate(op.getSizes()))
      LLVM::StoreOp::create(b, values.lookup(size),
                            addressOf(home, 1 + static_cast<int64_t>(axis)));
    callRuntime("tile_rt_scratch", status,
                {home, constant(type.getRank()), constant(storedBits(type))});
    return load(home, 0, type);
  }

  Value lower(ExtentOp op) {
    Value begin = values.lookup(op.getBegin());
    Value end = arith::MaxSIOp::create(b, begin, values.lookup(op.getEnd()));
    return arith::MinUIOp::create(b, arith::SubIOp::create(b, end, begin), constant(op.getSize()));
  }

  /// Whether the scratch that the region's op has allocated is dead when the region ends.
  static bool confinesScratch(Region &region) {
    return !region.empty() && llvm::none_of(region.front().getTerminator()->getOperandTypes(),
                                            llvm::IsaPred<ViewType>);
  }

  LogicalResult lowerControlFlow(Operation *op) {
    bool releases = llvm::any_of(op->getRegions(), confinesScratch) &&
                    op->walk([](ScratchOp) { return WalkResult::interrupt(); }).wasInterrupted();
    Value mark = releases ? callRuntime("tile_rt_scratch_mark", word) : Value();
    Operation *copy = b.cloneWithoutRegions(*op, values);
    for (Value result : copy->getResults())
      result.setType(lowerType(result.getType()));
    OpBuilder::InsertionGuard guard(b);
    for (auto [from, to] : llvm::zip_equal(op->getRegions(), copy->getRegions())) {
      if (from.empty())
        continue;
      Block *block = b.createBlock(&to);
      for (BlockArgument argument : from.getArguments())
        values.map(argument, block->addArgument(lowerType(argument.getType()), argument.getLoc()));
      if (failed(lowerOps(from.front())))
        return failure();
      b.setInsertionPoint(block->getTerminator());
      if (mark && confinesScratch(from))
        callRuntime("tile_rt_scratch_release", b.getType<LLVM::LLVMVoidType>(), mark);
    }
    return success();
  }

  /// Null if the host cannot compute it.
  Value lowerValue(Operation *op) {
    auto operands = [&] {
      return llvm::map_to_vector(op->getOperands(), [&](Value v) { return values.lookup(v); });
    };
    if (op->getNumResults() != 1 ||
        !isa<ViewType, IntegerType, FloatType>(op->getResult(0).getType()))
      return nullptr;
    return TypeSwitch<Operation *, Value>(op)
        .Case<ScratchOp, ExtentOp>([&](auto op) { return lower(op); })
        .Case([&](DimOp op) { return wordOf(op.getView(), 1 + op.getAxis()); })
        .Case([&](StrideOp op) {
          return wordOf(op.getView(), 1 + op.getView().getType().getRank() + op.getAxis());
        })
        .Case([&](PresentOp op) -> Value {
          Value address = wordOf(op.getView(), 0);
          return arith::CmpIOp::create(b, arith::CmpIPredicate::ne, address, constant(0));
        })
        .Case([&](AssumeMultipleOp op) { return values.lookup(op.getSource()); })
        .Case([&](ProcessorsOp) { return callRuntime("tile_rt_processors", word); })
        .Case([&](arith::SelectOp) -> Value { return arith::SelectOp::create(b, operands()); })
        .Default([&](Operation *) -> Value {
          if (!isa<ConvertOp, GateOp>(op) &&
              !isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()))
            return nullptr;
          return emitElementwise(b, op, operands());
        });
  }

  LogicalResult lowerOps(Block &block) {
    for (Operation &op : block) {
      b.setLoc(op.getLoc());
      if (isa<scf::ForOp, scf::WhileOp, scf::IfOp, scf::YieldOp, scf::ConditionOp>(op)) {
        if (failed(lowerControlFlow(&op)))
          return failure();
      } else if (isa<func::ReturnOp>(op)) {
        func::ReturnOp::create(b, arith::ConstantIntOp::create(b, TILE_OK, 32).getResult());
      } else if (isa<LaunchOp, RequireOp, PrintOp>(op)) {
        TypeSwitch<Operation *>(&op).Case<LaunchOp, RequireOp, PrintOp>(
            [&](auto op) { lower(op); });
      } else if (Value value = lowerValue(&op)) {
        values.map(op.getResult(0), value);
      } else {
        return op.emitOpError("cannot run on the host, which computes only with scalars and sizes");
      }
    }
    return success();
  }

  func::FuncOp source;
  Declarations &declarations;
  ImplicitLocOpBuilder b;
  Type pointer, word, status;
  IRMapping values;
  /// Where a parameter or a scratch view lies. It is read from there at each use, since the
  /// registers could not hold it from one call of the runtime to the next.
  DenseMap<Value, Value> homes;
  Value frame;
  Value buffer; ///< Holds the words for one call of the runtime at a time.
  int64_t bufferWords = 1;
};

/// Structured control flow has no early exit, so the exits are added once it is gone.
void returnOnFailure(LLVM::CallOp call) {
  ImplicitLocOpBuilder b(call.getLoc(), call.getContext());
  Block *before = call->getBlock();
  Block *after = before->splitBlock(call->getNextNode());
  Block *exit = b.createBlock(after);
  LLVM::ReturnOp::create(b, call.getResult());
  b.setInsertionPointToEnd(before);
  Value ok = LLVM::ConstantOp::create(b, b.getI32IntegerAttr(TILE_OK));
  Value succeeded = LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::eq, call.getResult(), ok);
  LLVM::CondBrOp::create(b, succeeded, after, exit);
}

struct LowerHost : PassWrapper<LowerHost, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerHost)

  StringRef getArgument() const override { return "tile-lower-host"; }
  StringRef getDescription() const override { return "Lower host code to calls of the runtime"; }
  void getDependentDialects(DialectRegistry &registry) const override {
    registerScalarDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto sources = llvm::to_vector(llvm::make_pointer_range(*module.getBody()));
    Declarations declarations(module);
    for (Operation *op : sources)
      if (auto function = dyn_cast<func::FuncOp>(op); function && op->hasAttr(attr::exported))
        if (failed(VariantLowering(function, declarations).run()))
          return signalPassFailure();
    for (Operation *op : sources)
      op->erase();

    expandForHost(module);
    if (failed(lowerToLLVMDialect(module)))
      return signalPassFailure();
    SmallVector<LLVM::CallOp> fallible;
    module.walk([&](LLVM::CallOp call) {
      if (call.getResult() && call.getResult().getType().isInteger(32))
        fallible.push_back(call);
    });
    // Last first, so that each split moves few ops.
    llvm::for_each(llvm::reverse(fallible), returnOnFailure);
  }
};

} // namespace

std::unique_ptr<Pass> tile::createLowerHostPass() { return std::make_unique<LowerHost>(); }
