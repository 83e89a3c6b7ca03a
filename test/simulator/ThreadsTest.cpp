//===- ThreadsTest.cpp - Collectives, deadlocks and scalar instructions ---===//

#include "compiler/simulator/Fibers.h"
#include "test/simulator/Fixture.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

namespace tile {
namespace {

using Threads = Simulation;

/// Threads below `count` run `low`, and the others `high`.
std::string branch(unsigned count, const std::string &low, const std::string &high) {
  return "%low = icmp ult i32 %tid, " + std::to_string(count) +
         "\nbr i1 %low, label %a, label %b\na:\n" + low + "\nret void\nb:\n" + high;
}

const std::string shuffle =
    "call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %tid, i32 5, i32 31)";

TEST_F(Threads, Shuffles) {
  ASSERT_EQ(run("%a = " + shuffle + R"(
    %b = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %a, i32 2, i32 6175)
    store i32 %b, ptr addrspace(1) %my.out)"),
            "");
  // 6175 asks for segments of eight lanes.
  for (uint32_t thread = 0; thread < threads; ++thread)
    EXPECT_EQ(out.get<uint32_t>(thread), (thread / 8 * 8 + 2) ^ 5);
}

TEST_F(Threads, ElectPicksOneLaneOfEachWarp) {
  ASSERT_EQ(run(R"(%both = call {i32, i1} @llvm.nvvm.elect.sync(i32 -1)
    %chosen = extractvalue {i32, i1} %both, 1
    %one = zext i1 %chosen to i32
    %old = atomicrmw add ptr addrspace(1) %out, i32 %one monotonic)"),
            "");
  EXPECT_EQ(out.get<uint32_t>(0), 2U);
}

TEST_F(Threads, WarpsMayDivergeButLanesMayNot) {
  EXPECT_EQ(run(branch(32, shuffle, "")), "");
  EXPECT_TRUE(reports(run(branch(16, shuffle, "")), "divergent collective"));
  EXPECT_TRUE(reports(run(branch(16, shuffle, shuffle)), "divergent collective"));
  EXPECT_TRUE(reports(run(branch(16, "barrier", "barrier")), "divergent collective"));
}

TEST_F(Threads, ExitedWarpsDoNotHoldUpABarrier) {
  EXPECT_EQ(run(branch(32, "barrier", "")), "");
  EXPECT_EQ(run(branch(32, "", "barrier")), "");
}

TEST_F(Threads, DeadlockListsEveryWait) {
  std::string fault = run(branch(32, "barrier", R"(ptx "bar.sync 1, 64;")"));
  EXPECT_TRUE(reports(fault, "error: deadlock"));
  EXPECT_TRUE(reports(fault, "test.tile:4:1: note: 32 thread(s), from thread 0"));
  EXPECT_TRUE(reports(fault, "test.tile:7:1: note: 32 thread(s), from thread 32"));
}

TEST_F(Threads, UnknownInstructionsAreErrors) {
  EXPECT_TRUE(reports(run(R"(ptx "pmevent 1;")"), "test.tile:1:1: error: cannot simulate"));
  EXPECT_TRUE(reports(run("call i32 @llvm.nvvm.read.ptx.sreg.smid()"), "cannot simulate"));
  EXPECT_TRUE(reports(run(R"(ptx "bar.warp.sync -1; trap;")"), "not a single instruction"));
  EXPECT_TRUE(reports(run(R"(ptx "cp.async.wait_group;")"), "takes 1 operands, not 0"));
}

TEST_F(Threads, TrapIsAFault) { EXPECT_TRUE(reports(run("call void @llvm.trap()"), "traps")); }

TEST_F(Threads, LaunchBeyondAnyDevice) {
  threads = 1025;
  EXPECT_TRUE(reports(run(""), "no device can launch"));
}

struct Scalar {
  const char *type;
  const char *expression;
  uint32_t bits;
};

TEST_F(Threads, ScalarInstructions) {
  const std::vector<Scalar> cases = {
      {"i32", "call i32 @llvm.nvvm.prmt(i32 u0x03820100, i32 u0x07060504, i32 u0xA731)",
       0xFF070301},
      {"i32", "call i32 @llvm.nvvm.idp4a.s.s(i32 u0xFF020304, i32 u0x02FE0101, i32 100)", 101},
      {"i32", "call i32 @llvm.nvvm.idp4a.u.s(i32 255, i32 255, i32 256)", 1},
      {"float", "call float @llvm.nvvm.ex2.approx.f32(float -130.0)", 0x00080000},
      {"float", "call float @llvm.nvvm.ex2.approx.ftz.f32(float -130.0)", 0},
      {"float", "call float @llvm.nvvm.lg2.approx.f(float 4.0)", 0x40000000},
      {"float", "call float @llvm.nvvm.rsqrt.approx.ftz.f(float 4.0)", 0x3F000000},
      {"float", "call float @llvm.nvvm.div.full(float 1.0, float 4.0)", 0x3E800000},
      {"float", R"(call float asm "tanh.approx.f32 $0, $1;", "=f,f"(float 50.0))", 0x3F800000},
      // 1 + 2^-11 is a tie, which goes away from zero.
      {"i32", R"(call i32 asm "cvt.rna.tf32.f32 $0, $1;", "=r,f"(float 1.00048828125))",
       0x3F802000},
      // The first source goes to the high byte, and saturates at 448.
      {"i16", "call i16 @llvm.nvvm.ff.to.e4m3x2.rn(float 1000.0, float -1.0)", 0x7EB8},
      {"i16", "call i16 @llvm.nvvm.ff.to.e5m2x2.rn(float 1.0, float 0xFFF0000000000000)", 0x3CFB},
      {"<2 x half>", "call <2 x half> @llvm.nvvm.e4m3x2.to.f16x2.rn(i16 u0x01FE)", 0x1800DF00},
      {"<2 x half>", "call <2 x half> @llvm.nvvm.e5m2x2.to.f16x2.rn(i16 u0x7C01)", 0x7C000100},
      {"bfloat", "fptrunc float %subnormal to bfloat", 0x0002},
      {"half", "fptrunc double %three to half", 0x4200},
      {"i32", "udiv i32 0, %tid", 0},
  };
  threads = 1;
  in.set<uint32_t>(0, 0x00018000);
  in.set<double>(1, 3);
  std::string kernel = R"(%subnormal = load float, ptr addrspace(1) %in
    %second = getelementptr double, ptr addrspace(1) %in, i32 1
    %three = load double, ptr addrspace(1) %second)";
  for (size_t index = 0; index < cases.size(); ++index)
    kernel += replaced(std::string("\n%v# = ") + cases[index].expression +
                           "\n%p# = getelementptr i32, ptr addrspace(1) %out, i32 #\nstore " +
                           cases[index].type + " %v#, ptr addrspace(1) %p#",
                       "#", std::to_string(index));
  ASSERT_EQ(run(kernel), "");
  for (size_t index = 0; index < cases.size(); ++index)
    EXPECT_EQ(out.get<uint32_t>(index), cases[index].bits) << cases[index].expression;
}

// Each stack takes two mappings, of which Linux gives a process 65,530 by default.
TEST(Fibers, GrowingTheStacksUnmapsTheOldOnes) {
  tile::sim::Fibers fibers;
  for (size_t pages = 1; pages <= 40; ++pages)
    ASSERT_EQ(llvm::toString(fibers.reserve(1024, pages << 12)), "");
}

TEST(Fibers, IdleSimulatorsHoldNoStacks) {
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(
      R"(target triple = "nvptx64-nvidia-cuda"
         define ptx_kernel void @empty() { ret void })",
      problem, context);
  ASSERT_TRUE(module);
  std::array<Simulator, 40> simulators;
  for (Simulator &simulator : simulators) {
    ASSERT_EQ(llvm::toString(simulator.load(*module)), "");
    ASSERT_EQ(llvm::toString(simulator.launch("empty", 1, 1024, 0, nullptr)), "");
  }
}

} // namespace
} // namespace tile
