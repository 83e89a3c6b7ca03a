//===- TensorMatrices.cpp - tcgen05.mma, cp and commit --------------------===//
//
// The work is done when it is issued. Its accesses carry the number of the
// thread's next commit, which only a wait on that commit's mbarrier teaches.
//
//===----------------------------------------------------------------------===//

#include "compiler/simulator/Memory.h"
#include "compiler/simulator/nvidia/SharedMatrix.h"
#include "compiler/simulator/nvidia/State.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tile::sim::nvidia {
namespace {

constexpr size_t maxM = 128;
constexpr size_t scalesPerCell = 4;

enum class Kind : uint8_t { F16, Tf32, F8F6F4, MxF8F6F4, MxF4, MxF4NvF4 };

/// An instruction descriptor, decoded and checked.
struct Shape {
  Shape(const Thread &thread, Kind kind, uint32_t scalesPerRow, uint32_t bits);

  uint32_t m, n;
  Format formatA, formatB;
  bool negates;
  bool isMnMajorA, isMnMajorB;
  bool hasExponentScales;
  uint32_t firstScaleA, firstScaleB;
};

/// `[scale along K][row]`.
using Scales = std::array<std::array<double, maxN>, scalesPerCell>;

/// Its operands are D, A, B, the instruction descriptor, the scales of A and B if it has any, and
/// whether to accumulate.
struct Multiply {
  Kind kind;
  uint32_t scalesPerRow; ///< 0 without block scaling.

  size_t operandCount() const { return scalesPerRow ? 7 : 5; }
  void readScales(const Thread &thread, size_t operand, uint32_t rows, uint32_t first,
                  bool areExponents, Scales &scales) const;
  void run(Thread &thread) const;
};

} // namespace

static std::optional<Format> formatNumbered(Kind kind, uint32_t number) {
  if (kind == Kind::F16 && number <= 1)
    return number ? Format::BF16 : Format::F16;
  if (kind == Kind::Tf32 && number == 2)
    return Format::TF32;
  if ((kind == Kind::F8F6F4 || kind == Kind::MxF8F6F4) && number <= 1)
    return number ? Format::E5M2 : Format::E4M3;
  if (kind >= Kind::MxF4 && number == 1)
    return Format::E2M1;
  return std::nullopt;
}

Shape::Shape(const Thread &thread, Kind kind, uint32_t scalesPerRow, uint32_t bits) {
  auto field = [&](unsigned first, unsigned count) { return bits >> first & ((1U << count) - 1); };
  auto require = [&](bool holds, const char *rule) {
    if (!holds)
      thread.fail(formatv("bad instruction descriptor {0:x}: {1}", bits, rule));
  };
  bool isScaled = scalesPerRow != 0;
  require((bits & (isScaled ? 0x8000'004F : 0xE080'004F)) == 0,
          "it sets reserved bits, or asks for sparsity or saturation");
  require(isScaled || field(4, 2) == 1, "only sums in f32 have a model");
  m = field(24, 5) << 4;
  n = field(17, 6) << 3;
  require(m == 128 || (m == 64 && !isScaled), "M must be 128, or 64 without scales");
  require(n >= 8 && n <= maxN, "N must be from 8 to 256");

  std::optional<Format> a = formatNumbered(kind, field(7, 3));
  std::optional<Format> b = formatNumbered(kind, field(10, 3));
  require(a && b, "this kind has no such type, or it is padded and has no model");
  formatA = a.value_or(Format::F32);
  formatB = b.value_or(Format::F32);
  require(kind != Kind::F16 || a == b, "f16 and bf16 do not mix");
  negates = field(13, 1) != field(14, 1);
  isMnMajorA = field(15, 1);
  isMnMajorB = field(16, 1);
  unsigned width = widthOf(formatA);
  require(!(isMnMajorA || isMnMajorB) || width == 8 || width == 16,
          "4-bit operands must be K-major, and MN-major tf32 has no model");
  require(!isMnMajorB || width != 8 || n % 16 == 0, "an MN-major 8-bit B needs N in steps of 16");

  hasExponentScales = field(23, 1);
  firstScaleA = field(29, 2);
  firstScaleB = field(4, 2);
  if (isScaled) {
    require(hasExponentScales || scalesPerRow == 4, "ue4m3 scales need blocks of 16");
    require(firstScaleA % scalesPerRow == 0 && firstScaleB % scalesPerRow == 0,
            "a scale id must be a multiple of the scales in a row");
  }
}

void Multiply::readScales(const Thread &thread, size_t operand, uint32_t rows, uint32_t first,
                          bool areExponents, Scales &scales) const {
  TensorMemory &memory = TensorMemory::of(thread);
  TensorSpan span = TensorSpan::at(thread.getWord(operand), TensorMemory::lanes,
                                   llvm::divideCeil(rows, warpSize));
  memory.read(span);
  for (uint32_t row = 0; row < rows; ++row) {
    uint32_t column = span.column + row / warpSize, cell = memory.lane(row % warpSize)[column];
    for (uint32_t lane = row % warpSize; lane < TensorMemory::lanes; lane += warpSize)
      if (memory.lane(lane)[column] != cell)
        thread.fail("unspecified result: the four quarters of tensor memory differ in a scale");
    std::array<float, scalesPerCell> asE4M3;
    decode(Format::E4M3, cell, asE4M3.data());
    for (uint32_t index = 0; index < scalesPerRow; ++index) {
      int byte = int(cell >> 8 * (first + index) & 0xFF);
      if (!areExponents && byte >= 0x80)
        thread.fail("unspecified result: a ue4m3 scale has its top bit set");
      double power = byte == 0xFF ? NAN : std::ldexp(1.0, byte - 127);
      scales[index][row] = areExponents ? power : asE4M3[first + index];
    }
  }
}

void Multiply::run(Thread &thread) const {
  Shape shape(thread, kind, scalesPerRow, thread.getWord(3));
  size_t n = shape.n, k = kOf(shape.formatA);
  uint32_t address = thread.getWord(0);
  bool accumulates = thread.getWord(operandCount() - 1) & 1;
  TensorMemory &memory = TensorMemory::of(thread);
  uint64_t pipeline = uint64_t(address) << 32 | shape.m << 20 | shape.n << 8 | unsigned(kind);
  Stamp stamp = memory.start(thread, TensorOperation::Multiply, pipeline);

  std::vector<float> a(shape.m * k), b(k * n);
  SharedMatrix::forTcgen05(thread, thread.get(1), shape.isMnMajorA)
      .readRows(thread, stamp, shape.formatA, 0, shape.m, false, a.data());
  SharedMatrix::forTcgen05(thread, thread.get(2), shape.isMnMajorB)
      .readRows(thread, stamp, shape.formatB, 0, n, true, b.data());
  if (shape.negates)
    std::transform(a.begin(), a.end(), a.begin(), std::negate<>());
  Scales scalesA, scalesB;
  if (scalesPerRow) {
    readScales(thread, 4, shape.m, shape.firstScaleA, shape.hasExponentScales, scalesA);
    readScales(thread, 5, n, shape.firstScaleB, shape.hasExponentScales, scalesB);
  }

  // With M = 64, every 16 rows start a quarter of the lanes.
  for (size_t first = 0; first < shape.m; first += rowsPerWarp) {
    TensorSpan span = TensorSpan::at(address, rowsPerWarp, n);
    span.lane += first * (maxM / shape.m);
    if (accumulates)
      memory.read(span);
    memory.write(span);
    std::array<float, rowsPerWarp * maxN> d;
    for (size_t row = 0; row < rowsPerWarp; ++row) {
      if (accumulates)
        std::memcpy(&d[row * n], memory.lane(span.lane + row) + span.column, n * sizeof(float));
      else
        std::fill_n(&d[row * n], n, 0.0F);
    }
    if (!scalesPerRow)
      multiplyAdd(d.data(), &a[first * k], b.data(), rowsPerWarp, n, k);
    for (size_t index = 0; index < scalesPerRow; ++index) {
      size_t block = k / scalesPerRow;
      std::array<float, rowsPerWarp * maxK> part;
      for (size_t row = 0; row < rowsPerWarp; ++row)
        std::copy_n(&a[(first + row) * k + index * block], block, &part[row * block]);
      std::array<float, rowsPerWarp * maxN> sums;
      std::fill_n(sums.begin(), rowsPerWarp * n, 0.0F);
      multiplyAdd(sums.data(), part.data(), &b[index * block * n], rowsPerWarp, n, block);
      for (size_t row = 0; row < rowsPerWarp; ++row)
        for (size_t column = 0; column < n; ++column)
          d[row * n + column] +=
              float(sums[row * n + column] * scalesA[index][first + row] * scalesB[index][column]);
    }
    for (size_t row = 0; row < rowsPerWarp; ++row)
      std::memcpy(memory.lane(span.lane + row) + span.column, &d[row * n], n * sizeof(float));
  }
}

static size_t bindMultiply(Match match, Site &site) {
  Multiply multiply = llvm::StringSwitch<Multiply>(match[1])
                          .Case("f16", {Kind::F16, 0})
                          .Case("tf32", {Kind::Tf32, 0})
                          .Case("f8f6f4", {Kind::F8F6F4, 0})
                          .StartsWith("mxf8f6f4.", {Kind::MxF8F6F4, 1})
                          .StartsWith("mxf4.", {Kind::MxF4, 2})
                          .EndsWith("block32", {Kind::MxF4NvF4, 2})
                          .Default({Kind::MxF4NvF4, 4});
  site.model = [multiply](Thread &thread) { multiply.run(thread); };
  return multiply.operandCount();
}

/// 32 rows of 16 bytes go to the lanes of every quarter.
static void copyToAllQuarters(Thread &thread) {
  TensorMemory &memory = TensorMemory::of(thread);
  Stamp stamp = memory.start(thread, TensorOperation::Copy);
  TensorSpan span = TensorSpan::at(thread.getWord(0), TensorMemory::lanes, 4);
  memory.write(span);
  SharedMatrix source = SharedMatrix::forTcgen05(thread, thread.get(1), false);
  for (uint32_t row = 0; row < warpSize; ++row) {
    const char *bytes =
        thread.block.memory.read(thread, {Space::Shared, source.kMajorAddress(row, 0), 16}, stamp);
    for (uint32_t lane = row; lane < TensorMemory::lanes; lane += warpSize)
      std::memcpy(memory.lane(lane) + span.column, bytes, 16);
  }
}

static size_t bindCopy(Match, Site &site) {
  site.model = copyToAllQuarters;
  return 2;
}

static size_t bindCommit(Match match, Site &site) {
  bool isMulticast = !match[1].empty();
  site.model = [=](Thread &thread) {
    TensorQueue &queue = TensorMemory::of(thread).queue(thread, TensorOperation::Multiply);
    Stamp finished{queue.finished, ++queue.closed};
    if (!isMulticast)
      return arriveAfter(thread, placeInCluster(thread, thread.getWord(0)), finished);
    for (SharedPlace place : placesInCluster(thread, thread.getWord(0), thread.getWord(1)))
      arriveAfter(thread, place, finished);
  };
  return isMulticast ? 2 : 1;
}

llvm::ArrayRef<ModelEntry> tensorMatrixModels() {
  static constexpr ModelEntry entries[] = {
      {"tcgen05.mma.cta_group::1.kind::(f16|tf32|f8f6f4)", bindMultiply},
      {"tcgen05.mma.cta_group::1.kind::((mxf8f6f4|mxf4|mxf4nvf4).block_scale.block32)",
       bindMultiply},
      {"tcgen05.mma.cta_group::1.kind::(mxf4nvf4.block_scale.block16)", bindMultiply},
      {"tcgen05.cp.cta_group::1.32x128b.warpx4", bindCopy},
      {"tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster(.multicast::cluster)?."
       "b64",
       bindCommit},
  };
  return entries;
}

} // namespace tile::sim::nvidia
