//===- Descriptors.h - The words that describe an asynchronous MMA --------===//

#ifndef LOWERING_NVVM_DESCRIPTORS_H
#define LOWERING_NVVM_DESCRIPTORS_H

#include "lowering/gpu/threads/TensorMemoryUnit.h"

namespace tile {

/// A `wgmma` descriptor of a matrix in shared memory, less the address of `operand.base`.
uint64_t matrixDescriptorBits(const SharedOperand &operand);

/// With this bit, the same descriptor serves `tcgen05`.
inline constexpr uint64_t tensorDescriptorBit = uint64_t{1} << 46;

/// Of 32 rows of 16 bytes that lie together, likewise.
inline constexpr uint64_t scaleDescriptorBits = tensorDescriptorBit | uint64_t{8} << 32;

/// `bits` with the address of `base` added.
mlir::Value describeAt(mlir::ImplicitLocOpBuilder &b, mlir::Value base, uint64_t bits);

uint32_t instructionDescriptor(const TensorMmaShape &shape);

} // namespace tile

#endif
