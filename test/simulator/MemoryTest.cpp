//===- MemoryTest.cpp - Bad addresses and races between ordinary accesses -===//

#include "test/simulator/Fixture.h"

namespace tile {
namespace {

using Races = Simulation;
using Addresses = Simulation;

const std::string exchange = R"(store i32 %tid, ptr addrspace(3) %my.shared
  barrier
  %got = load i32, ptr addrspace(3) %next.shared
  call void @llvm.nvvm.bar.warp.sync(i32 -1)
  store i32 -1, ptr addrspace(3) %my.shared
  store i32 %got, ptr addrspace(1) %my.out)";

TEST_F(Races, BarriersOrderAnExchange) {
  ASSERT_EQ(run(exchange), "");
  for (uint32_t thread = 0; thread < threads; ++thread)
    EXPECT_EQ(out.get<uint32_t>(thread), thread ^ 1);
}

TEST_F(Races, RaceNamesBothLines) {
  std::string fault = run(without(exchange, "bar.warp.sync"));
  EXPECT_TRUE(reports(fault, "test.tile:3:1: error: read-after-write race on shared memory"));
  EXPECT_TRUE(reports(fault, "test.tile:5:1: note: "));
}

TEST_F(Races, WriteAfterAnotherThreadsRead) {
  EXPECT_TRUE(reports(run(R"(store i32 %tid, ptr addrspace(3) %my.shared
    barrier
    %got = load i32, ptr addrspace(3) @shared
    %last = icmp eq i32 %tid, 63
    ptx "@$0 st.shared.b32 [$1], 7;" (i1 %last, i32 %smem))"),
                      "write-after-read race on shared memory"));
}

TEST_F(Races, WarpBarrierOrdersOnlyItsWarp) {
  std::string kernel = R"(ptx "@$0 st.shared.b32 [$1], 7;" (i1 %first, i32 %smem)
    call void @llvm.nvvm.bar.warp.sync(i32 -1)
    %got = load i32, ptr addrspace(3) @shared)";
  EXPECT_TRUE(reports(run(kernel), "read-after-write race"));
  threads = 32;
  EXPECT_EQ(run(kernel), "");
}

TEST_F(Races, ShuffleOrdersNoMemory) {
  EXPECT_TRUE(reports(
      run(replaced(exchange, "barrier",
                   "%s = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 0, i32 1, i32 31)")),
      "read-after-write race"));
}

TEST_F(Races, OnlyEqualValuesMayBeStoredTogether) {
  EXPECT_EQ(run("store i32 7, ptr addrspace(3) @shared"), "");
  EXPECT_TRUE(reports(run("store i32 %tid, ptr addrspace(3) @shared"), "write-after-write race"));
}

TEST_F(Races, NeighbouringBytesAreApart) {
  EXPECT_EQ(run(R"(%byte = getelementptr i8, ptr addrspace(3) @shared, i32 %tid
    %value = trunc i32 %tid to i8
    store i8 %value, ptr addrspace(3) %byte
    barrier
    %got = load <16 x i8>, ptr addrspace(3) @shared
    store <16 x i8> %got, ptr addrspace(1) %out)"),
            "");
  EXPECT_EQ(out.get<uint32_t>(3), 0x0F0E0D0CU);
}

TEST_F(Races, NamedBarrierOrdersOnlyItsThreads) {
  threads = 128;
  std::string kernel = R"(ptx "@$0 st.shared.b32 [$1], 7;" (i1 %first, i32 %smem)
    %id = udiv i32 %tid, COUNT
    call void @llvm.nvvm.barrier.cta.sync.aligned.count(i32 %id, i32 COUNT)
    %got = load i32, ptr addrspace(3) @shared)";
  EXPECT_EQ(run(replaced(kernel, "COUNT", "128")), "");
  EXPECT_TRUE(reports(run(replaced(kernel, "COUNT", "64")), "read-after-write race"));
}

TEST_F(Races, GlobalMemoryWithinABlock) {
  std::string kernel = R"(store i32 %tid, ptr addrspace(1) %my.out
    barrier
    %got = load i32, ptr addrspace(1) %out)";
  EXPECT_EQ(run(kernel), "");
  EXPECT_TRUE(reports(run(without(kernel, "barrier")), "race on global memory"));
}

TEST_F(Races, AtomicsRaceOnlyWithPlainAccesses) {
  blocks = 3;
  std::string add = "%old = atomicrmw add ptr addrspace(1) %out, i32 1 monotonic\n";
  EXPECT_EQ(run(add), "");
  EXPECT_EQ(out.get<uint32_t>(0), blocks * threads);
  EXPECT_TRUE(reports(run(add + "%got = load i32, ptr addrspace(1) %out"), "race on global"));
}

TEST_F(Addresses, SharedMemoryStartsUninitialisedInEveryBlock) {
  blocks = 2;
  EXPECT_TRUE(reports(run(R"(%block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
    %writes = icmp eq i32 %block, 0
    ptx "@$0 st.shared.b32 [$1], 7;" (i1 %writes, i32 %smem)
    barrier
    %got = load i32, ptr addrspace(3) @shared)"),
                      "uninitialised memory"));
}

TEST_F(Addresses, SharedRange) {
  sharedBytes = 4 * threads;
  EXPECT_EQ(run(exchange), "");
  sharedBytes -= 1;
  EXPECT_TRUE(reports(run(exchange), "out of range: write of 4 bytes at byte 252 of shared"));
  EXPECT_TRUE(reports(run(R"(ptx "st.shared.b32 [$0+-4], 0;" (i32 %smem))"), "out of range"));
}

TEST_F(Addresses, GlobalRangeNamesTheTensor) {
  std::string kernel = R"(%before = getelementptr i8, ptr addrspace(1) %in, i32 -4
    %got = call i32 asm "@$1 ld.global.nc.L2::128B.b32 $0, [$2];", "=r,b,l,0"(i1 ON,
        ptr addrspace(1) %before, i32 9)
    store i32 %got, ptr addrspace(1) %my.out)";
  EXPECT_TRUE(reports(run(replaced(kernel, "ON", "true")),
                      "out of range: read of 4 bytes at byte -4 of 'in'"));
  EXPECT_EQ(run(replaced(kernel, "ON", "false")), "");
  EXPECT_EQ(out.get<uint32_t>(5), 9U);
}

TEST_F(Addresses, Alignment) {
  EXPECT_TRUE(reports(run("%got = load <4 x i32>, ptr addrspace(1) %my.in"), "misaligned"));
  EXPECT_TRUE(reports(run(R"(ptx "st.shared.v2.b32 [$0+4], {0, 0};" (i32 %smem))"), "misaligned"));
}

TEST_F(Addresses, ReadOnlyTensor) {
  EXPECT_TRUE(reports(run("store i32 0, ptr addrspace(1) %my.in"), "read-only tensor"));
}

TEST_F(Addresses, MemsetIsChecked) {
  std::string kernel = "call void @llvm.memset.p1.i32(ptr addrspace(1) TO, i8 1, i32 4, i1 false)";
  EXPECT_EQ(run(replaced(kernel, "TO", "%my.out")), "");
  EXPECT_EQ(out.get<uint32_t>(63), 0x01010101U);
  EXPECT_TRUE(reports(run(replaced(kernel, "TO", "%my.in")), "read-only tensor"));
}

TEST_F(Addresses, OverlappedLaunchWaitsBeforeGlobalMemory) {
  std::string launch = "call void @llvm.nvvm.griddepcontrol.launch.dependents()\n";
  std::string wait = "ptx \"griddepcontrol.wait;\"\n";
  std::string load = "%got = load i32, ptr addrspace(1) %my.in\n";
  EXPECT_EQ(run(launch + wait + load), "");
  EXPECT_TRUE(reports(run(load + wait), "missing wait for the earlier kernels"));
  EXPECT_TRUE(reports(run(launch + load), "missing wait for the earlier kernels"));
  overlapsEarlier = true;
  EXPECT_TRUE(reports(run(load), "missing wait for the earlier kernels"));
}

} // namespace
} // namespace tile
