//===- RocdlMachine.cpp - AMD's instructions ------------------------------===//

#include "lowering/rocdl/RocdlMachine.h"

#include "lowering/scalar/Expr.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;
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

StringRef fp8Name(Type format) { return isa<Float8E5M2Type>(format) ? "bf8" : "fp8"; }

class RocdlMachine final : public Machine, TransposingLoader {
public:
  RocdlMachine(ImplicitLocOpBuilder &builder, const Target &target)
      : b(builder), target(target), word(builder.getI32Type()), isCdna4(target.name == "gfx950") {
    transposer = this;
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

    module = function->getParentOfType<ModuleOp>();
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
  void barrier() override { ROCDL::BarrierOp::create(b); }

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
      return loadWords(b, LLVM::SelectOp::create(b, active, pointer, zeros()), bytes);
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
    if (types.lhsUnsigned || types.rhsUnsigned)
      return multiplyUnsigned(types, lhs, rhs, accumulators);
    Mfma mfma = chooseMfma(types.element);
    auto operand = [&](ValueRange words) -> Value {
      Value joined = mfma.words == 1 ? words.front() : joinVector(b, words.take_front(mfma.words));
      return LLVM::BitcastOp::create(b, mfma.operand, joined);
    };
    Value totals = joinVector(b, accumulators);
    // The table's layouts are those of the instruction with its operands exchanged.
    for (size_t first = 0; first < lhs.size(); first += mfma.words)
      totals = call("mfma." + mfma.name, totals.getType(),
                    {operand(rhs.drop_front(first)), operand(lhs.drop_front(first)), totals, i32(0),
                     i32(0), i32(0)});
    return splitVector(b, totals);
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

  Type widenedType(Type format) override {
    return isa<Float8E4M3FNUZType>(format) ? b.getF32Type() : b.getF16Type();
  }

  Values widenPair(Value codes, int which, Type format) override {
    if (isCdna4) {
      bool isFp4 = isa<Float4E2M1FNType>(format);
      Value halves =
          call("cvt.scalef32.pk.f16." + (isFp4 ? "fp4" : fp8Name(format)),
               VectorType::get(2, b.getF16Type()),
               {codes, Expr::get(b, b.getF32Type(), 1), isFp4 ? i32(which) : flag(which != 0)});
      return {LLVM::BitcastOp::create(b, word, halves)};
    }
    if (!target.isNativeFp8(format))
      return {widenForeignPair(codes, which)};
    Value pair =
        call("cvt.pk.f32.fp8", VectorType::get(2, b.getF32Type()), {codes, flag(which != 0)});
    return llvm::map_to_vector(splitVector(b, pair),
                               [&](Value number) -> Value { return Expr(b, number).bits(); });
  }

  /// The instruction turns whatever is too large into NaN.
  Value narrowFp8Pair(Value low, Value high, Type format) override {
    double largest =
        APFloat::getLargest(cast<FloatType>(format).getFloatSemantics()).convertToDouble();
    auto clamp = [&](Value number) { return Expr(b, number).atLeast(-largest).atMost(largest); };
    Value codes = call("cvt.pk." + fp8Name(format) + ".f32", word,
                       {clamp(low), clamp(high), i32(0), flag(false)});
    return Expr(b, codes).toUnsigned(16);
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
  struct Mfma {
    std::string name;
    Type operand;
    size_t words; ///< Of each operand. Several instructions may be needed to use up a fragment.
  };

  Mfma chooseMfma(Type element) {
    if (element.isF32())
      return {"f32.16x16x4f32", element, 1};
    if (element.isF16())
      return isCdna4 ? Mfma{"f32.16x16x32.f16", VectorType::get(8, element), 4}
                     : Mfma{"f32.16x16x16f16", VectorType::get(4, element), 2};
    if (element.isBF16())
      return isCdna4 ? Mfma{"f32.16x16x32.bf16", VectorType::get(8, element), 4}
                     : Mfma{"f32.16x16x16bf16.1k", VectorType::get(4, b.getI16Type()), 2};
    if (element.isInteger())
      return isCdna4 ? Mfma{"i32.16x16x64.i8", VectorType::get(4, word), 4}
                     : Mfma{"i32.16x16x32.i8", b.getI64Type(), 2};
    return {formatv("f32.16x16x32.{0}.{0}", fp8Name(element)), b.getI64Type(), 2};
  }

  /// MFMA takes signed bytes only. An unsigned one is its low seven bits, less its top bit read as
  /// a signed byte.
  Values multiplyUnsigned(MmaTypes types, ValueRange lhs, ValueRange rhs, ValueRange accumulators) {
    bool splitsLhs = types.lhsUnsigned;
    (splitsLhs ? types.lhsUnsigned : types.rhsUnsigned) = false;
    auto multiplyPart = [&](uint32_t mask, ValueRange start) {
      Values part = llvm::map_to_vector(
          splitsLhs ? lhs : rhs, [&](Value bytes) -> Value { return Expr(b, bytes) & mask; });
      return splitsLhs ? mma(types, part, rhs, start) : mma(types, lhs, part, start);
    };
    Values totals = multiplyPart(0x7f7f7f7f, accumulators);
    for (auto [total, top] :
         llvm::zip_equal(totals, multiplyPart(0x80808080, Values(totals.size(), i32(0)))))
      total = Expr(b, total) - top;
    return totals;
  }

  /// Two `f8E4M3FN`. With its fields moved to their places in an `f16`, each is 256 times too
  /// small. Only a NaN carries into the top bit of the exponent when its last place is added.
  Value widenForeignPair(Value codes, int which) {
    Expr spread(b, permuteBytes(codes, i32(0), which ? 0x3424 : 0x1404));
    Expr fields = spread >> 1 & 0x3f803f80;
    Expr small = (spread & 0x80008000U) | fields | ((fields + 0x00800080) & 0x40004000);
    Value factor = Expr::get(b, b.getF16Type(), 256);
    Value factors = joinVector(b, {factor, factor});
    Value halves = LLVM::BitcastOp::create(b, factors.getType(), small);
    return LLVM::BitcastOp::create(b, word, LLVM::FMulOp::create(b, halves, factors));
  }

  Value moveInRow(Value value, int64_t control) {
    return call(
        "update.dpp", word,
        {LLVM::PoisonOp::create(b, word), value, i32(control), i32(15), i32(15), flag(true)});
  }

  /// Sixteen zero bytes in global memory.
  Value zeros() {
    constexpr StringLiteral name = "tile_zeros";
    auto global = module.lookupSymbol<LLVM::GlobalOp>(name);
    if (!global) {
      OpBuilder builder = OpBuilder::atBlockBegin(module.getBody());
      global = LLVM::GlobalOp::create(
          builder, module.getLoc(), LLVM::LLVMArrayType::get(b.getI8Type(), 16), false,
          LLVM::Linkage::Internal, name, b.getStringAttr(std::string(16, '\0')),
          /*alignment=*/16, globalSpace);
      // If LLVM knew the contents, it could turn the selects back into branches.
      global.setExternallyInitialized(true);
    }
    return LLVM::AddressOfOp::create(b, global);
  }

  Value i32(int64_t value) { return Expr::get(b, word, value); }
  Value flag(bool value) { return Expr::get(b, b.getI1Type(), value ? 1 : 0); }

  Value call(const Twine &name, Type type, ValueRange operands) {
    return callIntrinsic(b, "llvm.amdgcn." + name, type, operands).front();
  }

  ImplicitLocOpBuilder &b;
  const Target &target;
  Type word;
  bool isCdna4;
  ModuleOp module;
};

} // namespace

std::unique_ptr<Machine> tile::createRocdlMachine(ImplicitLocOpBuilder &builder,
                                                  const Target &target) {
  builder.getContext()->loadDialect<ROCDL::ROCDLDialect>();
  return std::make_unique<RocdlMachine>(builder, target);
}
