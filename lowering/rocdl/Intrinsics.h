//===- Intrinsics.h - Short ways to call AMDGPU intrinsics ----------------===//

#ifndef LOWERING_ROCDL_INTRINSICS_H
#define LOWERING_ROCDL_INTRINSICS_H

#include "lowering/gpu/Target.h"
#include "lowering/gpu/threads/Machine.h"
#include "lowering/scalar/Expr.h"

namespace tile::rocdl {

struct Intrinsics {
  Intrinsics(mlir::ImplicitLocOpBuilder &builder, const Target &target)
      : b(builder), target(target), word(builder.getI32Type()), isCdna4(target.name == "gfx950") {}

  mlir::Value i32(int64_t value) const { return Expr::get(b, word, value); }
  mlir::Value flag(bool value) const { return Expr::get(b, b.getI1Type(), value ? 1 : 0); }
  mlir::Value bitcast(mlir::Value value, mlir::Type type) const {
    return mlir::LLVM::BitcastOp::create(b, type, value);
  }

  mlir::Value call(const llvm::Twine &name, mlir::Type type, mlir::ValueRange operands) const {
    return callIntrinsic(b, "llvm.amdgcn." + name, type, operands).front();
  }
  void call(const llvm::Twine &name, mlir::ValueRange operands) const {
    callIntrinsic(b, "llvm.amdgcn." + name, {}, operands);
  }

  mlir::ImplicitLocOpBuilder &b;
  const Target &target;
  mlir::Type word;
  bool isCdna4;
};

/// What instructions call one of the chip's own 8-bit floats.
inline llvm::StringRef fp8Name(mlir::Type format) {
  return mlir::isa<mlir::Float8E5M2Type>(format) ? "bf8" : "fp8";
}

} // namespace tile::rocdl

#endif
