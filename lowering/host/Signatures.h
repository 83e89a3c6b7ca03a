//===- Signatures.h - What a module exports and launches ------------------===//
//
// Read once from the outlined module, for everything that must agree on it: the
// lowered host code, the runtime's tables, the C header and `tilec run`.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_HOST_SIGNATURES_H
#define LOWERING_HOST_SIGNATURES_H

#include "dialects/tile/Tile.h"
#include "runtime/tile.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

#include <string>
#include <vector>

namespace tile {

struct Parameter {
  std::string name;
  ViewType view;     ///< Null for a scalar.
  mlir::Type scalar; ///< Null for a tensor.
  tile_dtype dtype;  ///< Of the scalar, or of the tensor's elements.
  bool optional = false;
  bool read = true;
  bool written = false;
  int64_t unitAxis = -1;
  mlir::AffineMap shape; ///< From the variant's sizes. May be null.

  mlir::Type type() const { return view ? mlir::Type(view) : scalar; }
};

/// On a host function that follows a variant, and stands in for it in calls near certain shapes.
/// An array with one array of `i64` for each shape, in the order of `sizeSources`.
inline constexpr llvm::StringLiteral tunedShapesAttr = "tile.tuned_shapes";

struct TunedShape {
  std::string symbol; ///< Of the body that was tuned for it, once lowered.
  std::string target;
  llvm::SmallVector<int64_t> sizes;
};

struct Variant {
  std::string symbol; ///< Of its body, once lowered.
  std::string target; ///< Empty if it serves all.
  std::vector<std::string> sizes;
  std::vector<Parameter> parameters;
  std::vector<TunedShape> tunings;
};

/// Where a call gives the value of one of the signature's size names.
struct SizeSource {
  std::string name;
  size_t parameter;
  int64_t axis; ///< -1 for an integer parameter.
};

std::vector<SizeSource> sizeSources(const Variant &variant);

/// One C function. Its variants agree on the parameters' names and C types.
struct Export {
  std::string name;
  std::string doc;
  mlir::Location location;
  std::vector<Variant> variants;

  llvm::ArrayRef<Parameter> parameters() const { return variants.front().parameters; }
};

struct KernelSignature {
  std::string name;
  int64_t gridRank;
  llvm::SmallVector<mlir::Type> arguments; ///< Those of its launches.
};

struct Signatures {
  std::vector<Export> exports;
  std::vector<KernelSignature> kernels;
};

/// `module` passed `verifyProgram` before it was outlined. Fails with a diagnostic if C could not
/// declare an export.
mlir::FailureOr<Signatures> readSignatures(mlir::ModuleOp module);

/// The type in which C passes a scalar: floats below 32 bits travel as `float`, and integers
/// below 8 bits as bytes.
tile_dtype passedType(tile_dtype scalar);

/// As the language spells it.
std::string typeName(tile_dtype type);

/// How many 64-bit words hold a view or a scalar (runtime/Program.h).
int64_t wordCount(mlir::Type type);

/// The bits that an element takes in memory.
int64_t storedBits(ViewType view);

// The symbols by which the lowered host code and the tables find each other.
std::string variantSymbol(mlir::func::FuncOp function);
std::string kernelTableSymbol(llvm::StringRef kernel);

} // namespace tile

#endif
