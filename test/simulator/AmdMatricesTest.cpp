//===- AmdMatricesTest.cpp - MFMA and transposed reads against plain products ===//
//
// The CDNA3 layouts come from the output of AMD's Matrix Instruction Calculator, which lies outside
// the repository. TILE_MFMA_LAYOUTS names another copy of it.
//
//===----------------------------------------------------------------------===//

#include "test/simulator/Fixture.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"

#include <cmath>
#include <map>
#include <random>

using llvm::APFloat;
using llvm::formatv;
using llvm::StringRef;

namespace tile {
namespace {

/// By lane, the row and column of each element.
using Layout = std::array<std::vector<std::pair<int, int>>, 64>;

/// By `shape,matrix`. Empty if the file is absent.
std::map<std::string, Layout> readLayouts() {
  const char *path = std::getenv("TILE_MFMA_LAYOUTS");
  auto file = llvm::MemoryBuffer::getFile(path ? path : MFMA_LAYOUTS);
  std::map<std::string, Layout> layouts;
  for (StringRef line : llvm::split(file ? (*file)->getBuffer() : "", '\n')) {
    auto [start, elements] = line.trim().rsplit(',');
    auto [name, laneText] = start.rsplit(',');
    unsigned lane = 0;
    if (line.starts_with("#") || !llvm::to_integer(laneText, lane))
      continue;
    for (StringRef element : llvm::split(elements, ' '))
      layouts[name.str()].at(lane).emplace_back(std::stoi(element.split(':').first.str()),
                                                std::stoi(element.split(':').second.str()));
  }
  return layouts;
}

struct Input {
  const char *type;
  const llvm::fltSemantics *semantics; ///< Null for `i8`.
  Layout layout;

  llvm::APInt encode(int value) const {
    if (!semantics)
      return {8, uint64_t(value), /*isSigned=*/true};
    APFloat number(static_cast<float>(value));
    bool losesInfo = false;
    number.convert(*semantics, APFloat::rmNearestTiesToEven, &losesInfo);
    return number.bitcastToAPInt();
  }
};

/// Each lane's elements are `runs` stretches of K.
Layout alongK(int side, int depth, bool isB, int runs = 1) {
  Layout layout;
  int length = side * depth / 64 / runs;
  for (int lane = 0; lane < 64; ++lane) {
    for (int element = 0; element < length * runs; ++element) {
      int k = lane / side * length + element % length + element / length * depth / runs;
      layout[lane].emplace_back(isB ? k : lane % side, isB ? lane % side : k);
    }
  }
  return layout;
}

Layout sumsOf(int side) {
  Layout layout;
  for (int lane = 0; lane < 64; ++lane)
    for (int row = 0; row < side; ++row)
      if (row / 4 % (64 / side) == lane / side)
        layout[lane].emplace_back(row, lane % side);
  return layout;
}

class AmdMatrices : public Simulation {
protected:
  using Matrix = std::map<std::pair<int, int>, int>;
  static constexpr size_t wordsPerLane = 64;

  /// Puts random elements at `word` of each lane's part of `in`.
  Matrix fill(const Input &input, size_t word) {
    Matrix matrix;
    for (auto [lane, places] : llvm::enumerate(input.layout)) {
      llvm::APInt bits(512, 0);
      for (auto [index, place] : llvm::enumerate(places)) {
        llvm::APInt code = input.encode(matrix[place] = int(random() % 9) - 4);
        bits.insertBits(code, index * code.getBitWidth());
      }
      std::memcpy(&in.bytes.at(4 * (lane * wordsPerLane + word)), bits.getRawData(), 64);
    }
    return matrix;
  }

  /// `%x` and `%y` hold a random scale in each byte, of which `scaled` takes bytes 1 and 2.
  void expectProduct(const std::string &name, const Input &a, const Input &b, const Layout &d,
                     const std::string &modifiers = "i32 0, i32 0, i32 0", bool scaled = false) {
    SCOPED_TRACE(chip + " " + name + " " + modifiers);
    Matrix left = fill(a, 0);
    Matrix right = fill(b, 16);
    fill({"", &APFloat::IEEEsingle(), d}, 32);
    auto scaleByte = [](size_t lane, size_t byte) { return 4 * (lane * wordsPerLane + 48) + byte; };
    for (size_t index = 0; index < 512; ++index)
      in.set<uint8_t>(scaleByte(index / 8, index % 8), 125 + random() % 5);
    std::string sums = formatv("<{0} x {1}>", d[0].size(), a.semantics ? "float" : "i32");
    auto load = [](const char *value, const std::string &type, int word) {
      return formatv("%at.{0} = getelementptr [64 x i32], ptr addrspace(1) %in, i32 %tid, i32 {2}\n"
                     "%{0} = load {1}, ptr addrspace(1) %at.{0}, align 4\n",
                     value, type, word)
          .str();
    };
    ASSERT_EQ(run(load("a", a.type, 0) + load("b", b.type, 16) + load("c", sums, 32) +
                  load("x", "i32", 48) + load("y", "i32", 49) +
                  formatv("%d = call {0} @llvm.amdgcn.mfma.{1}({2} %a, {3} %b, {0} %c, {4})\n"
                          "%to = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %tid\n"
                          "store {0} %d, ptr addrspace(1) %to",
                          sums, name, a.type, b.type, modifiers)
                      .str()),
              "");
    int side = d[0].size() == 4 ? 16 : 32;
    auto scale = [&](int line, int k, int byte) {
      return std::ldexp(1.0F, in.get<uint8_t>(scaleByte(k / 32 * side + line, byte)) - 127);
    };
    for (auto [lane, places] : llvm::enumerate(d)) {
      for (auto [index, place] : llvm::enumerate(places)) {
        auto [row, column] = place;
        float sum = 0;
        for (int k = 0; k < int(left.size()) / side; ++k)
          sum += float(left.at({row, k}) * right.at({k, column})) *
                 (scaled ? scale(row, k, 1) * scale(column, k, 6) : 1);
        size_t c = lane * wordsPerLane + 32 + index;
        ASSERT_EQ(out.get<uint32_t>(lane * 16 + index),
                  a.semantics ? llvm::bit_cast<uint32_t>(in.get<float>(c) + sum)
                              : in.get<uint32_t>(c) + int(sum));
      }
    }
  }

  std::minstd_rand random;
};

TEST_F(AmdMatrices, LayoutsAreTheCalculators) {
  std::map<std::string, Layout> layouts = readLayouts();
  if (layouts.empty())
    GTEST_SKIP() << "there is no " MFMA_LAYOUTS;
  auto check = [&](const char *result, int side, int depth, const char *suffix, const char *type,
                   const llvm::fltSemantics *a, const llvm::fltSemantics *b = nullptr) {
    std::string tile = formatv("{0}x{0}", side);
    std::string shape = formatv("{0}x{1}", tile, depth * 16 / side);
    expectProduct(result + shape + suffix, {type, a, layouts.at(shape + ",A")},
                  {type, b ? b : a, layouts.at(shape + ",B")}, layouts.at(tile + ",D"));
  };
  for (int side : {16, 32}) {
    chip = "gfx942";
    check("f32.", side, 4, "f32", "float", &APFloat::IEEEsingle());
    check("f32.", side, 8, ".xf32", "<2 x float>", &APFloat::IEEEsingle());
    check("f32.", side, 16, "f16", "<4 x half>", &APFloat::IEEEhalf());
    check("f32.", side, 16, "bf16.1k", "<4 x i16>", &APFloat::BFloat());
    check("i32.", side, 32, ".i8", "i64", nullptr);
    check("f32.", side, 32, ".fp8.bf8", "i64", &APFloat::Float8E4M3FNUZ(),
          &APFloat::Float8E5M2FNUZ());
    chip = "gfx950";
    check("f32.", side, 32, ".bf8.fp8", "i64", &APFloat::Float8E5M2(), &APFloat::Float8E4M3FN());
  }
}

TEST_F(AmdMatrices, DoubleDepth) {
  chip = "gfx950";
  auto check = [&](const char *name, int side, int depth, const char *type,
                   const llvm::fltSemantics *semantics) {
    expectProduct(name, {type, semantics, alongK(side, depth, false)},
                  {type, semantics, alongK(side, depth, true)}, sumsOf(side));
  };
  check("f32.16x16x32.f16", 16, 32, "<8 x half>", &APFloat::IEEEhalf());
  check("f32.32x32x16.bf16", 32, 16, "<8 x bfloat>", &APFloat::BFloat());
  check("i32.16x16x64.i8", 16, 64, "<4 x i32>", nullptr);
  check("i32.32x32x32.i8", 32, 32, "<4 x i32>", nullptr);
}

TEST_F(AmdMatrices, ScaledInMixedFormats) {
  chip = "gfx950";
  std::array formats = {&APFloat::Float8E4M3FN(), &APFloat::Float8E5M2(), &APFloat::Float6E2M3FN(),
                        &APFloat::Float6E3M2FN(), &APFloat::Float4E2M1FN()};
  for (auto [side, a, b] : {std::tuple{16, 0, 4}, {32, 4, 1}, {16, 2, 3}, {32, 3, 0}}) {
    int depth = 2048 / side;
    Input left{"<8 x i32>", formats[a], alongK(side, depth, false, a < 2 ? 2 : 1)};
    Input right{"<8 x i32>", formats[b], alongK(side, depth, true, b < 2 ? 2 : 1)};
    std::string name = formatv("scale.f32.{0}x{0}x{1}.f8f6f4", side, depth);
    expectProduct(name, left, right, sumsOf(side),
                  formatv("i32 {0}, i32 {1}, i32 1, i32 %x, i32 2, i32 %y", a, b), true);
    expectProduct(name, left, right, sumsOf(side),
                  formatv("i32 {0}, i32 {1}, i32 0, i32 0, i32 0, i32 0", a, b));
  }
}

TEST_F(AmdMatrices, TransposedReadsGiveColumns) {
  chip = "gfx950";
  std::ranges::generate(in.bytes, random);
  for (auto [width, type] : {std::pair{16, "<4 x i16>"}, {8, "<2 x i32>"}, {4, "<2 x i32>"}}) {
    ASSERT_EQ(run(formatv(R"(%from = getelementptr i64, ptr addrspace(1) %in, i32 %tid
      %place = getelementptr i64, ptr addrspace(3) @shared, i32 %tid
      %to = getelementptr i64, ptr addrspace(1) %out, i32 %tid
      %row = load i64, ptr addrspace(1) %from
      store i64 %row, ptr addrspace(3) %place
      %column = call {1} @llvm.amdgcn.ds.read.tr{0}.b64(ptr addrspace(3) %place)
      store {1} %column, ptr addrspace(1) %to)",
                          width, type)),
              "");
    auto element = [&](const Buffer &buffer, int index) {
      return buffer.get<uint64_t>(index * width / 64) >> index * width % 64 & ((1 << width) - 1);
    };
    int rows = 64 / width;
    for (int lane = 0; lane < 64; ++lane)
      for (int row = 0; row < rows; ++row)
        ASSERT_EQ(element(out, lane * rows + row),
                  element(in, (lane / 16 * rows + row) * 16 + lane % 16));
  }
}

} // namespace
} // namespace tile
