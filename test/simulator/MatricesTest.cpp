//===- MatricesTest.cpp - Tensor-core layouts, and the rules of wgmma -----===//
//
// Operands are dense matrices that reach their instruction the way real kernels bring them, through
// ldmatrix or TMA, and the results are compared with a plain product.
//
//===----------------------------------------------------------------------===//

#include "test/simulator/Fixture.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::APFloat;
using llvm::formatv;

namespace tile {
namespace {

struct Element {
  std::string name;
  unsigned bytes;
  const llvm::fltSemantics *semantics; ///< Null for an integer.
};
const Element f16{"f16", 2, &APFloat::IEEEhalf()};
const Element bf16{"bf16", 2, &APFloat::BFloat()};
const Element tf32{"tf32", 4, &APFloat::IEEEsingle()};
const Element e4m3{"e4m3", 1, &APFloat::Float8E4M3FN()};
const Element e5m2{"e5m2", 1, &APFloat::Float8E5M2()};
const Element s8{"s8", 1, nullptr};

/// Small enough to be exact in every format. Rows from 64 belong to B.
int valueAt(unsigned row, unsigned k) { return int((row * 131 + k * 37 + row * k) % 101 % 15) - 7; }

class Matrices : public Simulation {
protected:
  void put(size_t index, const Element &element, int value) {
    uint64_t bits = value;
    if (element.semantics) {
      APFloat number{float(value)};
      bool losesInfo = false;
      number.convert(*element.semantics, APFloat::rmNearestTiesToEven, &losesInfo);
      bits = number.bitcastToAPInt().getZExtValue();
    }
    std::memcpy(&in.bytes.at(index * element.bytes), &bits, element.bytes);
  }

  /// `out` holds each thread's accumulators in turn.
  template <typename T>
  void expectProduct(unsigned n, unsigned firstK, unsigned endK, int scale) {
    for (unsigned row = 0; row < threads / 2; ++row) {
      for (unsigned column = 0; column < n; ++column) {
        int sum = 0;
        for (unsigned k = firstK; k < endK; ++k)
          sum += valueAt(row, k) * valueAt(64 + column, k);
        unsigned thread = row / 16 * 32 + row % 8 * 4 + column % 8 / 2;
        unsigned index = column / 8 * 4 + row % 16 / 8 * 2 + column % 2;
        ASSERT_EQ(out.get<T>(thread * n / 2 + index), scale * sum) << row << ", " << column;
      }
    }
  }
};

std::string structOf(unsigned count, const std::string &type) {
  return "{" + repeated(count, type, ", ") + "}";
}

/// Defines `%name0` and so on as the fields of `%name`.
std::string unpack(const std::string &name, unsigned count, const std::string &type) {
  return repeated(count, name + "# = extractvalue " + structOf(count, type) + name + ", #") + "\n";
}

std::string storeResults(const std::string &name, unsigned count, const std::string &type) {
  return repeated(count,
                  formatv("%to# = getelementptr [{0} x i32], ptr addrspace(1) %out, i32 %tid, "
                          "i32 #\nstore {1} {2}#, ptr addrspace(1) %to#",
                          count, type, name)) +
         "\n";
}

/// Loads `%a0` to `%a3` of each warp from its 16 rows of 32 bytes at the start of `in`.
const std::string loadA = R"(%chunk.in = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %tid
  %chunk = load <4 x i32>, ptr addrspace(1) %chunk.in
  %staged = getelementptr i8, ptr addrspace(3) @shared, i32 24576
  %chunk.at = getelementptr <4 x i32>, ptr addrspace(3) %staged, i32 %tid
  store <4 x i32> %chunk, ptr addrspace(3) %chunk.at
  call void @llvm.nvvm.bar.warp.sync(i32 -1)
  %warp = lshr i32 %tid, 5
  %row = and i32 %tid, 15
  %upper = lshr i32 %tid, 4
  %half = and i32 %upper, 1
  %row.at = getelementptr [16 x [2 x <4 x i32>]], ptr addrspace(3) %staged, i32 %warp, i32 %row, i32 %half
  %a = call {i32, i32, i32, i32} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16.p3(ptr addrspace(3) %row.at)
)" + unpack("%a", 4, "i32");

TEST_F(Matrices, WarpMultiply) {
  struct Case {
    Element element;
    std::string intrinsic, operand, sum;
    bool transposesB;
  };
  threads = 32;
  for (const auto &[element, intrinsic, operand, sum, transposesB] :
       {Case{f16, "m16n8k16.row.col.f32.f32", "<2 x half>", "float", true},
        Case{bf16, "m16n8k16.row.col.bf16", "i32", "float", false},
        Case{tf32, "m16n8k8.row.col.tf32", "i32", "float", false},
        Case{s8, "m16n8k32.row.col.s8", "i32", "i32", false}}) {
    SCOPED_TRACE(intrinsic);
    unsigned depth = 32 / element.bytes;
    for (unsigned k = 0; k < depth; ++k) {
      for (unsigned row = 0; row < 16; ++row)
        put(row * depth + k, element, valueAt(row, k));
      for (unsigned n = 0; n < 8; ++n) {
        unsigned half = depth / 2;
        put(16 * depth + (transposesB ? k * 8 + n : (k / half * 8 + n) * half + k % half), element,
            valueAt(64 + n, k));
      }
    }
    auto multiply = [&](const std::string &result, const std::string &addend) {
      return formatv("{0} = call {1} @llvm.nvvm.mma.{2}({3}, {4}, {5})\n", result, structOf(4, sum),
                     intrinsic, repeated(4, operand + " %x#", ","),
                     repeated(2, operand + " %y#", ","), repeated(4, sum + " " + addend, ","))
                 .str() +
             unpack(result, 4, sum);
    };
    ASSERT_EQ(run(loadA + R"(%b.in = getelementptr i8, ptr addrspace(1) %chunk.in, i32 512
      %b.chunk = load <4 x i32>, ptr addrspace(1) %b.in
      store <4 x i32> %b.chunk, ptr addrspace(3) %chunk.at
      barrier
      %b = call {i32, i32} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x2)" +
                  (transposesB ? ".trans" : "") + ".b16.p3(ptr addrspace(3) %chunk.at)\n" +
                  unpack("%b", 2, "i32") + repeated(4, "%x# = bitcast i32 %a# to " + operand) +
                  "\n" + repeated(2, "%y# = bitcast i32 %b# to " + operand) + "\n" +
                  multiply("%c", "zeroinitializer") + multiply("%d", "%c#") +
                  storeResults("%d", 4, sum)),
              "");
    if (element.semantics)
      expectProduct<float>(8, 0, depth, 2);
    else
      expectProduct<int>(8, 0, depth, 2);
  }
}

TEST_F(Matrices, TransposedStoreTransposesEachMatrix) {
  threads = 32;
  for (uint16_t index = 0; index < 256; ++index)
    in.set(index, index);
  ASSERT_EQ(run(loadA + "call void @llvm.nvvm.stmatrix.sync.aligned.m8n8.x4.trans.b16.p3(" +
                "ptr addrspace(3) %row.at, " + repeated(4, "i32 %a#", ",") + R"()
    barrier
    %got = load <4 x i32>, ptr addrspace(3) %chunk.at
    %to = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 %tid
    store <4 x i32> %got, ptr addrspace(1) %to)"),
            "");
  for (unsigned row = 0; row < 16; ++row)
    for (unsigned column = 0; column < 16; ++column)
      EXPECT_EQ(out.get<uint16_t>(row * 16 + column),
                (row / 8 * 8 + column % 8) * 16 + column / 8 * 8 + row % 8);
}

/// Multiplies 64 x K by K x 16 in a loop of two trips. `%descA` and `%descB` are defined before it.
std::string warpgroupLoop(const Element &element, bool registerA, const std::string &transposes) {
  std::string sums = structOf(8, "float");
  std::string tied = repeated(8, "=f", ",") + "," + repeated(8, "#", ",");
  std::string multiply = formatv(
      "%d = call {0} asm sideeffect \"wgmma.mma_async.sync.aligned.m64n16k{1}.f32.{2}.{2} {{{3}}, "
      "{4}, $16, $17, 1, 1{5};\", \"{6},l,b,{7}\"({8}, i64 %descB, i1 %again, {9})\n",
      sums, 32 / element.bytes, element.name, repeated(8, "$#", ", "),
      registerA ? "{$18, $19, $20, $21}" : "$18", transposes, tied, registerA ? "r,r,r,r" : "l",
      repeated(8, "float %c#", ","), registerA ? repeated(4, "i32 %a#", ",") : "i64 %descA");
  std::string wait =
      formatv("%e = call {0} asm sideeffect \"wgmma.wait_group.sync.aligned 0;\", \"{1}\"({2})\n",
              sums, tied, repeated(8, "float %d#", ","));
  return "call void @llvm.nvvm.wgmma.fence.sync.aligned()\nbr label %loop\nloop:\n" +
         repeated(8, "%c# = phi float [99.0, %entry], [%d#, %loop]") +
         "\n%again = phi i1 [false, %entry], [true, %loop]\n" + multiply +
         unpack("%d", 8, "float") +
         "call void @llvm.nvvm.wgmma.commit_group.sync.aligned()\n"
         "br i1 %again, label %done, label %loop\ndone:\n" +
         wait + unpack("%e", 8, "float") + storeResults("%e", 8, "float");
}

std::string descriptor(const std::string &name, uint64_t offset, uint64_t leading, uint64_t stride,
                       unsigned width) {
  uint64_t swizzle = width == 16 ? 0 : llvm::Log2_32(256 / width);
  return formatv("{0}.start = lshr i32 %smem, 4\n{0}.wide = zext i32 {0}.start to i64\n"
                 "{0} = add i64 {0}.wide, {1}\n",
                 name, offset / 16 | leading / 16 << 16 | stride / 16 << 32 | swizzle << 62);
}

/// Loads the one box of a map of rank 3.
std::string loadBox(unsigned bytes, unsigned firstPlane = 0) {
  return formatv(R"(%full = add i32 %smem, 30000
    ptx "@$0 mbarrier.init.shared::cta.b64 [$1], 1;" (i1 %first, i32 %full)
    ptx "fence.mbarrier_init.release.cluster;"
    barrier
    ptx "@$0 mbarrier.arrive.expect_tx.shared::cta.b64 _, [$1], {0};" (i1 %first, i32 %full)
    ptx "@$0 cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes )"
                 R"([$1], [$2, {{0, 0, {1}}], [$3];" (i1 %first, i32 %smem, ptr %map, i32 %full)
    ptx "mbarrier.try_wait.parity.shared::cta.b64 _, [$0], 0;" (i32 %full)
)",
                 bytes, firstPlane);
}

TEST_F(Matrices, WarpgroupKMajor) {
  threads = 128;
  for (const auto &[element, width] : {std::pair{f16, 128U},
                                       {bf16, 64U},
                                       {f16, 32U},
                                       {f16, 16U},
                                       {tf32, 128U},
                                       {e4m3, 64U},
                                       {e5m2, 128U}}) {
    SCOPED_TRACE(element.name + " " + std::to_string(width));
    // Two planes of 80 rows. The multiply takes the last 32 bytes of the first, or both if
    // unswizzled.
    unsigned perRow = width / element.bytes;
    for (unsigned k = 0; k < 2 * perRow; ++k)
      for (unsigned row = 0; row < 80; ++row)
        put((k / perRow * 80 + row) * perRow + k % perRow, element, valueAt(row, k));
    ASSERT_EQ(encodeMap(in, element.bytes, {perRow, 80, 2}, {perRow, 80, 2}, width), "");
    unsigned skipped = std::max(width, 32U) - 32;
    ASSERT_EQ(run(loadBox(160 * width) +
                  descriptor("%descA", skipped, 80 * width, 8 * width, width) +
                  descriptor("%descB", 64 * width + skipped, 80 * width, 8 * width, width) +
                  warpgroupLoop(element, false, element.bytes == 2 ? ", 0, 0" : "")),
              "");
    expectProduct<float>(16, skipped / element.bytes, (skipped + 32) / element.bytes, 2);
  }
}

TEST_F(Matrices, WarpgroupMnMajor) {
  threads = 128;
  for (unsigned width : {128, 64, 32, 16}) {
    SCOPED_TRACE(width);
    unsigned perRow = width / 2;
    unsigned boxBytes = 16 * width;
    for (unsigned k = 0; k < 16; ++k)
      for (unsigned row = 0; row < 128; ++row)
        put((row / perRow * 16 + k) * perRow + row % perRow, f16, valueAt(row, k));
    ASSERT_EQ(encodeMap(in, 2, {perRow, 16, 128 / perRow}, {perRow, 16, 128 / perRow}, width), "");
    unsigned leading = width == 16 ? 8 * width : boxBytes;
    unsigned stride = width == 16 ? boxBytes : 8 * width;
    ASSERT_EQ(run(loadBox(4096) + descriptor("%descA", 0, leading, stride, width) +
                  descriptor("%descB", 2048, leading, stride, width) +
                  warpgroupLoop(f16, false, ", 1, 1")),
              "");
    expectProduct<float>(16, 0, 16, 2);
  }
}

TEST_F(Matrices, WarpgroupWithAInRegisters) {
  threads = 128;
  for (unsigned k = 0; k < 16; ++k)
    for (unsigned row = 0; row < 80; ++row)
      put(row * 16 + k, bf16, valueAt(row, k));
  ASSERT_EQ(encodeMap(in, 2, {16, 16, 5}, {16, 16, 1}, 32), "");
  ASSERT_EQ(run(loadA + loadBox(512, 4) + descriptor("%descB", 0, 0, 256, 32) +
                warpgroupLoop(bf16, true, ", 0")),
            "");
  expectProduct<float>(16, 0, 16, 2);
}

TEST_F(Matrices, WarpgroupFaults) {
  threads = 128;
  std::string fill = "store i32 0, ptr addrspace(3) %my.shared\n";
  std::string kernel = fill + "ptx \"fence.proxy.async;\"\nbarrier\n" +
                       descriptor("%descA", 0, 128, 0, 16) + descriptor("%descB", 0, 128, 256, 16) +
                       warpgroupLoop(f16, false, ", 0, 0");
  EXPECT_EQ(run(kernel + fill), "");
  EXPECT_TRUE(reports(run(without(kernel, "proxy")), "missing proxy fence"));
  EXPECT_TRUE(reports(run(replaced(kernel, "barrier\n", "")), "read-after-write race"));
  EXPECT_TRUE(reports(run(without(kernel, "wgmma.fence")), "no wgmma.fence"));
  EXPECT_TRUE(reports(run(without(kernel, "commit_group")), "missing wait"));
  EXPECT_TRUE(reports(run(replaced(kernel, "aligned 0;", "aligned 1;")), "missing wait"));
  EXPECT_TRUE(
      reports(run(replaced(kernel, "wgmma.wait_group.sync.aligned 0;", "")), "missing wait"));
  EXPECT_TRUE(reports(run(replaced(kernel, "done:\n", "done:\n" + fill)), "the read by a wgmma"));
  EXPECT_TRUE(reports(run(replaced(kernel, "i1 %again, i64", "i1 %first, i64")), "divergent"));
  threads = 64;
  EXPECT_TRUE(reports(run(kernel), "divergent collective"));
}

} // namespace
} // namespace tile
