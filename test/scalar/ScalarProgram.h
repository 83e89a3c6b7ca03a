//===- ScalarProgram.h - Scalar code as functions that tests can call -----===//

#ifndef TEST_SCALAR_SCALARPROGRAM_H
#define TEST_SCALAR_SCALARPROGRAM_H

#include "lowering/scalar/Expr.h"
#include "lowering/scalar/Scalars.h"
#include "lowering/scalar/ToLLVM.h"
#include "test/scalar/BareJit.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Target/TargetMachine.h"

namespace tile::test {

inline constexpr const char *typeNames[] = {
    "i1",  "i4",       "ui4",    "i8",         "ui8",       "i16",     "ui16",
    "i32", "ui32",     "i64",    "ui64",       "f16",       "bf16",    "f32",
    "f64", "f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f8E8M0FNU", "f4E2M1FN"};

/// Takes the bits of up to two operands, and gives the bits of the result.
using ScalarFunction = uint64_t(uint64_t, uint64_t);

class ScalarProgram {
public:
  using Body = llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)>;

  ScalarProgram() {
    mlir::DialectRegistry registry;
    registry.insert<TileDialect>();
    registerScalarDialects(registry);
    context.appendDialectRegistry(registry);
    context.loadAllAvailableDialects();
  }

  /// Adds a `ScalarFunction`. `body` gets two operands of the register type of `type`.
  void define(mlir::ModuleOp module, llvm::StringRef name, mlir::Type type, Body body) {
    b.setInsertionPointToEnd(module.getBody());
    mlir::Type i64 = b.getI64Type();
    auto function = mlir::func::FuncOp::create(b, name, b.getFunctionType({i64, i64}, i64));
    b.setInsertionPointToStart(function.addEntryBlock());
    auto operand = [&](unsigned position) {
      Expr bits(b, function.getArgument(position));
      return bits.toUnsigned(type.getIntOrFloatBitWidth()).bitcast(registerType(type));
    };
    mlir::Value result = Expr(b, body(operand(0), operand(1))).bits().toUnsigned(64);
    mlir::func::ReturnOp::create(b, result);
  }

  /// Emits the elementwise op called `name`, whose operands and result have `type`.
  mlir::Value emit(llvm::StringRef name, mlir::Type type, mlir::ValueRange operands,
                   llvm::ArrayRef<mlir::NamedAttribute> attributes = {}) {
    mlir::Block scratch;
    llvm::SmallVector<mlir::Value> placeholders(operands.size(),
                                                scratch.addArgument(type, b.getLoc()));
    scratch.push_back(mlir::Operation::create(
        mlir::OperationState(b.getLoc(), name, placeholders, type, attributes)));
    return emitElementwise(b, &scratch.front(), operands);
  }

  std::unique_ptr<llvm::Module> optimize(mlir::ModuleOp module, llvm::TargetMachine &machine) {
    if (mlir::failed(lowerToLLVMDialect(module)))
      llvm::report_fatal_error("cannot lower a test function");
    std::unique_ptr<llvm::Module> code = translateToLLVM(module, machine, llvmContext);
    optimizeLLVM(*code, machine, 2);
    return code;
  }

  /// The function lasts as long as this program.
  ScalarFunction *compile(mlir::Type type, Body body) {
    mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp::create(b.getLoc());
    define(*module, "f", type, body);
    expandForHost(*module);
    jits.push_back(std::make_unique<BareJit>(*optimize(*module, *host)));
    return jits.back()->find<ScalarFunction>("f");
  }

  ScalarFunction *compile(llvm::StringRef name, mlir::Type type, unsigned operandCount,
                          llvm::ArrayRef<mlir::NamedAttribute> attributes = {}) {
    return compile(type, [&](mlir::Value first, mlir::Value second) {
      return emit(name, type, llvm::ArrayRef({first, second}).take_front(operandCount), attributes);
    });
  }

  NumberType parse(llvm::StringRef name) {
    mlir::Type type = mlir::parseType(name, &context);
    return {type.isUnsignedInteger() ? registerType(type) : type, type.isUnsignedInteger()};
  }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::ImplicitLocOpBuilder b{mlir::UnknownLoc::get(&context), &context};

private:
  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::TargetMachine> host = createHostMachine();
  std::vector<std::unique_ptr<BareJit>> jits;
};

} // namespace tile::test

#endif
