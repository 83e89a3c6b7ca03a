//===- LoopEmitter.cpp - Loop nests and the buffers that they run over ----===//

#include "lowering/cpu/LoopEmitter.h"

#include "lowering/scalar/Scalars.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace tile::cpu {

/// Lowering hands this attribute from a loop to its back edge.
constexpr llvm::StringLiteral annotationAttr = "loop_annotation";

static LLVM::LoopAnnotationAttr annotate(MLIRContext *context, BoolAttr isVectorized,
                                         ArrayRef<LLVM::AccessGroupAttr> parallelAccesses) {
  return LLVM::LoopAnnotationAttr::get(context, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
                                       isVectorized, {}, {}, parallelAccesses);
}

Type storageType(Type elementType) {
  if (elementType.getIntOrFloatBitWidth() <= 8)
    return IntegerType::get(elementType.getContext(), 8);
  return registerType(elementType);
}

int64_t storageBytes(Type elementType) {
  return llvm::divideCeil(elementType.getIntOrFloatBitWidth(), 8);
}

static int64_t bytesOf(RankedTensorType type) {
  return type.getNumElements() * storageBytes(type.getElementType());
}

Type LoopEmitter::pointerType() const { return b.getType<LLVM::LLVMPointerType>(); }

Value LoopEmitter::advance(Value pointer, Type type, Value offset) const {
  return LLVM::GEPOp::create(b, pointerType(), type, pointer, offset,
                             LLVM::GEPNoWrapFlags::inbounds);
}

Expr LoopEmitter::read(Value address, Type type) const {
  auto load = LLVM::LoadOp::create(b, type, address, storageBytes(getElementTypeOrSelf(type)));
  load.setAccessGroupsAttr(b.getArrayAttr(accesses));
  return expr(load);
}

void LoopEmitter::write(Value address, Value value) const {
  auto store = LLVM::StoreOp::create(b, value, address, storageBytes(getElementTypeOrSelf(value)));
  store.setAccessGroupsAttr(b.getArrayAttr(accesses));
}

void LoopEmitter::copyBytes(Value to, Value from, Value count) const {
  LLVM::MemcpyOp::create(b, to, from, count, /*isVolatile=*/false);
}

Buffer LoopEmitter::allocate(RankedTensorType type) const {
  return {LLVM::AllocaOp::create(b, pointerType(), b.getI8Type(), index(bytesOf(type))), type};
}

Value LoopEmitter::address(Buffer buffer, const Position &at) const {
  Expr offset = index(0);
  for (auto [size, coordinate] : llvm::zip_equal(buffer.type.getShape(), at))
    offset = offset * size + coordinate;
  return advance(buffer.pointer, storageType(buffer.type.getElementType()), offset);
}

Value LoopEmitter::load(Buffer buffer, const Position &at) const {
  Type type = buffer.type.getElementType();
  return read(address(buffer, at), storageType(type)).cast<arith::TruncIOp>(registerType(type));
}

void LoopEmitter::store(Buffer buffer, const Position &at, Value element) const {
  write(address(buffer, at), expr(element).cast<arith::ExtUIOp>(storageType(element.getType())));
}

void LoopEmitter::clear(Buffer buffer) const {
  LLVM::MemsetOp::create(b, buffer.pointer, Expr::get(b, b.getI8Type(), 0),
                         index(bytesOf(buffer.type)), /*isVolatile=*/false);
}

void LoopEmitter::copy(Buffer to, Buffer from) const {
  copyBytes(to.pointer, from.pointer, index(bytesOf(to.type)));
}

void LoopEmitter::fill(Buffer buffer, ElementFn element) const {
  forEachIndependent(buffer.type.getShape(),
                     [&](const Position &at) { store(buffer, at, element(at)); });
}

Buffer LoopEmitter::generate(RankedTensorType type, ElementFn element) const {
  Buffer buffer = allocate(type);
  fill(buffer, element);
  return buffer;
}

void LoopEmitter::when(Value condition, function_ref<void()> body) const {
  auto branch = scf::IfOp::create(b, condition);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  body();
}

void LoopEmitter::scalarLoop(Value begin, Value end, int64_t step,
                             function_ref<void(Expr)> body) const {
  auto loop = scf::ForOp::create(b, begin, end, index(step));
  loop->setAttr(annotationAttr, annotate(b.getContext(), /*isVectorized=*/b.getBoolAttr(true), {}));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  body(expr(loop.getInductionVar()));
}

void LoopEmitter::forEach(ArrayRef<int64_t> shape, PositionFn body) const {
  emitNest(shape, nullptr, body);
}

void LoopEmitter::forEachIndependent(ArrayRef<int64_t> shape, PositionFn body) const {
  emitNest(shape, annotate(b.getContext(), /*isVectorized=*/nullptr, accesses), body);
}

void LoopEmitter::emitNest(ArrayRef<int64_t> shape, LLVM::LoopAnnotationAttr annotation,
                           PositionFn body) const {
  OpBuilder::InsertionGuard guard(b);
  Value zero = index(0);
  Position at(shape.size(), zero);
  for (auto [size, coordinate] : llvm::zip_equal(shape, at)) {
    if (size == 1)
      continue;
    auto loop = scf::ForOp::create(b, zero, index(size), index(1));
    if (annotation)
      loop->setAttr(annotationAttr, annotation);
    b.setInsertionPointToStart(loop.getBody());
    coordinate = loop.getInductionVar();
  }
  body(at);
}

} // namespace tile::cpu
