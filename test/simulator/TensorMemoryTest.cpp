//===- TensorMemoryTest.cpp - tcgen05, and each fault that it can have ----===//
//
// The instruction descriptors are values that CUTLASS computes.
//
//===----------------------------------------------------------------------===//

#include "test/simulator/Fixture.h"

#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tile {
namespace {

constexpr uint32_t bf16By256 = 0x08400490, mxfp8By128 = 0x08A00000, nvfp4By128 = 0x08200480;

/// Copies 16 KiB of `in` to shared memory, and takes all columns. `%own` is the warp's quarter.
const std::string start = R"(%warp = lshr i32 %tid, 5
  %leads = icmp eq i32 %warp, 0
  %slot = add i32 %smem, 30000
  %done = add i32 %smem, 30008
  %from = getelementptr [128 x i8], ptr addrspace(1) %in, i32 %tid
  %to = getelementptr [128 x i8], ptr addrspace(3) @shared, i32 %tid
  %chunk = load <32 x i32>, ptr addrspace(1) %from, align 16
  store <32 x i32> %chunk, ptr addrspace(3) %to, align 16
  ptx "fence.proxy.async;"
  ptx "@$0 mbarrier.init.shared::cta.b64 [$1], 1;" (i1 %first, i32 %done)
  ptx "@$0 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [$1], 512;" (i1 %leads, i32 %slot)
  barrier
  %slot.at = getelementptr i8, ptr addrspace(3) @shared, i32 30000
  %base = load i32, ptr addrspace(3) %slot.at
  %quarter = shl i32 %warp, 21
  %own = add i32 %base, %quarter
  %units = lshr i32 %smem, 4
  %origin = zext i32 %units to i64
)";

const std::string finish = R"(ptx "tcgen05.fence::before_thread_sync;"
  barrier
  ptx "@$0 tcgen05.dealloc.cta_group::1.sync.aligned.b32 $1, 512;" (i1 %leads, i32 %base)
)";

const std::string awaitUnit = R"(
  ptx "@$0 tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [$1];" )"
                              R"((i1 %first, i32 %done)
  ptx "mbarrier.try_wait.parity.shared::cta.b64 _, [$0], 0;" (i32 %done)
  ptx "tcgen05.fence::after_thread_sync;"
)";

/// Gives each thread's four registers to `out`.
std::string loadFour(const std::string &shape, unsigned column) {
  return formatv(
             "%got = call {{i32, i32, i32, i32} asm sideeffect \"tcgen05.ld.sync.aligned.{0}.b32 "
             "{{$0, $1, $2, $3}, [$4+{1}];\", \"=r,=r,=r,=r,r\"(i32 %own)\n"
             "ptx \"tcgen05.wait::ld.sync.aligned;\"\n",
             shape, column)
             .str() +
         repeated(4, "%got# = extractvalue {i32, i32, i32, i32} %got, #\n"
                     "%out# = getelementptr [4 x i32], ptr addrspace(1) %out, i32 %tid, i32 #\n"
                     "store i32 %got#, ptr addrspace(1) %out#\n");
}

/// Of rows of 32 bytes that lie without a swizzle, as two planes of 16-byte chunks.
std::string describe(const std::string &name, uint64_t offset, uint64_t planeBytes) {
  return formatv("{0} = add i64 %origin, {1}\n", name,
                 offset / 16 | planeBytes / 16 << 16 | uint64_t(8) << 32 | uint64_t(1) << 46);
}

/// A has 128 rows from byte 0, B has 256 from byte 4096, and their scales follow.
std::string multiply(const std::string &kind, uint32_t descriptor, bool isScaled) {
  std::string text = describe("%a", 0, 2048) + describe("%b", 4096, 4096);
  if (isScaled)
    text += describe("%s0", 12288, 0) + describe("%s1", 12800, 0) +
            repeated(2, "ptx \"@$0 tcgen05.cp.cta_group::1.32x128b.warpx4 [$1+3#0], $2;\" "
                        "(i1 %first, i32 %base, i64 %s#)\n");
  return text + formatv("ptx \"@$0 tcgen05.mma.cta_group::1.kind::{0} [$1], $2, $3, {1}, {2}0;\" "
                        "(i1 %first, i32 %base, i64 %a, i64 %b)\n",
                        kind, descriptor, isScaled ? "[$1+300], [$1+310], " : "")
                    .str();
}

class TensorMemory : public Simulation {
protected:
  TensorMemory() { threads = 128; }

  /// Sets all 32 bytes of a row to repeats of `pattern`.
  void fillRow(bool isB, unsigned row, uint16_t pattern) {
    for (unsigned index = 0; index < 16; ++index)
      in.set((isB ? 2048 + index / 8 * 2048 : index / 8 * 1024) + row * 8 + index % 8, pattern);
  }

  void setScale(bool isB, unsigned row, unsigned scale, uint8_t bits) {
    in.set((isB ? 12800 : 12288) + 16 * (row % 32) + 4 * (row / 32) + scale, bits);
  }
};

/// Cell (lane, column) holds `1000 * column + lane`.
const std::string storeNumbers =
    repeated(8, "%n# = add i32 %tid, #000") +
    "\nptx \"tcgen05.st.sync.aligned.32x32b.x8.b32 [$0], {$1, $2, $3, $4, $5, $6, $7, $8};\" "
    "(i32 %own, " +
    repeated(8, "i32 %n#", ", ") + ")\nptx \"tcgen05.wait::st.sync.aligned;\"\n";

TEST_F(TensorMemory, FragmentsAreThoseOfAWarpsAccumulator) {
  ASSERT_EQ(run(start + storeNumbers + loadFour("16x256b.x1", 0) + finish), "");
  for (unsigned thread = 0; thread < threads; ++thread)
    for (unsigned r = 0; r < 4; ++r)
      EXPECT_EQ(out.get<unsigned>(4 * thread + r),
                1000 * (thread % 4 * 2 + r % 2) + thread / 32 * 32 + thread % 32 / 4 + r / 2 * 8);
}

TEST_F(TensorMemory, FaultsOfAllocation) {
  std::string free = finish.substr(finish.find("ptx \"@"));
  std::string allocate = "ptx \"@$0 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [$1], "
                         "32;\" (i1 %leads, i32 %slot)\n";
  EXPECT_TRUE(reports(run(start), "leak: the block exits without freeing these 512 columns"));
  EXPECT_TRUE(reports(run(start + finish + free), "freed already"));
  EXPECT_TRUE(reports(run(start + replaced(finish, "512", "256")), "bad free"));
  EXPECT_TRUE(reports(run(replaced(start, "512;", "48;")), "not a power of two"));
  EXPECT_TRUE(reports(run(start + allocate), "deadlock"));
  EXPECT_TRUE(reports(run(start + finish + allocate + replaced(allocate, "32;", "64;")),
                      "larger than the one before"));
  EXPECT_TRUE(reports(run(start + finish +
                          "ptx \"tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;\"\n" +
                          allocate),
                      "relinquished"));
  EXPECT_TRUE(reports(run(start + finish + "barrier\n" + storeNumbers), "is not allocated"));
}

TEST_F(TensorMemory, FaultsOfLoadsAndStores) {
  std::string kernel = start + storeNumbers + loadFour("32x32b.x4", 4) + finish;
  ASSERT_EQ(run(kernel), "");
  EXPECT_TRUE(reports(run(replaced(kernel, "%base, %quarter", "%base, 0")), "reaches only lanes"));
  EXPECT_TRUE(reports(run(replaced(kernel, "%base, %quarter", "%tid, %quarter")), "divergent"));
  EXPECT_TRUE(reports(run(replaced(kernel, "$4+4", "$4+6")), "uninitialised memory"));
  EXPECT_TRUE(reports(run(without(kernel, "wait::st")), "no wait orders this tcgen05.ld"));
  EXPECT_TRUE(reports(run(without(kernel, "wait::ld")), "no wait orders this tcgen05.dealloc"));
}

TEST_F(TensorMemory, MultipliesBf16) {
  auto bf16 = [](unsigned value) { return uint16_t(llvm::bit_cast<uint32_t>(float(value)) >> 16); };
  for (bool isB : {false, true})
    for (unsigned row = 0; row < (isB ? 256 : 128); ++row)
      fillRow(isB, row, bf16(row));
  std::string kernel =
      start + multiply("f16", bf16By256, false) + awaitUnit + loadFour("32x32b.x4", 252) + finish;
  ASSERT_EQ(run(kernel), "");
  for (unsigned index = 0; index < 4 * threads; ++index) {
    unsigned row = index / 4, column = 252 + index % 4;
    EXPECT_EQ(out.get<float>(index), float(16 * row * column));
  }

  // With M = 64, only the first 16 lanes of each quarter are written.
  std::string half = replaced(kernel, std::to_string(bf16By256), std::to_string(0x04400490));
  EXPECT_TRUE(reports(run(half), "uninitialised memory"));
  ASSERT_EQ(run(replaced(replaced(half, "32x32b.x4", "16x64b.x4"), "+252", "+100")), "");
  for (unsigned warp = 0; warp < 4; ++warp)
    EXPECT_EQ(out.get<float>(4 * (32 * warp + 4)), float(16 * (16 * warp + 1) * 100));
}

TEST_F(TensorMemory, ScalesFollowTheirRowsAndIds) {
  // MXFP8 of ones. Scale `s` of a row is 2^(row / 32 + s).
  for (bool isB : {false, true})
    for (unsigned row = 0; row < 128; ++row) {
      fillRow(isB, row, 0x3838);
      for (unsigned scale = 0; scale < 4; ++scale)
        setScale(isB, row, scale, 127 + row / 32 + scale);
    }
  std::string end = awaitUnit + loadFour("32x32b.x4", 64) + finish;
  uint32_t withIds = mxfp8By128 | 3U << 29 | 1U << 4;
  ASSERT_EQ(run(start + multiply("mxf8f6f4.block_scale.block32", withIds, true) + end), "");
  for (unsigned row = 0; row < 128; ++row)
    EXPECT_EQ(out.get<float>(4 * row), float(32 << (row / 32 + 3) << (2 + 1)));

  // NVFP4, with the same bytes read as 0 and 1.5. The scales are 1, 2, 4 and 8.
  for (bool isB : {false, true})
    for (unsigned row = 0; row < 128; ++row)
      for (unsigned scale = 0; scale < 4; ++scale)
        setScale(isB, row, scale, 0x38 + 8 * scale);
  std::string nvfp4 = start + multiply("mxf4nvf4.block_scale.block16", nvfp4By128, true) + end;
  ASSERT_EQ(run(nvfp4), "");
  EXPECT_EQ(out.get<float>(0), 8 * 2.25F * (1 + 4 + 16 + 64));
  EXPECT_TRUE(reports(run(without(nvfp4, "i64 %s1)")), "uninitialised memory"));
  setScale(false, 5, 0, 0xB8);
  EXPECT_TRUE(reports(run(nvfp4), "a ue4m3 scale has its top bit set"));
}

TEST_F(TensorMemory, FaultsOfMultiplies) {
  std::string issue = multiply("f16", bf16By256, false);
  std::string end = awaitUnit + loadFour("32x32b.x4", 0) + finish, kernel = start + issue + end;
  EXPECT_TRUE(reports(run(without(kernel, "commit")), "deadlock"));
  EXPECT_TRUE(reports(run(without(kernel, "try_wait")), "no wait orders this tcgen05.ld"));
  EXPECT_TRUE(reports(run(without(kernel, "after_thread")), "no tcgen05.fence::after_thread_sync"));
  EXPECT_TRUE(reports(run(without(kernel, "proxy")), "missing proxy fence"));
  EXPECT_TRUE(
      reports(run(replaced(kernel, ", 0;\" (i1 %first, i32 %base", ", 1;\" (i1 %first, i32 %base")),
              "uninitialised memory"));
  EXPECT_TRUE(
      reports(run(start + issue + "barrier\nstore i32 0, ptr addrspace(3) %my.shared\n" + end),
              "the read by a tcgen05.mma"));

  // A second multiply follows the first by itself only if it has the same shape.
  std::string again = issue.substr(issue.find("ptx"));
  auto withDescriptor = [](const std::string &text, uint32_t descriptor) {
    return replaced(text, std::to_string(bf16By256), std::to_string(descriptor));
  };
  EXPECT_EQ(run(start + issue + again + end), "");
  EXPECT_TRUE(reports(run(start + issue + withDescriptor(again, 0x08200490) + end),
                      "no wait orders this tcgen05.mma"));

  // Stores reach another thread's multiply through both fences and a barrier.
  std::string handed = start + storeNumbers +
                       "ptx \"tcgen05.fence::before_thread_sync;\"\nbarrier\n"
                       "ptx \"tcgen05.fence::after_thread_sync;\"\n" +
                       issue + end;
  EXPECT_EQ(run(handed), "");
  EXPECT_TRUE(
      reports(run(without(handed, "before_thread")), "no tcgen05.fence::before_thread_sync"));

  for (uint32_t wrong :
       {bf16By256 | 1U << 31, bf16By256 ^ 1U << 7, bf16By256 | 1U << 17, 0x02400490U})
    EXPECT_TRUE(reports(run(withDescriptor(kernel, wrong)), "bad instruction descriptor"));
  EXPECT_TRUE(reports(run(replaced(kernel, "zext i32 %units to i64",
                                   "add i64 64, " + std::to_string(uint64_t(1) << 46))),
                      "must have 1 in bits 46 to 48"));
}

} // namespace
} // namespace tile
