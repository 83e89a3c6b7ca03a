//===- RocdlMachine.cpp - AMD's instructions ------------------------------===//

#include "lowering/rocdl/RocdlMachine.h"

#include "lowering/rocdl/Buffers.h"
#include "lowering/rocdl/Mfma.h"
#include "lowering/rocdl/NarrowFloats.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;
using namespace tile::rocdl;
using llvm::formatv;

namespace {

/// The newest version that every release of HIP for these chips loads.
constexpr int codeObjectVersion = 500;
constexpr int64_t simdsPerProcessor = 4;
constexpr int64_t mostWavesPerSimd = 8;

/// Each would cost a kernel registers, or hidden parameters after its own.
constexpr StringLiteral unusedInputs[] = {
    "implicitarg-ptr", "dispatch-ptr",   "dispatch-id",    "queue-ptr",     "workitem-id-y",
    "workitem-id-z",   "workgroup-id-y", "workgroup-id-z", "lds-kernel-id", "flat-scratch-init"};

class RocdlMachine final : public Machine, TransposingLoader, Intrinsics {
public:
  RocdlMachine(ImplicitLocOpBuilder &builder, const Target &target)
      : Intrinsics(builder, target), buffers(builder, target), matrixUnit(builder, target),
        narrowFloats(builder, target) {
    transposer = this;
    regions = &buffers;
    lanes = &buffers;
    scaled = &matrixUnit;
    widener = &narrowFloats;
  }

  unsigned stackSpace() override { return 5; }
  StringRef deviceScope() override { return "agent"; }

  void markKernel(LLVM::LLVMFuncOp function, int64_t threads, int64_t blocks) override {
    function->setAttr("rocdl.kernel", b.getUnitAttr());
    function->setAttr("rocdl.flat_work_group_size", b.getStringAttr(formatv("{0},{0}", threads)));
    int64_t waves = llvm::divideCeilSigned(blocks * threads >> target.laneBits, simdsPerProcessor);
    function->setAttr("rocdl.waves_per_eu",
                      b.getI32IntegerAttr(static_cast<int32_t>(std::min(waves, mostWavesPerSimd))));
    function.setTargetCpu(target.name);
    function.setConvergent(true);
    SmallVector<Attribute> attributes;
    for (StringRef input : unusedInputs)
      attributes.push_back(b.getStringAttr("amdgpu-no-" + input));
    // Left to itself, LLVM reserves half of the registers for accumulators. Only a thread that has
    // more than it can name otherwise gains by them.
    if (waves > 1)
      attributes.push_back(b.getStrArrayAttr({"amdgpu-agpr-alloc", "0"}));
    function.setPassthroughAttr(b.getArrayAttr(attributes));

    ModuleOp module = buffers.module = function->getParentOfType<ModuleOp>();
    if (!module.getOps<LLVM::ModuleFlagsOp>().empty())
      return;
    OpBuilder builder = OpBuilder::atBlockBegin(module.getBody());
    Attribute version = LLVM::ModuleFlagAttr::get(b.getContext(), LLVM::ModFlagBehavior::Error,
                                                  b.getStringAttr("amdhsa_code_object_version"),
                                                  b.getI32IntegerAttr(codeObjectVersion));
    LLVM::ModuleFlagsOp::create(builder, module.getLoc(), b.getArrayAttr(version));
  }

  Value threadId() override { return ROCDL::ThreadIdXOp::create(b, word); }
  Value blockId() override { return ROCDL::BlockIdXOp::create(b, word); }
  void barrier() override { buffers.barrier(); }
  void keepOrder() override { call("sched.barrier", i32(0)); }

  Value uniform(Value value) override {
    if (value.getType() == word)
      return call("readfirstlane", word, value);
    Values halves = splitVector(b, bitcast(value, VectorType::get(2, word)));
    return bitcast(joinVector(b, {uniform(halves[0]), uniform(halves[1])}), value.getType());
  }

  Value shuffleXor(Value value, int64_t laneMask) override {
    constexpr int64_t rotateRowBy8 = 0x128, mirrorHalfRow = 0x141;
    if (laneMask < 4) {
      int64_t sources = 0;
      for (int64_t lane : llvm::seq(4))
        sources |= (lane ^ laneMask) << 2 * lane;
      return moveInRow(value, sources);
    }
    if (laneMask == 4)
      return shuffleXor(moveInRow(value, mirrorHalfRow), 3);
    if (laneMask == 8)
      return moveInRow(value, rotateRowBy8);
    Expr lane = Expr(b, threadId()) & 63;
    if (!isCdna4)
      return call("ds.bpermute", word, {(lane ^ laneMask) << 2, value});
    // The first operand's upper lanes change places with the second one's lower lanes.
    Values swapped = callIntrinsic(b, formatv("llvm.amdgcn.permlane{0}.swap", laneMask),
                                   {word, word}, {value, value, flag(false), flag(false)});
    return Expr(b, swapped[0]).unless((lane & laneMask).equals(0), swapped[1]);
  }

  Values load(Value pointer, int64_t bytes, Value active, bool /*isReadOnly*/) override {
    if (!active)
      return loadWords(b, pointer, bytes);
    // A branch around each load would keep LLVM from having several in flight.
    if (!isShared(pointer))
      return loadWords(b, buffers.orZeros(pointer, active), bytes);
    auto read = [&](OpBuilder &, Location) {
      scf::YieldOp::create(b, loadWords(b, pointer, bytes));
    };
    auto skip = [&](OpBuilder &, Location) {
      scf::YieldOp::create(b, Values(llvm::divideCeil(bytes, 4), i32(0)));
    };
    return scf::IfOp::create(b, active, read, skip)->getResults();
  }

  void store(Value pointer, ValueRange words, int64_t bytes, Value active) override {
    if (!active)
      return storeWords(b, pointer, words, bytes);
    scf::IfOp::create(b, active, [&](OpBuilder &, Location) {
      storeWords(b, pointer, words, bytes);
      scf::YieldOp::create(b);
    });
  }

  Values loadTransposed(Value pointer, int64_t elementBytes) override {
    Type pair = VectorType::get(2, word);
    if (elementBytes == 1)
      return splitVector(b, call("ds.read.tr8.b64", pair, pointer));
    Value halves = call("ds.read.tr16.b64", VectorType::get(4, b.getI16Type()), pointer);
    return splitVector(b, LLVM::BitcastOp::create(b, pair, halves));
  }

  Values mma(const MmaTypes &types, ValueRange lhs, ValueRange rhs,
             ValueRange accumulators) override {
    return matrixUnit.multiply(types, lhs, rhs, accumulators);
  }

  Value permuteBytes(Value low, Value high, uint32_t selectors) override {
    uint32_t spread = 0;
    for (int byte : llvm::seq(4))
      spread |= (selectors >> 4 * byte & 7) << 8 * byte;
    return call("perm", word, {high, low, i32(spread)});
  }

  /// The halves are the low and the high nibble of each byte.
  Value lookUpNibbles(Value low, Value high, Value codes, int half) override {
    Expr nibbles = Expr(b, codes) >> 4 * half;
    Value entries = call("perm", word, {high, low, nibbles & 0x07070707});
    Value kept = call("perm", word, {i32(0), i32(0xff), nibbles >> 3 & 0x01010101});
    return Expr(b, entries) & kept;
  }

  Value dotBytes(Value lhs, Value rhs, Value total) override {
    return call("sdot4", word, {lhs, rhs, total, flag(false)});
  }

  Type widenedType(Type format) override { return narrowFloats.widenedType(format); }

  Values widenPair(Value codes, int which, Type format) override {
    return narrowFloats.widenPair(codes, which, format);
  }

  Value narrowFp8Pair(Value low, Value high, Type format) override {
    return narrowFloats.narrowPair(low, high, format);
  }

  /// Without an instruction, rounding costs less if it need not mind ties or NaN. The low part of a
  /// split keeps both. What is too large becomes 1 or -1, with which no product overflows.
  /// LLVM would compare each element with itself, and the masks fill the scalar registers.
  Value narrowHalfPair(Value low, Value high, Type half) override {
    if (isCdna4 || !half.isBF16())
      return {};
    auto quiet = [&](Value x) {
      return Expr(b, callIntrinsic(b, "llvm.canonicalize", x.getType(), x).front()).bits();
    };
    auto round = [](Expr bits) { return bits + (bits >> 16 & 1) + 0x7fff; };
    auto upperHalves = [&](Value first, Value second) -> Value {
      return LLVM::BitcastOp::create(b, VectorType::get(2, b.getI16Type()),
                                     permuteBytes(first, second, 0x7632));
    };
    Expr first = quiet(low), second = quiet(high), roundedFirst = round(first);
    Value cut = upperHalves(first, second), pair = upperHalves(roundedFirst, round(second));
    // Rounding only adds, so a half that has become less in either order is a NaN that wrapped.
    pair = LLVM::UMaxOp::create(b, LLVM::SMaxOp::create(b, pair, cut), cut);
    return LLVM::BitcastOp::create(b, word, pair);
  }

  /// An infinity loses the top bit of its exponent and becomes 1 or -1, which no MMA's products can
  /// overflow with. Comparing instead would fill the scalar registers with masks.
  Value narrowFinitePair(Value low, Value high) override {
    auto round = [&](Value value) { return Expr(b, value).bits() + 0x8000; };
    Expr pair(b, isCdna4 ? narrowToBf16(low, high) : permuteBytes(round(low), round(high), 0x7632));
    return pair ^ (((pair & 0x7f807f80) + 0x00800080) >> 1 & 0x40004000);
  }

  Value roundForMma(Value value) override { return Expr(b, value).bits(); }

  Value approximate(Approximation function, Value value) override {
    Type f32 = b.getF32Type();
    if (function != Approximation::Rsqrt)
      return call(function == Approximation::Exp2 ? "exp2" : "rcp", f32, value);
    // The instruction takes a subnormal number for zero.
    Expr x(b, value), isTiny = x < 0x1p-126;
    Expr root(b, call("rsq", f32, Value(x.unless(isTiny, x * 0x1p24))));
    return root.unless(isTiny, root * 0x1p12);
  }

private:
  Value narrowToBf16(Value low, Value high) {
    Value pair = joinVector(b, {low, high});
    pair = LLVM::FPTruncOp::create(b, VectorType::get(2, b.getBF16Type()), pair);
    return LLVM::BitcastOp::create(b, word, pair);
  }
  Value moveInRow(Value value, int64_t control) {
    return call(
        "update.dpp", word,
        {LLVM::PoisonOp::create(b, word), value, i32(control), i32(15), i32(15), flag(true)});
  }

  BufferUnit buffers;
  MatrixUnit matrixUnit;
  NarrowFloats narrowFloats;
};

} // namespace

std::unique_ptr<Machine> tile::createRocdlMachine(ImplicitLocOpBuilder &builder,
                                                  const Target &target) {
  builder.getContext()->loadDialect<ROCDL::ROCDLDialect>();
  return std::make_unique<RocdlMachine>(builder, target);
}
