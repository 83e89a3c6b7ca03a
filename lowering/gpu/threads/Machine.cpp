//===- Machine.cpp - What every vendor's machine is made of ---------------===//

#include "lowering/gpu/threads/Machine.h"

#include "lowering/scalar/Expr.h"

using namespace mlir;
using namespace tile;

bool tile::isShared(Value pointer) {
  return cast<LLVM::LLVMPointerType>(pointer.getType()).getAddressSpace() == sharedSpace;
}

Values tile::splitVector(ImplicitLocOpBuilder &b, Value vector) {
  Values elements;
  for (int64_t index : llvm::seq(cast<VectorType>(vector.getType()).getNumElements()))
    elements.push_back(
        LLVM::ExtractElementOp::create(b, vector, Expr::get(b, b.getI32Type(), index)));
  return elements;
}

Value tile::joinVector(ImplicitLocOpBuilder &b, ValueRange elements) {
  Value vector =
      LLVM::PoisonOp::create(b, VectorType::get(std::ssize(elements), elements.front().getType()));
  for (auto [index, element] : llvm::enumerate(elements))
    vector = LLVM::InsertElementOp::create(b, vector, element, Expr::get(b, b.getI32Type(), index));
  return vector;
}

Values tile::loadWords(ImplicitLocOpBuilder &b, Value pointer, int64_t bytes) {
  if (bytes > 4)
    return splitVector(
        b, LLVM::LoadOp::create(b, VectorType::get(bytes / 4, b.getI32Type()), pointer, bytes));
  Value loaded = LLVM::LoadOp::create(b, b.getIntegerType(8 * bytes), pointer, bytes);
  return {Expr(b, loaded).toUnsigned(32)};
}

void tile::storeWords(ImplicitLocOpBuilder &b, Value pointer, ValueRange words, int64_t bytes) {
  Value stored = bytes > 4 ? joinVector(b, words) : Expr(b, words.front()).toUnsigned(8 * bytes);
  LLVM::StoreOp::create(b, stored, pointer, bytes);
}

Values tile::callIntrinsic(ImplicitLocOpBuilder &b, const Twine &name, TypeRange types,
                           ValueRange operands) {
  StringAttr intrinsic = b.getStringAttr(name);
  if (types.empty())
    return LLVM::CallIntrinsicOp::create(b, intrinsic, operands)->getResults();
  if (types.size() == 1)
    return LLVM::CallIntrinsicOp::create(b, types.front(), intrinsic, operands)->getResults();
  auto all = LLVM::LLVMStructType::getLiteral(b.getContext(), llvm::to_vector(types));
  Value results = LLVM::CallIntrinsicOp::create(b, all, intrinsic, operands).getResult(0);
  return llvm::map_to_vector(llvm::seq(std::ssize(types)), [&](int64_t index) -> Value {
    return LLVM::ExtractValueOp::create(b, results, index);
  });
}
