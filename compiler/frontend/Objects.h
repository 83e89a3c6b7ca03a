//===- Objects.h - What an expression stands for while compiling ----------===//
//
// The front end runs a program's text once, like an interpreter. What it knows
// it computes, and for the rest it emits ops. These are the values of that run.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_FRONTEND_OBJECTS_H
#define COMPILER_FRONTEND_OBJECTS_H

#include "compiler/frontend/Syntax.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

#include <memory>
#include <variant>

namespace tile::frontend {

struct Builtin;
struct Module;

struct ElementType {
  /// The type that the language calls `name`, if there is one.
  static std::optional<ElementType> named(llvm::StringRef name, mlir::MLIRContext *context);

  static llvm::SmallVector<llvm::StringRef> names();

  bool operator==(const ElementType &) const = default;
  std::string name() const;
  unsigned bits() const { return type.getIntOrFloatBitWidth(); }
  bool isBool() const { return type.isInteger(1); }
  bool isInteger() const { return type.isInteger() && !isBool(); }
  bool isFloat() const { return llvm::isa<mlir::FloatType>(type); }
  bool isNarrowFloat() const { return isFloat() && bits() < 16; }
  /// As a view spells it, with its signedness.
  mlir::Type inMemory() const;

  mlir::Type type;
  bool isUnsigned = false;
};

/// Holds every `i64` and every `u64`.
using WideInt = __int128;

/// A number known at compile time.
struct Constant {
  enum class Kind : uint8_t { Bool, Integer, Float };

  static Constant ofBool(bool value, bool isLiteral = true) {
    return {value ? 1 : 0, 0, Kind::Bool, isLiteral};
  }
  /// A `bool` that is no literal.
  static Constant ofFlag(bool value) { return ofBool(value, /*isLiteral=*/false); }
  static Constant ofLiteral(WideInt value) { return {value, 0, Kind::Integer}; }
  static Constant ofSize(int64_t value) { return {value, 0, Kind::Integer, false}; }
  /// `value` wrapped to an integer type.
  static Constant ofType(WideInt value, ElementType type);
  static Constant ofFloat(double value) { return {0, value, Kind::Float}; }

  bool operator==(const Constant &) const = default;
  bool isFloat() const { return kind == Kind::Float; }
  double asFloat() const { return isFloat() ? real : static_cast<double>(integer); }
  bool isTrue() const { return asFloat() != 0; }
  /// Whether a literal may take `type`.
  bool fits(ElementType type) const;

  WideInt integer;
  double real;
  Kind kind;
  /// A literal adapts to the other operand's type. Any other integer has `type`, or is an `i64`.
  bool isLiteral = true;
  std::optional<ElementType> type = std::nullopt;
};

/// An axis of a tile. Unless it is constant, only its first `extent` elements are valid.
struct Axis {
  static Axis constant(int64_t size) { return {size, {}, {}, ""}; }

  bool isRagged() const { return extent != nullptr; }
  bool isUnit() const { return size == 1 && !isRagged(); }

  int64_t size;
  mlir::Value extent;
  /// The extent before clamping: a bounded size, or what remains of a loop. Its formula is the
  /// axis's identity.
  mlir::Value length;
  /// For messages.
  std::string label;
};

using Axes = llvm::SmallVector<Axis, 2>;

/// A tile, or a scalar if it has no axes.
struct Numeric {
  bool isTile() const { return !axes.empty(); }
  int64_t rank() const { return std::ssize(axes); }
  /// Another value of the same type and axes.
  Numeric with(mlir::Value other) const { return {other, type, axes}; }

  mlir::Value value;
  ElementType type;
  Axes axes;
};

struct TileIndex {
  Axis axis;
  mlir::Value begin;
  mlir::Value id;
};

struct Object;

struct Tensor {
  mlir::Value view;
  ElementType type;
  std::string name;
  /// Each an integer constant or an `i64` scalar.
  std::vector<Object> sizes;
  bool isWritable = false;
  /// Empty if only the call can tell.
  std::optional<bool> isPresent = true;
};

struct None {};

struct Text {
  std::string value;
};

struct Tuple {
  std::vector<Object> items;
};

/// `lower:upper`, as an index. An omitted bound is `None`.
struct Slice {
  std::vector<Object> bounds;
};

struct Helper {
  const Function *function;
  Module *module;
};

/// What a name holds when control flow has left it without one value.
struct Unavailable {
  llvm::StringRef reason;
};

struct Object : std::variant<None, Constant, Numeric, TileIndex, Tensor, ElementType, Text, Tuple,
                             Slice, Helper, const Builtin *, Unavailable> {
  using variant::variant;

  template <typename T>
  const T *as() const {
    return std::get_if<T>(this);
  }
  template <typename... T>
  bool is() const {
    return (std::holds_alternative<T>(*this) || ...);
  }
  bool isTile() const { return is<Numeric>() && as<Numeric>()->isTile(); }
  bool isLiteral() const { return is<Constant>() && as<Constant>()->isLiteral; }
  /// The value of an integer constant.
  std::optional<int64_t> asInteger() const;
};

/// "[m, 64]"
std::string describe(llvm::ArrayRef<Axis> axes);

/// "a tile f32[m, 64]", "the tensor 'x'", and so on.
std::string describe(const Object &object);

} // namespace tile::frontend

#endif
