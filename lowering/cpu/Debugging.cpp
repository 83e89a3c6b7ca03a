//===- Debugging.cpp - `tile.print` and `tile.assert` as runtime calls ----===//

#include "lowering/cpu/Debugging.h"

#include "lowering/scalar/Printing.h"

#include "llvm/Support/Path.h"

using namespace mlir;

namespace tile::cpu {

static constexpr StringLiteral failSymbol = "tile_rt_cpu_fail";

static Value wordArray(Values &values, ArrayRef<Value> words) {
  Buffer array = values.allocate(RankedTensorType::get({std::ssize(words)}, values.b.getI64Type()));
  for (auto [position, word] : llvm::enumerate(words))
    values.store(array, {values.index(static_cast<int64_t>(position))}, word);
  return array.pointer;
}

Value DebugCalls::text(Values &values, StringRef contents) {
  LLVM::GlobalOp &global = texts[contents];
  if (!global) {
    OpBuilder top = OpBuilder::atBlockBegin(module.getBody());
    global = LLVM::GlobalOp::create(
        top, module.getLoc(), LLVM::LLVMArrayType::get(top.getI8Type(), contents.size() + 1),
        /*isConstant=*/true, LLVM::Linkage::Private, "tile.text." + std::to_string(texts.size()),
        top.getStringAttr(contents.str() + '\0'));
  }
  return LLVM::AddressOfOp::create(values.b, global);
}

void DebugCalls::call(Values &values, StringRef name, ValueRange arguments) {
  LLVM::LLVMFuncOp &function = functions[name];
  if (!function) {
    OpBuilder top = OpBuilder::atBlockBegin(module.getBody());
    function = LLVM::LLVMFuncOp::create(
        top, module.getLoc(), name,
        LLVM::LLVMFunctionType::get(top.getType<LLVM::LLVMVoidType>(),
                                    llvm::to_vector(arguments.getTypes())));
  }
  LLVM::CallOp::create(values.b, function, arguments);
}

void DebugCalls::lower(Values &values, PrintOp op) {
  ArrayRef<int64_t> shape = printedShape(op);
  SmallVector<Value> sizes;
  for (int64_t size : shape)
    sizes.push_back(values.index(size));
  for (Value extent : op.getExtents())
    sizes.push_back(values.scalar(extent));
  Buffer words =
      values.generate(RankedTensorType::get(shape, values.b.getI64Type()), [&](const Position &at) {
        return op.getValue() ? printedWord(values.element(op.getValue(), at)) : values.index(0);
      });
  call(values, "tile_rt_print",
       {text(values, op.getText()), values.index(printedKind(op)), values.index(std::ssize(shape)),
        wordArray(values, sizes), words.pointer});
}

void DebugCalls::lower(Values &values, AssertOp op) {
  std::string message = op.getMessage().str();
  // Without the folder, so that an object's bytes do not depend on where it is built.
  if (auto place = op.getLoc()->findInstanceOf<FileLineColLoc>())
    message = llvm::formatv("{0}:{1}:{2}: {3}", llvm::sys::path::filename(place.getFilename()),
                            place.getLine(), place.getColumn(), message);
  values.when(values.scalar(op.getCondition()).equals(0), [&] {
    auto words = llvm::map_to_vector(op.getValues(),
                                     [&](Value value) -> Value { return values.scalar(value); });
    call(values, failSymbol,
         {text(values, message), wordArray(values, words), values.index(std::ssize(words))});
  });
}

void returnAfterFailures(ModuleOp module) {
  SmallVector<LLVM::CallOp> failures;
  module.walk([&](LLVM::CallOp call) {
    if (call.getCallee() == failSymbol)
      failures.push_back(call);
  });
  for (LLVM::CallOp call : failures) {
    call->getBlock()->splitBlock(call->getNextNode());
    OpBuilder b = OpBuilder::atBlockEnd(call->getBlock());
    LLVM::ReturnOp::create(b, call.getLoc(), ValueRange());
  }
}

} // namespace tile::cpu
