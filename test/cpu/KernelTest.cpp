//===- KernelTest.cpp - Executes what source files cannot easily reach ----===//
//
// The kernels are dialect text, and are called as CpuCode.h says.
//
//===----------------------------------------------------------------------===//

#include "lowering/cpu/CpuCode.h"
#include "test/scalar/BareJit.h"

#include "mlir/Parser/Parser.h"
#include "gtest/gtest.h"

#include <numeric>
#include <thread>

using namespace mlir;

namespace tile::test {
namespace {

using Words = std::vector<int64_t>;

template <typename T>
int64_t word(T *pointer) {
  return reinterpret_cast<int64_t>(pointer);
}

class Kernel {
public:
  /// `text` holds one kernel, called `k`.
  explicit Kernel(StringRef text) {
    DialectRegistry registry;
    registerCpuDialects(registry);
    MLIRContext context(registry, MLIRContext::Threading::DISABLED);
    context.loadAllAvailableDialects();
    OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(text, &context);
    llvm::LLVMContext llvmContext;
    FailureOr<CpuCode> code =
        module ? compileCpuKernels(*module, llvmContext) : FailureOr<CpuCode>();
    if (failed(code))
      llvm::report_fatal_error("cannot compile a test kernel");
    arenaBytes = code->arenaBytes.at("k");
    jit = std::make_unique<BareJit>(*code->module);
    function = jit->find<Signature>("k");
  }

  /// Runs on a dirty arena, and checks that nothing past its end was written.
  void run(const Words &parameters, int64_t begin = 0, int64_t end = 1) const {
    struct alignas(cpuArenaAlignment) Line {
      std::array<char, cpuArenaAlignment> bytes;
    };
    Line dirt;
    dirt.bytes.fill(-1);
    std::vector<Line> arena(arenaBytes / sizeof(Line) + 1, dirt);
    function(parameters.data(), begin, end, arena.data());
    EXPECT_EQ(arena.back().bytes, dirt.bytes);
  }

private:
  using Signature = void(const int64_t *, int64_t, int64_t, void *);

  uint64_t arenaBytes;
  std::unique_ptr<BareJit> jit;
  Signature *function;
};

TEST(KernelTest, AccessesStayInsideTheViewAtAnyIndex) {
  Kernel kernel(R"(
    func.func @k(%x: !tile.view<?xi64>, %out: !tile.view<?xi64>, %at: i64, %n: i64)
        attributes {tile.kernel = 0} {
      %c0 = arith.constant 0 : i64
      %c4 = arith.constant 4 : i64
      %old = tile.load %x[%at] axes [0] extents(%n) : !tile.view<?xi64>[i64], tensor<4xi64>
      tile.store %old, %out[%c0] axes [0] extents(%c4) : !tile.view<?xi64>[i64], tensor<4xi64>
      %new = tile.iota : tensor<4xi64>
      tile.store %new, %x[%at] axes [0] extents(%n) : !tile.view<?xi64>[i64], tensor<4xi64>
      return
    })");
  constexpr int64_t size = 3;
  constexpr int64_t origin = 16;
  for (int64_t stride : {1, 2, -1}) {
    for (int64_t at :
         Words{INT64_MIN, -5, -4, -3, -1, 0, 1, 2, 3, 4, int64_t{1} << 32, INT64_MAX}) {
      for (int64_t extent : {0, 2, 4}) {
        Words memory(2 * origin);
        std::iota(memory.begin(), memory.end(), 100);
        Words expectedMemory = memory;
        Words expectedLoad(4, 0);
        for (int64_t i = 0; i < extent; ++i)
          if (at >= -i && at < size - i)
            expectedLoad[i] = std::exchange(expectedMemory[origin + (at + i) * stride], i);
        Words loaded(4, -1);
        kernel.run({word(&memory[origin]), size, stride, word(loaded.data()), 4, 1, at, extent});
        EXPECT_EQ(loaded, expectedLoad) << "at " << at << ", stride " << stride;
        EXPECT_EQ(memory, expectedMemory) << "at " << at << ", stride " << stride;
      }
    }
  }
}

TEST(KernelTest, StoringANibbleKeepsItsNeighbour) {
  Kernel kernel(R"(
    func.func @k(%x: !tile.view<?xi4>) attributes {tile.kernel = 0} {
      %c0 = arith.constant 0 : i64
      %c2 = arith.constant 2 : i64
      %c3 = arith.constant 3 : i64
      %v = tile.load %x[%c0] axes [0] extents(%c2) : !tile.view<?xi4>[i64], tensor<2xi4>
      tile.store %v, %x[%c3] axes [0] extents(%c2) : !tile.view<?xi4>[i64], tensor<2xi4>
      return
    })");
  std::vector<uint8_t> bytes = {0xa9, 0x43, 0x65};
  kernel.run({word(bytes.data()), 6, 1});
  EXPECT_EQ(bytes, (std::vector<uint8_t>{0xa9, 0x93, 0x6a}));
}

TEST(KernelTest, AnyNonzeroByteIsTrue) {
  Kernel kernel(R"(
    func.func @k(%x: !tile.view<?xi1>) attributes {tile.kernel = 0} {
      %c0 = arith.constant 0 : i64
      %c4 = arith.constant 4 : i64
      %v = tile.load %x[%c0] axes [0] extents(%c4) : !tile.view<?xi1>[i64], tensor<4xi1>
      tile.store %v, %x[%c0] axes [0] extents(%c4) : !tile.view<?xi1>[i64], tensor<4xi1>
      return
    })");
  std::vector<uint8_t> bytes = {0, 1, 2, 128};
  kernel.run({word(bytes.data()), 4, 1});
  EXPECT_EQ(bytes, (std::vector<uint8_t>{0, 1, 1, 1}));
}

TEST(KernelTest, CarriedTilesMayTradePlaces) {
  Kernel kernel(R"(
    !t = tensor<2x2xi64>
    func.func @k(%out: !tile.view<?x?xi64>, %n: i64) attributes {tile.kernel = 0} {
      %c0 = arith.constant 0 : i64
      %c1 = arith.constant 1 : i64
      %c2 = arith.constant 2 : i64
      %c4 = arith.constant 4 : i64
      %a0 = arith.constant dense<[[1, 2], [3, 4]]> : !t
      %b0 = arith.constant dense<[[5, 6], [7, 8]]> : !t
      %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %a0, %b = %b0) -> (!t, !t) : i64 {
        scf.yield %b, %a : !t, !t
      }
      %s:3 = scf.while (%i = %c0, %a = %r#0, %b = %r#1) : (i64, !t, !t) -> (i64, !t, !t) {
        %more = arith.cmpi slt, %i, %n : i64
        scf.condition(%more) %i, %a, %b : i64, !t, !t
      } do {
      ^body(%i: i64, %a: !t, %b: !t):
        %next = arith.addi %i, %c1 : i64
        %turned = tile.permute %a [1, 0] : !t to !t
        scf.yield %next, %turned, %b : i64, !t, !t
      }
      %both = tile.concat %s#1, %s#2 along 0 : !t, !t to tensor<4x2xi64>
      tile.store %both, %out[%c0, %c0] axes [0, 1] extents(%c4, %c2)
          : !tile.view<?x?xi64>[i64, i64], tensor<4x2xi64>
      return
    })");
  for (int64_t trips = 0; trips < 4; ++trips) {
    Words out(8);
    kernel.run({word(out.data()), 4, 2, 2, 1, trips});
    EXPECT_EQ(out, trips % 2 ? (Words{5, 7, 6, 8, 1, 2, 3, 4}) : (Words{1, 2, 3, 4, 5, 6, 7, 8}));
  }
}

TEST(KernelTest, AtomicsLoseNoUpdate) {
  Kernel kernel(R"(
    func.func @k(%trip: i64, %x: !tile.view<?xf32>) attributes {tile.kernel = 1} {
      %c0 = arith.constant 0 : i64
      %one = arith.constant dense<1.0> : tensor<f32>
      %old = tile.atomic add %one, %x[%c0] axes [-1] extents() : !tile.view<?xf32>[i64], tensor<f32>
      return
    })");
  constexpr int64_t share = 1 << 20;
  float count = 0;
  Words parameters = {2 * share, word(&count), 1, 1};
  std::thread other([&] { kernel.run(parameters, share, 2 * share); });
  kernel.run(parameters, 0, share);
  other.join();
  EXPECT_EQ(count, 2 * share);
}

TEST(KernelTest, DotCoversPartialBlocks) {
  Kernel kernel(R"(
    !v = !tile.view<?x?xf32>
    func.func @k(%a: !tile.view<?x?xi8>, %b: !v, %c: !v) attributes {tile.kernel = 0} {
      %c0 = arith.constant 0 : i64
      %m = arith.constant 7 : i64
      %k = arith.constant 3 : i64
      %n = arith.constant 19 : i64
      %x = tile.load %a[%c0, %c0] axes [0, 1] extents(%m, %k)
          : !tile.view<?x?xi8>[i64, i64], tensor<7x3xi8>
      %h = tile.convert %x : tensor<7x3xi8> to tensor<7x3xbf16>
      %y = tile.load %b[%c0, %c0] axes [0, 1] extents(%k, %n) : !v[i64, i64], tensor<3x19xf32>
      %ones = arith.constant dense<1.0> : tensor<7x19xf32>
      %z = tile.dot %h, %y, %ones : tensor<7x3xbf16>, tensor<3x19xf32> to tensor<7x19xf32>
      tile.store %z, %c[%c0, %c0] axes [0, 1] extents(%m, %n) : !v[i64, i64], tensor<7x19xf32>
      return
    })");
  constexpr int64_t rows = 7, depth = 3, columns = 19;
  std::vector<int8_t> a(rows * depth);
  std::vector<float> b(depth * columns), c(rows * columns), expected(c.size(), 1);
  std::iota(a.begin(), a.end(), -9);
  std::iota(b.begin(), b.end(), -20);
  for (int64_t m = 0; m < rows; ++m)
    for (int64_t n = 0; n < columns; ++n)
      for (int64_t k = 0; k < depth; ++k)
        expected[m * columns + n] += static_cast<float>(a[m * depth + k]) * b[k * columns + n];
  kernel.run({word(a.data()), rows, depth, depth, 1, word(b.data()), depth, columns, columns, 1,
              word(c.data()), rows, columns, columns, 1});
  EXPECT_EQ(c, expected);
}

TEST(KernelTest, HugeAndTinyScalesCancel) {
  Kernel kernel(R"(
    func.func @k(%c: !tile.view<?x?xf32>) attributes {tile.kernel = 0} {
      %c0 = arith.constant 0 : i64
      %c1 = arith.constant 1 : i64
      %a = arith.constant dense<6.0> : tensor<1x32xf4E2M1FN>
      %b = arith.constant dense<0.5> : tensor<32x1xf4E2M1FN>
      %huge = arith.constant dense<[[0xFE, 0xFD]]> : tensor<1x2xf8E8M0FNU>
      %tiny = arith.constant dense<0x00> : tensor<2x1xf8E8M0FNU>
      %zero = arith.constant dense<0.0> : tensor<1x1xf32>
      %z = tile.dot_scaled %a scale %huge : tensor<1x2xf8E8M0FNU>,
                           %b scale %tiny : tensor<2x1xf8E8M0FNU>, %zero
          : tensor<1x32xf4E2M1FN>, tensor<32x1xf4E2M1FN> to tensor<1x1xf32>
      tile.store %z, %c[%c0, %c0] axes [0, 1] extents(%c1, %c1)
          : !tile.view<?x?xf32>[i64, i64], tensor<1x1xf32>
      return
    })");
  float sum = 0;
  kernel.run({word(&sum), 1, 1, 1, 1});
  EXPECT_EQ(sum, 16 * 3 + 16 * 1.5);
}

} // namespace
} // namespace tile::test
