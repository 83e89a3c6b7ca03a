//===- TrafficTest.cpp - Bytes and bank conflicts -------------------------===//

#include "test/simulator/Fixture.h"

#include "llvm/Support/FormatVariadic.h"

namespace tile {
namespace {

using Cycles = std::pair<int64_t, int64_t>;

class Banks : public Simulation {
protected:
  /// The cycles without conflicts, and the extra ones, of one warp's write and then read. Lane
  /// `l` has `words` words at byte `l * stride`, less the bits that `mask` clears.
  std::pair<Cycles, Cycles> measure(const std::string &name, int words, int stride, int mask = -1) {
    chip = name;
    threads = name.empty() ? 32 : 64;
    EXPECT_EQ(run(llvm::formatv(R"(%far = mul i32 %tid, {1}
        %offset = and i32 %far, {2}
        %at = getelementptr i8, ptr addrspace(3) @shared, i32 %offset
        store <{0} x i32> zeroinitializer, ptr addrspace(3) %at
        fence release
        {3}
        %back = load <{0} x i32>, ptr addrspace(3) %at)",
                                words, stride, mask,
                                name.empty() ? "barrier" : "call void @llvm.amdgcn.s.barrier()")),
              "");
    auto cyclesAt = [&](const std::string &location, bool isWrite) {
      Traffic::Counts counts = traffic.accesses[{"", location, isWrite, int64_t{4} * words}];
      return Cycles(counts.cycles, counts.conflictCycles);
    };
    return {cyclesAt("test.tile:4:1", true), cyclesAt("test.tile:7:1", false)};
  }
};

TEST_F(Banks, NeighbouringLanesDoNotConflict) {
  EXPECT_EQ(measure("", 1, 4).second, Cycles(1, 0));
  EXPECT_EQ(measure("", 4, 16).second, Cycles(4, 0));
  EXPECT_EQ(measure("gfx942", 4, 16), std::pair(Cycles(8, 0), Cycles(8, 0)));
  EXPECT_EQ(measure("gfx950", 4, 16), std::pair(Cycles(8, 0), Cycles(4, 0)));
}

TEST_F(Banks, AColumnLiesInOneBank) {
  EXPECT_EQ(measure("", 1, 128).second, Cycles(1, 31));
  EXPECT_EQ(measure("gfx942", 2, 128).second, Cycles(4, 60));
  // Reads see twice as many banks as writes.
  EXPECT_EQ(measure("gfx950", 2, 128), std::pair(Cycles(4, 60), Cycles(2, 30)));
}

TEST_F(Banks, WideReadsAreServedInScatteredGroups) {
  // Lanes 2 or 16 apart share banks. A read takes lanes 0 to 3 with 20 to 23, and a write 0 to 7.
  EXPECT_EQ(measure("gfx942", 4, 64, 0x4C0).second, Cycles(8, 24));
  EXPECT_EQ(measure("gfx942", 4, 64, 0x4C0).first, Cycles(8, 8));
}

TEST_F(Banks, LanesMayShareAWord) { EXPECT_EQ(measure("", 1, 0).first, Cycles(1, 0)); }

TEST_F(Simulation, TrafficCountsTensorsButNotTheModulesOwnData) {
  chip = "gfx942";
  blocks = 3;
  EXPECT_EQ(run(R"(%from = select i1 %first, ptr addrspace(1) %in, ptr addrspace(1) @zeros
      %four = load <4 x i32>, ptr addrspace(1) %from
      store i32 0, ptr addrspace(1) %my.out)"),
            "");
  EXPECT_EQ(traffic.blocks, 3);
  EXPECT_EQ(traffic.accesses.size(), 2U);
  EXPECT_EQ((traffic.accesses[{"in", "test.tile:2:1", false, 16}].bytes), 3 * 16);
  EXPECT_EQ((traffic.accesses[{"out", "test.tile:3:1", true, 4}].bytes), 3 * 64 * 4);
}

} // namespace
} // namespace tile
