//===- Emitter.h - Typed values as ops: constants, conversions and axes ---===//

#ifndef COMPILER_FRONTEND_EMITTER_H
#define COMPILER_FRONTEND_EMITTER_H

#include "compiler/frontend/Objects.h"
#include "compiler/frontend/Sizes.h"
#include "compiler/frontend/Try.h"
#include "dialects/tile/Tile.h"

#include "mlir/IR/Builders.h"

namespace tile::frontend {

/// A builder whose location is the expression being compiled. Errors are reported there.
class Emitter : public mlir::ImplicitLocOpBuilder, private mlir::OpBuilder::Listener {
public:
  explicit Emitter(mlir::MLIRContext *context);

  /// An error, with a note at each call that led here.
  mlir::InFlightDiagnostic error();
  mlir::InFlightDiagnostic error(mlir::Location where);
  /// Warns once of each place, however many calls and variants reach it, and of few places in all.
  void warn(mlir::Location where, const llvm::Twine &text);
  bool mayWarn() const { return warned.size() < mostWarnings; }

  template <typename Op, typename... Arguments>
  Op emit(Arguments &&...arguments) {
    if constexpr (llvm::is_one_of<Op, StoreOp, AtomicOp, ScratchOp, RequireOp, PrintOp,
                                  AssertOp>::value)
      ++effects;
    return Op::create(*this, getLoc(), std::forward<Arguments>(arguments)...);
  }

  /// Fails on the host, where `what` cannot be.
  LogicalResult requireGrid(llvm::StringRef what);
  /// Moves the pure ops that compute `value` in front of `op`, if it needs nothing else in there.
  LogicalResult hoist(mlir::Value value, mlir::Operation *op);

  // Numbers.
  mlir::Value index(int64_t value);
  Numeric indexScalar(mlir::Value value) const { return {value, i64, {}}; }
  /// `value` rounded or wrapped to `type`.
  Numeric constant(const Constant &value, ElementType type);
  /// A float literal as an `f32`. If that rounds it, to widen it later gets a warning.
  Numeric roundLiteral(const Constant &literal);
  /// An integer in every element of a value of `like`'s type and axes.
  Numeric constantLike(int64_t value, const Numeric &like);
  /// The type of a number where nothing else decides it.
  FailureOr<ElementType> typeOf(const Object &number);
  FailureOr<Numeric> numeric(const Object &number);
  FailureOr<Numeric> convert(const Object &number, ElementType type);
  Numeric convert(const Numeric &number, ElementType type);
  /// An integer scalar, as an `i64`. `what` names its role.
  FailureOr<mlir::Value> toIndex(const Object &object, llvm::StringRef what);
  FailureOr<int64_t> toInteger(const Object &object, llvm::StringRef what);
  FailureOr<Numeric> toTile(const Object &object, llvm::StringRef what);
  FailureOr<ElementType> toType(const Object &object);

  // Axes.
  /// The axis that a constant, a tile index or a bounded size stands for.
  FailureOr<Axis> toAxis(const Object &object);
  /// The number of one of `rank` axes; a negative one counts from the end.
  FailureOr<int64_t> toAxisNumber(const Object &object, int64_t rank);
  bool sameAxis(const Axis &a, const Axis &b);
  bool sameAxes(llvm::ArrayRef<Axis> a, llvm::ArrayRef<Axis> b);
  mlir::Value extentOf(const Axis &axis);
  /// Fails if a tile of these axes is too large.
  LogicalResult checkSize(llvm::ArrayRef<Axis> axes);

  // Shapes.
  static mlir::RankedTensorType tileType(llvm::ArrayRef<Axis> axes, ElementType type);
  /// The axes to which both broadcast.
  FailureOr<Axes> commonAxes(llvm::ArrayRef<Axis> a, llvm::ArrayRef<Axis> b);
  /// `axes` must be ones to which the number broadcasts.
  Numeric broadcast(const Numeric &number, llvm::ArrayRef<Axis> axes);
  /// The same elements under other axes of the same total size.
  Numeric reshape(const Numeric &number, llvm::ArrayRef<Axis> axes);
  /// A scalar as a tile of rank 0, and back.
  mlir::Value asTileValue(const Numeric &number);
  Numeric fromTileValue(mlir::Value tile, ElementType type, llvm::ArrayRef<Axis> axes);
  /// Puts `fill` past the valid extent of one axis.
  Numeric mask(const Numeric &tile, int64_t axis, mlir::Value fill);
  Numeric iota(const Axis &axis, ElementType type);

  const ElementType boolean, i32, i64, f32, f64;
  Sizes sizes;
  /// What the source calls run-time sizes, for messages.
  llvm::DenseMap<mlir::Value, llvm::StringRef> sizeLabels;
  /// The axes whose extents `x.shape` has given out, so that those can name them again.
  llvm::DenseMap<mlir::Value, Axis> measuredAxes;
  /// The grid being compiled, or null on the host.
  GridOp grid;
  /// How many ops that write, allocate, print or refuse have been emitted.
  unsigned effects = 0;
  /// The calls being inlined, outermost first.
  llvm::SmallVector<mlir::Location> calls;
  /// How many ops have been emitted, or examined by `hoist`.
  size_t operations = 0;

private:
  static constexpr size_t mostWarnings = 20;

  void notifyOperationInserted(mlir::Operation *, InsertPoint) override { ++operations; }

  /// Values that cannot leave the grid which they are in.
  llvm::DenseSet<mlir::Value> ofTrips;
  llvm::DenseSet<mlir::Value> roundedLiterals;
  llvm::DenseSet<mlir::Location> warned;
};

} // namespace tile::frontend

#endif
