//===- ClustersTest.cpp - Multicast, and signals between blocks -----------===//

#include "test/simulator/Fixture.h"

namespace tile {
namespace {

class Clusters : public Simulation {
  void SetUp() override {
    blocks = 4;
    clusterBlocks = 2;
    for (uint32_t index = 0; index < bufferBytes / 4; ++index)
      in.set(index, index + 1);
    ASSERT_EQ(encodeMap(in, 4, {32, 8}, {32, 1}), "");
  }
};

const std::string setUp = R"(%block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %rank = and i32 %block, 1
  %other = xor i32 %rank, 1
  %full = add i32 %smem, 8192
  %empty = add i32 %smem, 8200
  %place = mul i32 %block, 64
  %result = getelementptr i32, ptr addrspace(1) %my.out, i32 %place
  %half = mul i32 %rank, 128
  %share = add i32 %smem, %half
  %far = call i32 asm "mapa.shared::cluster.u32 $0, $1, $2;", "=r,r,r"(i32 %empty, i32 %other)
  ptx "@$0 mbarrier.init.shared::cta.b64 [$1], 1;" (i1 %first, i32 %full)
  ptx "@$0 mbarrier.init.shared::cta.b64 [$1], 128;" (i1 %first, i32 %empty)
  ptx "fence.mbarrier_init.release.cluster;"
  ptx "barrier.cluster.arrive.relaxed.aligned;"
  ptx "barrier.cluster.wait.aligned;"
)";

std::string wait(const std::string &barrier, int parity) {
  return R"(call i1 asm sideeffect "mbarrier.try_wait.parity.shared::cta.b64 $0, [$1], $2;", )"
         R"("=b,r,r"(i32 )" +
         barrier + ", i32 " + std::to_string(parity) + ")\n";
}

/// Each block sends the row of its own number to both. Its threads read a word, and release it.
std::string turn(int number) {
  std::string text =
      R"(ptx "@$0 mbarrier.arrive.expect_tx.shared::cta.b64 _, [$1], 256;" (i1 %first, i32 %full)
    ptx "@$0 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes)"
      R"(.multicast::cluster [$1], [$2, {0, $3}], [$4], 3;" )"
      "(i1 %first, i32 %share, ptr %map, i32 %block, i32 %full)\n" +
      wait("%full", number) + R"(%got = load i32, ptr addrspace(3) %my.shared
    store i32 %got, ptr addrspace(1) %result
    ptx "fence.proxy.async.shared::cta;"
    ptx "mbarrier.arrive.shared::cta.b64 _, [$0];" (i32 %empty)
    ptx "mbarrier.arrive.shared::cluster.b64 _, [$0];" (i32 %far)
)" + wait("%empty", number);
  return replaced(text, "%got", "%got" + std::to_string(number));
}

const std::string twice = setUp + turn(0) + turn(1);

TEST_F(Clusters, EachBlockReceivesEveryShare) {
  ASSERT_EQ(run(twice), "");
  for (uint32_t index = 0; index < 256; ++index)
    EXPECT_EQ(out.get<uint32_t>(index), index / 128 * 64 + index % 64 + 1);
  int64_t fetched = 0;
  for (const auto &[access, counts] : traffic.accesses)
    fetched += access.tensor == "in" ? counts.bytes : 0;
  EXPECT_EQ(fetched, 2 * 4 * 128);
}

TEST_F(Clusters, SignalsMustBeSetUpInEveryBlockFirst) {
  for (const char *line : {"barrier.cluster", "fence.mbarrier_init"})
    EXPECT_TRUE(reports(run(without(twice, line)), "uninitialised mbarrier")) << line;
  EXPECT_TRUE(reports(run(replaced(without(twice, "fence.mbarrier_init"), ".relaxed", "")),
                      "no fence.mbarrier_init"));
}

TEST_F(Clusters, ARefillMustWaitForTheOtherBlocksReaders) {
  // The other block's release says that it has seen the slot full, but comes before its read.
  std::string release = "ptx \"mbarrier.arrive.shared::cluster.b64 _, [$0];\" (i32 %far)\n";
  std::string early = replaced(without(twice, "(i32 %far)"), "%got0 =", release + "%got0 =");
  std::string fault = run(replaced(early, "%got1 =", release + "%got1 ="));
  EXPECT_TRUE(reports(fault, "race on shared memory"));
  EXPECT_TRUE(reports(fault, " of block "));
}

TEST_F(Clusters, ABlockMustOutliveTheSignalsToIt) {
  EXPECT_TRUE(reports(run(without(twice, "(i32 %empty, i32 1)")), "missing wait"));
  // Here both blocks are still there in any order of running, but nothing says so.
  std::string unordered = setUp + R"(ptx "mbarrier.arrive.shared::cluster.b64 _, [$0];" (i32 %far)
    ptx "barrier.cluster.arrive.relaxed;"
    ptx "barrier.cluster.wait;")";
  EXPECT_TRUE(reports(run(unordered), "the other block may exit before this arrives"));
  EXPECT_EQ(run(replaced(unordered, ".relaxed;", ";")), "");
}

TEST_F(Clusters, BlocksOfOneClusterRaceOnGlobalMemory) {
  EXPECT_TRUE(
      reports(run(setUp + "store i32 %block, ptr addrspace(1) %my.out"), "race on global memory"));
}

TEST_F(Clusters, ADeadlockListsEveryBlock) {
  std::string fault = run(without(twice, "(i32 %far)"));
  for (const char *part : {"deadlock", "of block 0, wait at", "of block 1, wait at"})
    EXPECT_TRUE(reports(fault, part));
}

TEST_F(Clusters, TheBarrierAlternatesArrivalsAndWaits) {
  EXPECT_TRUE(reports(run(without(setUp, "cluster.arrive")), "has not arrived"));
  EXPECT_TRUE(reports(run(replaced(setUp, "cluster.wait", "cluster.arrive")), "a second time"));
}

TEST_F(Clusters, RanksAndLaunchesMustFitTheCluster) {
  EXPECT_TRUE(reports(run(replaced(twice, "[$4], 3;", "[$4], 7;")), "no block 2 in a cluster"));
  blocks = 3;
  EXPECT_TRUE(reports(run(twice), "3 blocks in clusters of 2"));
}

} // namespace
} // namespace tile
