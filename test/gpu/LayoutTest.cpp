//===- LayoutTest.cpp - Properties of the layout algebra ------------------===//

#include "dialects/lower/SharedLayout.h"
#include "lowering/gpu/layouts/MinCut.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

using namespace tile;

namespace {

const std::vector<Coordinates> shapes = {{1},         {37},       {576},    {64, 64},
                                         {16, 576},   {3, 100},   {100, 3}, {2, 48, 8},
                                         {4, 64, 16}, {6, 32, 2}, {1, 4096}};

std::vector<Layout> layoutsFor(Shape shape) {
  std::vector<Layout> layouts;
  for (int inner = 0; inner < std::ssize(shape); ++inner)
    for (int64_t vector : {1, 2, 8})
      for (int innerLaneBits : {2, 5})
        for (bool warpsInner : {false, true})
          layouts.push_back(blockedLayout(shape, {inner, vector, innerLaneBits, warpsInner}, 5, 2));
  return layouts;
}

/// The row-major positions that `thread` holds, without padding.
std::set<int64_t> heldBy(const Layout &layout, Shape shape, int64_t thread) {
  std::set<int64_t> held;
  Registers registers(layout, shape);
  for (int64_t index = 0; index < registers.size(); ++index) {
    Coordinates place = offsetBy(registers.coordinates(index), layout.bits, thread);
    if (llvm::all_of_zip(place, shape, std::less<>()))
      held.insert(mlir::linearize(place, mlir::computeStrides(shape)));
  }
  return held;
}

TEST(LayoutTest, EachElementHasExactlyOneFirstCopy) {
  for (const Coordinates &shape : shapes)
    for (const Layout &layout : layoutsFor(shape)) {
      std::vector<int> owners(mlir::computeProduct(shape));
      for (int64_t thread = 0; thread < 128; ++thread)
        if ((thread & layout.copyMask()) == 0)
          for (int64_t element : heldBy(layout, shape, thread))
            ++owners[element];
      EXPECT_EQ(llvm::count(owners, 1), std::ssize(owners));
    }
}

TEST(LayoutTest, RegistersAreNumberedOneToOne) {
  for (const Coordinates &shape : shapes)
    for (const Layout &layout : layoutsFor(shape)) {
      Registers registers(layout, shape);
      ASSERT_EQ(registers.size(), countRegisters(layout, shape));
      for (int64_t index = 0; index < registers.size(); ++index)
        ASSERT_EQ(registers.index(registers.coordinates(index)), index);
    }
}

TEST(LayoutTest, AnAxisRepeatsWithoutPaddingToAPowerOfTwo) {
  Layout layout({{0, 1}, {0, 2}, {0, 3}, {0, 4}, {0, 5}});
  EXPECT_EQ(countRegisters(layout, {576}), 18);
  EXPECT_FALSE(layout.overhangs(0, 576));
  EXPECT_TRUE(layout.overhangs(0, 100));
}

TEST(LayoutTest, AReshapedLayoutMovesNoElement) {
  const std::vector<std::pair<Coordinates, Coordinates>> reshapes = {
      {{16, 576}, {16, 36, 16}}, {{4, 64, 16}, {4, 1024}}, {{37}, {37, 1}},
      {{3, 100}, {100, 3}},      {{6, 32, 2}, {12, 32}},   {{64, 64}, {4096}}};
  int kept = 0;
  for (const auto &[from, to] : reshapes)
    for (const Layout &layout : layoutsFor(from))
      if (std::optional<Layout> reshaped = layout.reshaped(from, to)) {
        ++kept;
        for (int64_t thread = 0; thread < 128; thread += 7)
          ASSERT_EQ(heldBy(layout, from, thread), heldBy(*reshaped, to, thread));
      }
  EXPECT_GT(kept, 50);
}

/// Checks a property on small shapes, with four thread bits in any places.
void forRandomLayouts(llvm::function_ref<void(const Layout &, Shape, std::minstd_rand &)> check) {
  std::minstd_rand random(testing::UnitTest::GetInstance()->total_test_count());
  for (int round = 0; round < 500 && !testing::Test::HasFailure(); ++round) {
    Coordinates shape(1 + random() % 3);
    for (int64_t &size : shape)
      size = static_cast<int64_t>(random() % 2 ? 1U << random() % 5 : 1 + random() % 24);
    Layout layout;
    while (layout.bits.size() < 4) {
      Bit bit{static_cast<int>(random() % shape.size()), static_cast<int>(random() % 4)};
      layout.bits.push_back(layout.isRegister(bit) ? bit : Bit());
    }
    check(layout, shape, random);
  }
}

TEST(RandomLayoutTest, EachElementHasOneFirstCopyAndPaddingIsForeseen) {
  forRandomLayouts([](const Layout &layout, Shape shape, std::minstd_rand &) {
    std::vector<int> owners(mlir::computeProduct(shape));
    for (int64_t thread = 0; thread < 16; ++thread)
      for (int64_t element : heldBy(layout, shape, thread))
        owners[element] += (thread & layout.copyMask()) == 0 ? 1 : 0;
    EXPECT_EQ(llvm::count(owners, 1), std::ssize(owners));

    Registers registers(layout, shape);
    ASSERT_EQ(registers.size(), countRegisters(layout, shape));
    Coordinates last = offsetBy(registers.coordinates(registers.size() - 1), layout.bits, 15);
    for (int axis = 0; axis < std::ssize(shape); ++axis)
      EXPECT_EQ(layout.overhangs(axis, shape[axis]), last[axis] >= shape[axis]);
  });
}

TEST(RandomLayoutTest, PermutingReshapingAndReducingMoveNoElement) {
  int reshapes = 0;
  forRandomLayouts([&](const Layout &layout, Shape shape, std::minstd_rand &random) {
    auto order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(shape)));
    std::ranges::shuffle(order, random);
    Coordinates permuted(mlir::applyPermutation(shape, order)), reduced(shape);
    reduced[order.front()] = 1;
    int64_t count = mlir::computeProduct(shape), rows = 1 + static_cast<int64_t>(random() % count);
    while (count % rows != 0)
      --rows;
    Coordinates flat = {rows, count / rows};
    std::optional<Layout> reshaped = layout.reshaped(shape, flat);
    reshapes += reshaped ? 1 : 0;

    for (int64_t thread = 0; thread < 16; ++thread) {
      std::set<int64_t> held = heldBy(layout, shape, thread), moved, lines;
      for (int64_t element : held) {
        auto place = mlir::delinearize(element, mlir::computeStrides(shape));
        moved.insert(
            mlir::linearize(mlir::applyPermutation(place, order), mlir::computeStrides(permuted)));
        place[order.front()] = 0;
        lines.insert(mlir::linearize(place, mlir::computeStrides(reduced)));
      }
      EXPECT_EQ(heldBy(layout.permuted(order), permuted, thread), moved);
      EXPECT_TRUE(!reshaped || heldBy(*reshaped, flat, thread) == held);
      EXPECT_TRUE(held.empty() || heldBy(layout.without(static_cast<int>(order.front())), reduced,
                                         thread) == lines);
    }
  });
  EXPECT_GT(reshapes, 50);
}

TEST(SharedLayoutTest, ElementsHaveDistinctPlacesInsideTheSlot) {
  mlir::MLIRContext context;
  for (const Coordinates &shape : shapes)
    for (int inner = 0; inner < std::ssize(shape); ++inner) {
      auto tile = mlir::RankedTensorType::get(shape, mlir::Float16Type::get(&context));
      SharedLayout shared(tile, inner, SharedLayout::widestSwizzle(tile, inner));
      std::set<int64_t> places;
      for (int64_t element = 0; element < tile.getNumElements(); ++element)
        places.insert(shared.swizzled(
            shared.linear(mlir::delinearize(element, mlir::computeStrides(shape)))));
      EXPECT_EQ(std::ssize(places), tile.getNumElements());
      EXPECT_LT(*places.rbegin(), shared.slotBytes);
    }
}

TEST(MinCutTest, MatchesExhaustiveSearch) {
  constexpr size_t count = 8;
  std::minstd_rand random(testing::UnitTest::GetInstance()->total_test_count());
  for (int round = 0; round < 100; ++round) {
    MinCut cut(count);
    std::vector<int64_t> costs(1U << count);
    for (size_t first = 0; first < count; ++first) {
      int64_t extra = static_cast<int64_t>(random() % 21) - 10;
      auto differ = static_cast<int64_t>(random() % 12);
      size_t second = random() % count;
      cut.addCost(first, extra);
      cut.addCost(first, second, {{{0, differ}, {differ + 1, 1}}});
      for (size_t yes = 0; yes < costs.size(); ++yes) {
        auto a = static_cast<int64_t>(yes >> first & 1),
             b = static_cast<int64_t>(yes >> second & 1);
        costs[yes] += a * extra + (a ^ b) * differ + a;
      }
    }
    size_t chosen = 0;
    llvm::BitVector solution = cut.solve();
    for (unsigned decision : solution.set_bits())
      chosen |= size_t{1} << decision;
    EXPECT_EQ(costs[chosen], *llvm::min_element(costs));
  }
}

} // namespace
