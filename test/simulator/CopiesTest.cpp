//===- CopiesTest.cpp - cp.async, mbarriers and TMA -----------------------===//

#include "test/simulator/Fixture.h"

namespace tile {
namespace {

class Copies : public Simulation {
  void SetUp() override {
    for (uint32_t index = 0; index < bufferBytes / 4; ++index)
      in.set(index, index + 1);
  }
};

const std::string asyncCopy = R"(%to = ptrtoint ptr addrspace(3) %my.shared to i32
  %odd = and i32 %tid, 1
  %size = mul i32 %odd, 4
  %isOdd = trunc i32 %odd to i1
  %from = select i1 %isOdd, ptr addrspace(1) %my.in, ptr addrspace(1) null
  ptx "cp.async.ca.shared.global [$0], [$1], 4, $2;" (i32 %to, ptr addrspace(1) %from, i32 %size)
  call void @llvm.nvvm.cp.async.commit.group()
  ptx "cp.async.commit_group;"
  call void @llvm.nvvm.cp.async.wait.group(i32 1)
  barrier
  %got = load i32, ptr addrspace(3) %next.shared
  store i32 %got, ptr addrspace(1) %my.out)";

TEST_F(Copies, AsyncCopyFillsWithZeros) {
  ASSERT_EQ(run(asyncCopy), "");
  for (uint32_t thread = 0; thread < threads; ++thread)
    EXPECT_EQ(out.get<uint32_t>(thread), thread % 2 ? 0 : thread + 2);
}

TEST_F(Copies, AsyncCopyNeedsItsCommitWaitAndBarrier) {
  for (const char *line : {"commit_group", "wait.group", "barrier"})
    EXPECT_TRUE(reports(run(without(asyncCopy, line)), "of shared memory")) << line;
  EXPECT_TRUE(reports(run(replaced(without(asyncCopy, "wait.group"), "%next.shared", "%my.shared")),
                      "after the write by a cp.async of thread"));
}

const std::string setUp = R"(%full = add i32 %smem, 8192
  %empty = add i32 %smem, 8200
  ptx "@$0 mbarrier.init.shared::cta.b64 [$1], 1;" (i1 %first, i32 %full)
  ptx "@$0 mbarrier.init.shared::cta.b64 [$1], 64;" (i1 %first, i32 %empty)
  call void @llvm.nvvm.fence.mbarrier_init.release.cluster()
  call void @llvm.nvvm.barrier.cta.sync.aligned.count(i32 1, i32 64)
)";

std::string wait(const std::string &barrier, const std::string &parity) {
  return R"(call i1 asm sideeffect "mbarrier.try_wait.parity.shared::cta.b64 $0, [$1], $2;", )"
         R"("=b,r,r"(i32 )" +
         barrier + ", i32 " + parity + ")\n";
}

/// Loads a box of 256 bytes.
std::string load(const std::string &start) {
  return R"(ptx "@$0 mbarrier.arrive.expect_tx.shared::cta.b64 _, [$1], 256;" (i1 %first, i32 %full)
    ptx "@$0 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes )"
         "[$1], [$2, {" +
         start + "}], [$3];\" (i1 %first, i32 %smem, ptr %map, i32 %full)\n";
}

const std::string copyOut = R"(%got = load i32, ptr addrspace(3) %my.shared
  store i32 %got, ptr addrspace(1) %my.out
)";
const std::string loadOnce = setUp + load("0, 0") + wait("%full", "0") + copyOut;

TEST_F(Copies, TensorLoadFillsOutsideWithZeros) {
  ASSERT_EQ(encodeMap(in, 4, {8, 3}, {16, 4}), "");
  ASSERT_EQ(run(setUp + load("-4, 1") + wait("%full", "0") + copyOut), "");
  for (int thread = 0; thread < 64; ++thread) {
    int x = thread % 16 - 4;
    int y = thread / 16 + 1;
    EXPECT_EQ(out.get<int>(thread), x >= 0 && x < 8 && y < 3 ? y * 8 + x + 1 : 0);
  }
}

TEST_F(Copies, TensorLoadSwizzles) {
  ASSERT_EQ(encodeMap(in, 4, {32, 2}, {32, 2}, 128), "");
  ASSERT_EQ(run(loadOnce), "");
  // Row 1 swaps neighbouring chunks of 16 bytes.
  for (uint32_t thread = 0; thread < threads; ++thread)
    EXPECT_EQ(out.get<uint32_t>(thread), (thread < 32 ? thread : thread ^ 4) + 1);
}

TEST_F(Copies, TensorLoadFaults) {
  ASSERT_EQ(encodeMap(in, 4, {16, 4}, {16, 4}), "");
  EXPECT_TRUE(
      reports(run(setUp + load("0, 0") + "barrier\n" + copyOut), "after the write by a TMA load"));
  EXPECT_TRUE(reports(run(setUp + load("0, 0")), "the block exits"));
  EXPECT_TRUE(reports(run(without(loadOnce, "fence")), "missing fence"));
  EXPECT_TRUE(reports(run(without(loadOnce, "[$1], 1;")), "uninitialised mbarrier"));
  EXPECT_TRUE(reports(run(without(loadOnce, "barrier.cta")), "uninitialised mbarrier"));
  EXPECT_TRUE(reports(run(without(loadOnce, "expect_tx")), "deadlock"));
  EXPECT_TRUE(reports(run(replaced(loadOnce, "256", "512")), "deadlock"));
  EXPECT_TRUE(reports(run(replaced(loadOnce, "256", "128")), "mbarrier overrun"));
  EXPECT_TRUE(reports(run(replaced(loadOnce, "{0, 0}", "{1, 0}")), "misaligned address"));
  EXPECT_TRUE(reports(run(replaced(setUp, "8192", "8") +
                          "store i32 0, ptr addrspace(3) %my.shared\n"
                          "barrier\n" +
                          load("0, 0")),
                      "overwritten"));
}

TEST_F(Copies, SlotIsRefilledOnlyOnceItIsEmpty) {
  ASSERT_EQ(encodeMap(in, 4, {16, 8}, {16, 4}), "");
  std::string fence = "ptx \"fence.proxy.async;\"\n";
  std::string release = fence + "ptx \"mbarrier.arrive.shared::cta.b64 _, [$0];\" (i32 %empty)\n";
  std::string refill = load("0, 4") + wait("%full", "1") + replaced(copyOut, "%got", "%again");
  std::string acquire = wait("%empty", "0");
  ASSERT_EQ(run(loadOnce + release + acquire + refill), "");
  EXPECT_EQ(out.get<uint32_t>(9), 64U + 9 + 1);
  EXPECT_NE(run(loadOnce + release + refill), "");
  EXPECT_TRUE(
      reports(run(loadOnce + without(release, "proxy") + acquire + refill), "missing proxy fence"));
  EXPECT_TRUE(reports(run(loadOnce + acquire + refill), "deadlock"));
  EXPECT_TRUE(
      reports(run(replaced(loadOnce, copyOut, release + acquire + copyOut + fence) + refill),
              "race on shared memory"));
}

TEST_F(Copies, ProducerWarpFeedsAConsumerWarp) {
  ASSERT_EQ(encodeMap(in, 4, {64, 5}, {64, 1}), "");
  std::string acquire = wait("%empty", "%emptyParity");
  std::string kernel = replaced(setUp, "[$1], 64;", "[$1], 32;") + R"(br label %loop
    loop:
    %trip = phi i32 [0, %entry], [%nextTrip, %latch]
    %parity = and i32 %trip, 1
    %emptyParity = xor i32 %parity, 1
    %consumes = icmp uge i32 %tid, 32
    br i1 %consumes, label %consumer, label %producer
    producer:
    br i1 %first, label %leader, label %done
    leader:
  )" + acquire + load("0, $4") +
                       "br label %latch\nconsumer:\n" + wait("%full", "%parity") +
                       R"(%got = load i32, ptr addrspace(3) %my.shared
    %old = atomicrmw add ptr addrspace(1) %my.out, i32 %got monotonic
    ptx "fence.proxy.async;"
    ptx "mbarrier.arrive.shared::cta.b64 _, [$0];" (i32 %empty)
    br label %latch
    latch:
    %nextTrip = add i32 %trip, 1
    %more = icmp ult i32 %nextTrip, 5
    br i1 %more, label %loop, label %done
    done:)";
  kernel = replaced(kernel, "ptr %map, i32 %full", "ptr %map, i32 %full, i32 %trip");
  ASSERT_EQ(run(kernel), "");
  EXPECT_EQ(out.get<uint32_t>(40), 5U * 41 + 64 * (1 + 2 + 3 + 4));
  EXPECT_TRUE(reports(run(replaced(kernel, acquire, "")), "mbarrier overrun"));
  EXPECT_TRUE(reports(run(without(kernel, "mbarrier.arrive.shared")), "deadlock"));
}

const std::string tensorStore = R"(store i32 %tid, ptr addrspace(3) %my.shared
  call void @llvm.nvvm.fence.proxy.async.shared_cta()
  barrier
  ptx "@$0 cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [$1, {0, 1, 0}], [$2];" )"
                                R"((i1 %first, ptr %map, i32 %smem)
  call void @llvm.nvvm.cp.async.bulk.commit.group()
  call void @llvm.nvvm.cp.async.bulk.wait.group.read(i32 0)
  call void @llvm.nvvm.barrier.cta.sync.aligned.count(i32 1, i32 64)
)";

TEST_F(Copies, TensorStoreIsClipped) {
  ASSERT_EQ(encodeMap(out, 4, {12, 2, 2}, {16, 2, 2}), "");
  ASSERT_EQ(run(tensorStore), "");
  for (int index = 0; index < 64; ++index)
    EXPECT_EQ(out.get<int>(index), index < 48 && index / 12 % 2 ? index / 24 * 32 + index % 12 : 0);
}

TEST_F(Copies, TensorStoreFaults) {
  ASSERT_EQ(encodeMap(out, 4, {16, 3, 2}, {16, 2, 2}), "");
  std::string reuse = "store i32 -1, ptr addrspace(3) %my.shared";
  std::string readBack = "%got = load i32, ptr addrspace(1) %my.out";
  EXPECT_EQ(run(tensorStore + reuse), "");
  EXPECT_TRUE(reports(run(without(tensorStore, "fence")), "missing proxy fence"));
  EXPECT_TRUE(reports(run(without(tensorStore, "wait.group")), "the block exits"));
  EXPECT_TRUE(reports(run(without(tensorStore, "commit")), "the block exits"));
  EXPECT_TRUE(reports(run(without(tensorStore, "wait.group") + reuse), "the read by a TMA store"));
  EXPECT_TRUE(reports(run(tensorStore + readBack), "the write by a TMA store"));
  std::string earlier = "store i32 -1, ptr addrspace(1) %my.out\n";
  EXPECT_EQ(run(earlier + "ptx \"fence.proxy.async.global;\"\n" + tensorStore), "");
  EXPECT_TRUE(reports(run(earlier + tensorStore), "no fence follows the write"));
  EXPECT_EQ(run(replaced(tensorStore, "group.read", "group") + readBack), "");
  ASSERT_EQ(encodeMap(in, 4, {16, 3, 2}, {16, 2, 2}), "");
  EXPECT_TRUE(reports(run(tensorStore), "read-only tensor"));
}

TEST_F(Copies, TensorMapRules) {
  EXPECT_TRUE(reports(encodeMap(in, 4, {6, 4}, {4, 4}), "a stride must be a multiple of 16"));
  EXPECT_TRUE(reports(encodeMap(in, 4, {8, 0}, {4, 4}), "a size must be from 1"));
  EXPECT_TRUE(reports(encodeMap(in, 4, {8, 4}, {4, 257}), "a box size must be from 1 to 256"));
  EXPECT_TRUE(reports(encodeMap(in, 4, {8, 4}, {2, 4}), "rows must be a multiple of 16"));
  EXPECT_TRUE(reports(encodeMap(in, 4, {64, 4}, {64, 4}, 128), "swizzle"));
  EXPECT_TRUE(reports(encodeMap(in, 4, {4, 1, 1, 1, 1, 1}, {4, 1, 1, 1, 1, 1}), "rank"));
  EXPECT_TRUE(reports(run(loadOnce), "not an encoded tensor map"));
}

} // namespace
} // namespace tile
