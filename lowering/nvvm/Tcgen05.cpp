//===- Tcgen05.cpp - NVIDIA's instructions for tensor memory --------------===//

#include "lowering/nvvm/Tcgen05.h"

#include "lowering/nvvm/Descriptors.h"
#include "lowering/nvvm/Instruction.h"
#include "lowering/scalar/Expr.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;
using llvm::formatv;

namespace {

std::string shapeSuffix(TensorAccess access, int64_t words) {
  return access == TensorAccess::Rows ? formatv("32x32b.x{0}.b32", words).str()
                                      : formatv("16x256b.x{0}.b32", words / 4).str();
}

StringRef kindOf(const TensorMmaShape &shape) {
  unsigned bits = shape.lhs.getIntOrFloatBitWidth();
  if (shape.scale && bits == 8)
    return "mxf8f6f4.block_scale.block32";
  if (shape.scale)
    return shape.perScale == 16 ? "mxf4nvf4.block_scale.block16" : "mxf4.block_scale.block32";
  if (bits == 8)
    return "f8f6f4";
  return bits == 16 ? "f16" : "tf32";
}

class Tcgen05 final : public TensorMemoryUnit {
public:
  explicit Tcgen05(ImplicitLocOpBuilder &builder) : b(builder) {}

  void allocate(Value shared, int64_t columns) override {
    Instruction ptx(b);
    ptx.emit(formatv("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [{0}], {1};",
                     ptx.input(shared), columns));
    Instruction(b).emit("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;");
    endThreadsPart();
  }

  void free(Value address, int64_t columns) override {
    beginAccesses();
    Instruction ptx(b);
    ptx.emit(formatv("tcgen05.dealloc.cta_group::1.sync.aligned.b32 {0}, {1};", ptx.input(address),
                     columns));
  }

  void beginAccesses() override { Instruction(b).emit("tcgen05.fence::after_thread_sync;"); }

  Values load(Value address, TensorAccess access, int64_t words) override {
    Instruction ptx(b);
    SmallVector<std::string> results(words);
    for (std::string &result : results)
      result = ptx.output(b.getF32Type());
    return ptx.emit(formatv("tcgen05.ld.sync.aligned.{0} {{{1}}, [{2}];",
                            shapeSuffix(access, words), llvm::join(results, ", "),
                            ptx.input(address)));
  }

  void store(Value address, TensorAccess access, ValueRange words) override {
    Instruction ptx(b);
    std::string to = ptx.input(address);
    ptx.emit(formatv("tcgen05.st.sync.aligned.{0} [{1}], {2};",
                     shapeSuffix(access, std::ssize(words)), to, ptx.inputs(words)));
  }

  void endAccesses(bool areStores) override {
    Instruction(b).emit(formatv("tcgen05.wait::{0}.sync.aligned;", areStores ? "st" : "ld"));
    endThreadsPart();
  }

  void synchroniseWarp() override {
    callIntrinsic(b, "llvm.nvvm.bar.warp.sync", {}, Value(Expr::get(b, b.getI32Type(), -1)));
  }

  void copyScales(Value address, Value shared) override {
    Instruction ptx(b);
    std::string to = ptx.input(address);
    ptx.emit(formatv("tcgen05.cp.cta_group::1.32x128b.warpx4 [{0}], {1};", to,
                     ptx.input(describeAt(b, shared, scaleDescriptorBits))));
  }

  void multiply(const TensorMma &mma) override {
    Instruction ptx(b);
    SmallVector<std::string> operands = {"[" + ptx.input(mma.accumulator) + "]"};
    for (const SharedOperand &matrix : {mma.lhs, mma.rhs})
      operands.push_back(ptx.input(
          describeAt(b, matrix.base, matrixDescriptorBits(matrix) | tensorDescriptorBit)));
    operands.push_back(ptx.input(Expr::get(b, b.getI32Type(), instructionDescriptor(mma.shape))));
    for (Value scales : mma.scales)
      operands.push_back("[" + ptx.input(scales) + "]");
    operands.push_back(ptx.input(mma.accumulates));
    ptx.emit(formatv("tcgen05.mma.cta_group::1.kind::{0} {1};", kindOf(mma.shape),
                     llvm::join(operands, ", ")));
  }

  void signalWhenFinished(Value signal, int64_t blocks) override {
    Instruction ptx(b);
    std::string operands = "[" + ptx.input(signal) + "]";
    // The assembler takes the mask only from a register.
    if (blocks > 1)
      operands += ", " + ptx.input(Expr::get(b, b.getI16Type(), (1 << blocks) - 1));
    ptx.emit(
        formatv("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster{0}.b64 {1};",
                blocks > 1 ? ".multicast::cluster" : "", operands));
  }

private:
  void endThreadsPart() { Instruction(b).emit("tcgen05.fence::before_thread_sync;"); }

  ImplicitLocOpBuilder &b;
};

} // namespace

std::unique_ptr<TensorMemoryUnit> tile::createTcgen05(ImplicitLocOpBuilder &builder) {
  return std::make_unique<Tcgen05>(builder);
}
