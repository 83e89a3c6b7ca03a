//===- DescriptorsTest.cpp - The bits that describe NVIDIA's asynchronous MMA ===//

#include "lowering/nvvm/Descriptors.h"

#include <gtest/gtest.h>

using namespace mlir;

namespace tile {
namespace {

class Descriptors : public testing::Test {
protected:
  MLIRContext context;
  Type bf16 = BFloat16Type::get(&context), e4m3 = Float8E4M3FNType::get(&context),
       e5m2 = Float8E5M2Type::get(&context), e2m1 = Float4E2M1FNType::get(&context),
       e8m0 = Float8E8M0FNUType::get(&context), f32 = Float32Type::get(&context);
};

/// The values are those of `UMMA::make_instr_desc` and `make_instr_desc_block_scaled`.
TEST_F(Descriptors, InstructionsAreAsCutlassComputesThem) {
  EXPECT_EQ(instructionDescriptor({128, 256, bf16, bf16}), 0x08400490U);
  EXPECT_EQ(instructionDescriptor({128, 128, e4m3, e4m3, true, true, e8m0, 32}), 0x08A00000U);
  EXPECT_EQ(instructionDescriptor({128, 128, e2m1, e2m1, true, true, e4m3, 16}), 0x08200480U);
}

TEST_F(Descriptors, EachChoiceHasItsOwnField) {
  uint32_t plain = instructionDescriptor({128, 128, e4m3, e4m3});
  EXPECT_EQ(instructionDescriptor({64, 8, e4m3, e4m3}), 4U << 24 | 1U << 17 | 1U << 4);
  EXPECT_EQ(instructionDescriptor({128, 128, f32, f32}) ^ plain, 2U << 7 | 2U << 10);
  EXPECT_EQ(instructionDescriptor({128, 128, e4m3, e5m2}) ^ plain, 1U << 10);
  EXPECT_EQ(instructionDescriptor({128, 128, e4m3, e4m3, false, true}) ^ plain, 1U << 15);
  EXPECT_EQ(instructionDescriptor({128, 128, e4m3, e4m3, true, false}) ^ plain, 1U << 16);
  EXPECT_EQ(instructionDescriptor({128, 128, e4m3, e4m3, true, true, e8m0, 32, 3}),
            0x08A00000U | 3U << 4 | 3U << 29);
}

TEST_F(Descriptors, MatricesDifferFromWgmmasInOneBit) {
  // tcgen05 numbers the swizzles 2, 4 and 6 in three bits, and wgmma 1, 2 and 3 in the top two.
  for (auto [width, mode] : {std::pair<int, uint64_t>(128, 2), {64, 4}, {32, 6}}) {
    uint64_t fixed = mode << 61 | uint64_t(1) << 46 | uint64_t(8 * width / 16) << 32;
    EXPECT_EQ(matrixDescriptorBits({{}, 32, width, 4096, true}) | tensorDescriptorBit,
              fixed | 1U << 16 | 2U);
    EXPECT_EQ(matrixDescriptorBits({{}, 0, width, 4096, false}) | tensorDescriptorBit,
              fixed | 256U << 16);
  }
  EXPECT_EQ(scaleDescriptorBits, 0x0000'4008'0000'0000U);
}

} // namespace
} // namespace tile
