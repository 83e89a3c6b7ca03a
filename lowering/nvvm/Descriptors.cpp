//===- Descriptors.cpp - The words that describe an asynchronous MMA ------===//

#include "lowering/nvvm/Descriptors.h"

#include "lowering/scalar/Expr.h"

using namespace mlir;
using namespace tile;

/// In units of 16 bytes: the address from bit 0, the distance between boxes from bit 16, and that
/// between groups of eight rows from bit 32. Bits 62 and 63 name the swizzle.
uint64_t tile::matrixDescriptorBits(const SharedOperand &operand) {
  uint64_t betweenBoxes = operand.isDepthMajor ? 1 : operand.boxBytes / 16;
  uint64_t betweenGroups = operand.swizzleBytes / 2;
  uint64_t mode = 8 - llvm::Log2_32(operand.swizzleBytes);
  return operand.offset / 16 | betweenBoxes << 16 | betweenGroups << 32 | mode << 62;
}

Value tile::describeAt(ImplicitLocOpBuilder &b, Value base, uint64_t bits) {
  Expr address(b, LLVM::PtrToIntOp::create(b, b.getI32Type(), base));
  Expr low = (address >> 4 & 0x3fff) + static_cast<uint32_t>(bits);
  return low.toUnsigned(64) | bits >> 32 << 32;
}

/// Each kind of instruction numbers its own types.
static int64_t typeCode(Type type) {
  if (type.isF32())
    return 2;
  return isa<BFloat16Type, Float8E5M2Type, Float4E2M1FNType>(type) ? 1 : 0;
}

uint32_t tile::instructionDescriptor(const TensorMmaShape &shape) {
  auto flag = [](bool isSet, int position) { return isSet ? int64_t{1} << position : 0; };
  int64_t bits = typeCode(shape.lhs) << 7 | typeCode(shape.rhs) << 10 |
                 flag(!shape.lhsIsDepthMajor, 15) | flag(!shape.rhsIsDepthMajor, 16) |
                 shape.columns / 8 << 17 | shape.rows / 16 << 24;
  // Scaled sums are always f32, and the field that says so elsewhere picks the scales.
  if (!shape.scale)
    return bits | 1 << 4;
  return bits | shape.firstScale << 4 | flag(isa<Float8E8M0FNUType>(shape.scale), 23) |
         shape.firstScale << 29;
}
