//===- AmdThreadsTest.cpp - AMD's lane moves, conversions and accesses ----===//

#include "test/simulator/Fixture.h"

#include "llvm/Support/FormatVariadic.h"

namespace tile {
namespace {

class Amd : public Simulation {
protected:
  Amd() {
    chip = "gfx950";
    threads = 128;
    for (uint32_t word = 0; word < 1024; ++word)
      in.set(word, word + 1);
  }

  /// Stores 32 bits of the call's result. `%other` is 1000 more than `%tid`.
  std::string call(const std::string &type, const std::string &text, const std::string &part = "") {
    std::string value = part.empty() ? "bitcast " + type + " %all to i32" : part;
    return run("%other = add i32 %tid, 1000\n%all = call " + type + " @llvm.amdgcn." + text +
               "\n%part = " + value + "\nstore i32 %part, ptr addrspace(1) %my.out");
  }
  uint32_t valueOf(const std::string &type, const std::string &text) {
    EXPECT_EQ(call(type, text), "");
    return out.get<uint32_t>(0);
  }
  void expectLanes(const std::string &fault, const std::function<uint32_t(uint32_t)> &expected) {
    ASSERT_EQ(fault, "");
    for (uint32_t thread = 0; thread < threads; ++thread)
      ASSERT_EQ(out.get<uint32_t>(thread), expected(thread)) << thread;
  }
};

TEST_F(Amd, Dpp) {
  auto dpp = [&](int control, int rows = 15, bool zeroes = false) {
    return call("i32",
                llvm::formatv("update.dpp(i32 999, i32 %tid, i32 {0}, i32 {1}, i32 15, i1 {2})",
                              control, rows, zeroes));
  };
  expectLanes(dpp(0xB1), [](uint32_t t) { return t ^ 1; });
  expectLanes(dpp(0x103), [](uint32_t t) { return t % 16 < 13 ? t + 3 : 999; });
  expectLanes(dpp(0x112, 15, true), [](uint32_t t) { return t % 16 >= 2 ? t - 2 : 0; });
  expectLanes(dpp(0x121), [](uint32_t t) { return t % 16 ? t - 1 : t + 15; });
  expectLanes(dpp(0x140), [](uint32_t t) { return t ^ 15; });
  expectLanes(dpp(0x141), [](uint32_t t) { return t ^ 7; });
  expectLanes(dpp(0x142, 10), [](uint32_t t) { return t & 16 ? (t | 15) - 16 : 999; });
  expectLanes(dpp(0x143), [](uint32_t t) { return t & 32 ? (t & 64) + 31 : 999; });
  EXPECT_TRUE(reports(dpp(0x161), "cannot simulate the DPP control"));
}

TEST_F(Amd, OtherLaneMoves) {
  expectLanes(call("i32", "readfirstlane(i32 %tid)"), [](uint32_t t) { return t & 64; });
  expectLanes(call("i32", "readlane(i32 %tid, i32 9)"), [](uint32_t t) { return (t & 64) + 9; });
  expectLanes(call("i32", "ds.bpermute(i32 %other, i32 %tid)"),
              [](uint32_t t) { return (t & 64) + (t + 1000) / 4 % 64; });
  expectLanes(call("i32", "ds.swizzle(i32 %tid, i32 16415)"), [](uint32_t t) { return t ^ 16; });
  expectLanes(call("i32", "mbcnt.hi(i32 -1, i32 0)"),
              [](uint32_t t) { return t & 32 ? t % 32 : 0; });
  for (uint32_t size : {16, 32}) {
    std::string swap = llvm::formatv("permlane{0}.swap(i32 %tid, i32 %other, i1 0, i1 0)", size);
    expectLanes(call("{i32, i32}", swap, "extractvalue {i32, i32} %all, 0"),
                [&](uint32_t t) { return t & size ? t - size + 1000 : t; });
    expectLanes(call("{i32, i32}", swap, "extractvalue {i32, i32} %all, 1"),
                [&](uint32_t t) { return t & size ? t + 1000 : t + size; });
  }
}

TEST_F(Amd, BytesAndMaths) {
  EXPECT_EQ(valueOf("i32", "perm(i32 u0x87665544, i32 u0x33221100, i32 u0x0B0C0501)"), 0xFF005511);
  EXPECT_EQ(valueOf("i32", "sdot4(i32 u0xFF020304, i32 u0x05FE0101, i32 100, i1 0)"), 98U);
  EXPECT_EQ(valueOf("float", "exp2(float 3.0)"), 0x41000000U);
  EXPECT_EQ(valueOf("float", "exp2(float -130.0)"), 0U);
}

TEST_F(Amd, EachChipHasItsOwnFp8) {
  std::string narrow = "cvt.pk.fp8.f32(float 1.0, float 448.0, i32 u0x1234, i1 1)";
  std::string widen = "cvt.f32.bf8(i32 u0x3C00, i32 1)";
  EXPECT_EQ(valueOf("i32", narrow), 0x7E381234U);
  EXPECT_EQ(valueOf("float", widen), 0x3F800000U);
  chip = "gfx942";
  EXPECT_EQ(valueOf("i32", narrow), 0x80401234);
  EXPECT_EQ(valueOf("float", widen), 0x3F000000U);
}

TEST_F(Amd, ScalesAreExponents) {
  EXPECT_EQ(valueOf("<2 x half>", "cvt.scalef32.pk.f16.fp4(i32 u0xF20000, float 6.0, i32 2)"),
            0xCE004400);
  EXPECT_EQ(
      valueOf("i32", "cvt.scalef32.pk.fp4.f32(i32 -1, float 5.0, float 99.0, float 2.0, i32 1)"),
      0xFFFF74FF);
  EXPECT_TRUE(reports(call("<2 x i16>", "cvt.scalef32.pk.fp8.f32(<2 x i16> zeroinitializer, "
                                        "float 400.0, float 1.0, float 0.5, i1 0)"),
                      "unspecified result"));
}

TEST_F(Amd, InstructionsThatAChipLacks) {
  EXPECT_TRUE(reports(call("<4 x float>",
                           "mfma.f32.16x16x8.xf32(<2 x float> poison, <2 x float> poison, "
                           "<4 x float> poison, i32 0, i32 0, i32 0)",
                           "add i32 0, 0"),
                      "gfx950 lacks"));
  chip = "gfx942";
  EXPECT_TRUE(
      reports(call("float", "cvt.scalef32.f32.fp8(i32 0, float 1.0, i32 0)"),
              "test.tile:2:1: error: cannot simulate 'cvt.scalef32.f32.fp8': gfx942 lacks"));
  sharedBytes = 65540;
  EXPECT_TRUE(reports(run(""), "no device can launch"));
  chip = "gfx90a";
  EXPECT_TRUE(reports(run(""), "cannot simulate code for"));
}

const std::string readNext = R"(
  call void @llvm.amdgcn.s.barrier()
  %value = load i32, ptr addrspace(3) %next.shared
  store i32 %value, ptr addrspace(1) %my.out)";
const std::string release = "fence syncscope(\"workgroup\") release";

TEST_F(Amd, ABarrierAloneWaitsForNothing) {
  std::string store = "store i32 %tid, ptr addrspace(3) %my.shared\n";
  auto next = [](uint32_t t) { return t ^ 1; };
  expectLanes(run(store + release + readNext), next);
  expectLanes(run(store + "call void @llvm.amdgcn.s.waitcnt(i32 u0xC07F)" + readNext), next);
  EXPECT_TRUE(reports(run(store + readNext), "read-after-write race on shared memory"));
  EXPECT_TRUE(reports(run(release + "\n" + store + readNext), "race"));
  EXPECT_TRUE(reports(run(store + replaced(release, "workgroup", "wavefront") + readNext), "race"));
}

TEST_F(Amd, LoadsIntoLdsNeedTheirWait) {
  std::string body = R"(%wave = and i32 %tid, 64
    %base = getelementptr i32, ptr addrspace(3) @shared, i32 %wave
    %far = getelementptr i32, ptr addrspace(3) %base, i32 1024
    call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %my.in, ptr addrspace(3) %base,
                                           i32 4, i32 0, i32 0)
    call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) @zeros, ptr addrspace(3) %far,
                                           i32 4, i32 0, i32 0)
    call void @llvm.amdgcn.s.waitcnt(i32 u0xF71))" +
                     readNext;
  expectLanes(run(body), [](uint32_t t) { return (t ^ 1) + 1; });
  EXPECT_EQ(run(replaced(body, "call void @llvm.amdgcn.s.waitcnt(i32 u0xF71)", release)), "");
  EXPECT_TRUE(reports(run(replaced(body, "u0xF71", "u0xF72")), "no wait orders"));
  EXPECT_TRUE(reports(run(without(body, "s.barrier")), "race"));
  EXPECT_TRUE(reports(run(replaced(body, "%tid, 64", "%tid, 96")), "the same in every lane"));
  chip = "gfx942";
  EXPECT_TRUE(reports(run(replaced(body, "i32 4,", "i32 16,")), "gfx942 lacks"));
}

std::string bufferOver(const char *pointer) {
  return llvm::formatv(R"(%at = mul i32 %tid, 16
    %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) {0}, i16 0,
                                                                  i64 40, i32 u0x27000)
    )",
                       pointer);
}

TEST_F(Amd, BufferLoadsAreCheckedWordByWord) {
  std::string body = bufferOver("%in") + R"(
    %words = call <4 x i32> @llvm.amdgcn.raw.ptr.buffer.load(ptr addrspace(8) %buffer, i32 %at,
                                                             i32 0, i32 0)
    %to = getelementptr i8, ptr addrspace(1) %out, i32 %at
    store <4 x i32> %words, ptr addrspace(1) %to)";
  expectLanes(run(body), [](uint32_t word) { return word < 10 ? word + 1 : 0; });
  EXPECT_TRUE(reports(run(replaced(body, "i32 0, i32 0)", "i32 4, i32 0)")), "scalar offset"));
  EXPECT_TRUE(reports(run(replaced(body, "%buffer, i32 %at", "%buffer, i32 -4")), "wraps"));
  EXPECT_TRUE(reports(run(replaced(body, "u0x27000", "0")), "raw buffer"));
}

TEST_F(Amd, BufferStoresOutOfRangeAreDropped) {
  std::string body = bufferOver("%out") + R"(
    call void @llvm.amdgcn.raw.ptr.buffer.store(<4 x i32> splat (i32 7), ptr addrspace(8) %buffer,
                                                i32 %at, i32 0, i32 0))";
  expectLanes(run(body), [](uint32_t word) { return word < 10 ? 7 : 0; });
  EXPECT_TRUE(reports(run(replaced(body, "%at, i32 0,", "%at, i32 %smem,")), "hardware hazard"));
}

TEST_F(Amd, ABufferLoadIntoLdsTakesNoImmediateOffset) {
  std::string body = bufferOver("%in") + R"(%wave = and i32 %tid, 64
    %base = getelementptr i32, ptr addrspace(3) @shared, i32 %wave
    call void @llvm.amdgcn.raw.ptr.buffer.load.lds(ptr addrspace(8) %buffer, ptr addrspace(3) %base,
                                                   i32 4, i32 %at, i32 0, i32 0, i32 0)
    call void @llvm.amdgcn.s.waitcnt(i32 u0xF70))";
  EXPECT_EQ(run(body), "");
  EXPECT_TRUE(reports(run(replaced(body, "i32 0, i32 0)", "i32 4, i32 0)")), "immediate offset"));
}

TEST_F(Amd, APointerMayChooseTheModulesData) {
  std::string body = R"(%from = select i1 %first, ptr addrspace(1) %in, ptr addrspace(1) @zeros
    %last = getelementptr i32, ptr addrspace(1) %from, i32 3
    %value = load i32, ptr addrspace(1) %last
    store i32 %value, ptr addrspace(1) %my.out)";
  expectLanes(run(body), [](uint32_t t) { return t == 0 ? 4 : 0; });
  EXPECT_TRUE(reports(run(replaced(body, "i32 3", "i32 4")), "byte 16 of 'zeros'"));
}

} // namespace
} // namespace tile
