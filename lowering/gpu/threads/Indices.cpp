//===- Indices.cpp - What a fast version may assume of its numbers --------===//

#include "lowering/gpu/threads/Indices.h"

#include "dialects/tile/Attributes.h"
#include "lowering/gpu/NarrowIntegers.h"
#include "lowering/gpu/WideAccess.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace tile;

/// No device holds more blocks at once.
static constexpr int64_t mostResidentBlocks = 1 << 16;

static bool hasHugeConstantSize(Value argument) {
  auto view = dyn_cast<ViewType>(argument.getType());
  return view && llvm::any_of(view.getShape(), [](int64_t size) { return size > largestIndex; });
}

/// Whether `value`, or a sum with it, is where tiles of `length` start.
static bool startsTiles(Value value, int64_t length) {
  auto starts = [&](Operation *user) {
    if (auto extent = dyn_cast<ExtentOp>(user))
      return std::cmp_equal(extent.getSize(), length);
    auto access = dyn_cast<AccessOp>(user);
    return access && llvm::is_contained(access.getIndices(), value) &&
           llvm::is_contained(accessedTile(access).getShape(), length);
  };
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    return starts(user) ||
           (isa<arith::AddIOp>(user) && llvm::any_of(user->getUsers(), [&](auto *op) {
              return isa<ExtentOp>(op) && starts(op);
            }));
  });
}

/// The length of the tiles that a grid position counts; 1 if it is a plain number.
static int64_t tileLengthOf(Value position) {
  int64_t longest = 1;
  for (Operation *user : position.getUsers())
    if (auto product = dyn_cast<arith::MulIOp>(user))
      if (std::optional<int64_t> length = getConstantIntValue(product.getRhs());
          length && startsTiles(product, *length))
        longest = std::max(longest, *length);
  return longest;
}

/// Only the outermost stride of a huge tensor is huge. Where no tile runs along it, it is
/// multiplied once for each access, and its upper half costs one instruction.
static bool mayBeHuge(Value view, int axis) {
  return llvm::all_of(view.getUsers(), [&](Operation *user) {
    auto access = dyn_cast<AccessOp>(user);
    return !access || (axis == 0 && access.getAxes().size() > 1 && access.getAxes()[0] < 0 &&
                       !isTile(access.getIndices()[0]));
  });
}

/// The host does not check the stride of an axis of one element, which only `tile.stride` can show.
static bool isObserved(Value view, int axis) {
  return llvm::any_of(view.getUsers(), [&](Operation *user) {
    auto stride = dyn_cast<StrideOp>(user);
    return stride && std::cmp_equal(stride.getAxis(), axis);
  });
}

Indices::Indices(const Kernel &kernel, ImplicitLocOpBuilder &builder, KernelVersion &version)
    : kernel(kernel), b(builder), version(version) {
  func::FuncOp function = kernel.function;
  areNarrow = kernel.isFast() && llvm::none_of(function.getArguments(), hasHugeConstantSize);
  for (int64_t axis : llvm::seq(integerAttribute(function, attr::kernel))) {
    int64_t length = tileLengthOf(function.getArgument(axis));
    function.walk([&](lower::PositionOp op) {
      length = std::max(length, tileLengthOf(op.getPositions()[axis]));
    });
    largestExtents.push_back(llvm::divideCeilSigned(largestIndex, length));
  }
}

int Indices::launchArgument(Value argument) const {
  return static_cast<int>(cast<BlockArgument>(argument).getArgNumber() - largestExtents.size());
}

Expr Indices::within(Expr value, int64_t least, int64_t most) {
  if (!areNarrow)
    return value;
  auto module = kernel.function->getParentOfType<ModuleOp>();
  auto claim = module.lookupSymbol<LLVM::LLVMFuncOp>(rangeClaim);
  Expr low = value.toUnsigned(32);
  if (!claim) {
    OpBuilder builder = OpBuilder::atBlockBegin(module.getBody());
    claim = LLVM::LLVMFuncOp::create(
        builder, module.getLoc(), rangeClaim,
        LLVM::LLVMFunctionType::get(low.type(), SmallVector<Type>(3, low.type())));
  }
  SmallVector<Value> operands = {low, low.like(least), low.like(static_cast<int32_t>(most))};
  Expr claimed(b, LLVM::CallOp::create(b, claim, operands).getResult());
  return least < 0 ? claimed.toSigned(64) : claimed.toUnsigned(64);
}

Expr Indices::extent(int axis, Value word) {
  Expr value = within({b, word}, 1, largestExtents[axis]);
  if (areNarrow) {
    version.ranges.push_back({RangeRequirement::grid, axis, 1, largestExtents[axis]});
    if (axis > 0)
      reciprocals[value] = within(Expr(b, word) >> 32, 0, UINT32_MAX);
  }
  return value;
}

Expr Indices::size(Value view, int axis, Value word) {
  if (areNarrow)
    version.ranges.push_back({launchArgument(view), axis, 0, largestIndex});
  return within({b, word}, 0, largestIndex);
}

Expr Indices::stride(Value view, int axis, Value word) {
  if (!areNarrow || mayBeHuge(view, axis) || isObserved(view, axis))
    return {b, word};
  // Nothing but the width is claimed, since an axis of one element may have any stride.
  Expr value = within({b, word}, 0, UINT32_MAX);
  auto argument = static_cast<unsigned>(launchArgument(view));
  strides.push_back({value, {argument, static_cast<unsigned>(axis), largestIndex}});
  return value;
}

Expr Indices::scalar(Value argument, Expr value) {
  auto sign = dyn_cast_if_present<IntegerAttr>(argumentAttribute(argument, attr::sizeLike));
  if (!areNarrow || !sign)
    return value;
  int64_t least = sign.getInt() < 0 ? -largestIndex : sign.getInt();
  version.ranges.push_back({launchArgument(argument), -1, least, largestIndex});
  return within(value, least, largestIndex);
}

Expr Indices::trip(Expr number) { return within(number, 0, largestIndex); }

Expr Indices::hidden(Expr value) { return within(value, 0, UINT32_MAX).toUnsigned(32); }

Expr Indices::blocks(Expr count) { return within(count, 1, mostResidentBlocks); }

Expr Indices::position(int axis, Expr value) { return within(value, 0, largestExtents[axis] - 1); }

std::pair<Expr, Expr> Indices::quotientAndRemainder(Expr number, Value divisor) {
  unsigned width = areNarrow ? 32 : 64;
  Expr dividend = number.toUnsigned(width), by = Expr(b, divisor).toUnsigned(width);
  Expr quotient = dividend;
  if (Value reciprocal = reciprocals.lookup(divisor)) {
    Expr shift = by.like(31 + 32) - (by - 1).apply<math::CountLeadingZerosOp>();
    quotient = (dividend.toUnsigned(64) * reciprocal >> shift.toUnsigned(64)).toUnsigned(32);
  } else {
    quotient = dividend.apply<arith::DivUIOp>(by);
  }
  return {quotient.toUnsigned(64), (dividend - quotient * by).toUnsigned(64)};
}

Expr Indices::inAddress(Expr index, bool mayBeNegative) const {
  if (!areNarrow)
    return index;
  return mayBeNegative ? index.toUnsigned(32).toSigned(64) : index.toUnsigned(32).toUnsigned(64);
}

void Indices::requireRanges() {
  // A cluster's spare trips have numbers too.
  if (areNarrow)
    version.mostTrips = largestIndex / version.clusterBlocks;
  for (auto [value, stride] : strides) {
    auto isOnAxis = [&](const StrideRequirement &other) {
      return other.argument == stride.argument && other.axis == stride.axis;
    };
    auto isUnit = [&](const RowRequirement &rows) {
      return rows.argument == stride.argument && rows.unitAxis == stride.axis;
    };
    if (value.use_empty() || llvm::any_of(version.requirements, isUnit))
      continue;
    if (auto *same = llvm::find_if(version.strides, isOnAxis); same != version.strides.end())
      same->largest = std::min(same->largest, stride.largest);
    else
      version.strides.push_back(stride);
  }
}
