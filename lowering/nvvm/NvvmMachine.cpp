//===- NvvmMachine.cpp - NVIDIA's instructions ----------------------------===//

#include "lowering/nvvm/NvvmMachine.h"

#include "lowering/nvvm/Descriptors.h"
#include "lowering/nvvm/Instruction.h"
#include "lowering/nvvm/Tcgen05.h"
#include "lowering/scalar/Expr.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;
using llvm::formatv;

namespace {

StringRef floatName(Type type) {
  if (isa<Float8E4M3FNType>(type))
    return "e4m3";
  if (isa<Float8E5M2Type>(type))
    return "e5m2";
  if (isa<Float4E2M1FNType>(type))
    return "e2m1";
  return type.isF16() ? "f16" : "bf16";
}

/// The vector and type suffix of an access of this many bytes.
std::string widthSuffix(int64_t bytes) {
  return bytes <= 4 ? formatv("b{0}", 8 * bytes).str() : formatv("v{0}.b32", bytes / 4).str();
}

/// Whether every byte of `word` is from an unconditional read of shared memory.
bool comesFromSharedMemory(Value word) {
  Operation *op = word.getDefiningOp();
  if (isa_and_present<LLVM::ExtractValueOp, LLVM::ExtractElementOp>(op))
    return comesFromSharedMemory(op->getOperand(0));
  auto call = dyn_cast_if_present<LLVM::CallIntrinsicOp>(op);
  if (call && call.getIntrin().ends_with("prmt"))
    return llvm::all_of(call.getArgs().take_front(2), comesFromSharedMemory);
  return isa_and_present<LLVM::LoadOp>(op) || (call && call.getIntrin().contains("ldmatrix"));
}

class NvvmMachine final : public Machine,
                          MatrixMover,
                          ChunkCopier,
                          BulkEngine,
                          WarpRoles,
                          ClusterUnit,
                          AsyncMmaUnit,
                          LaunchOverlap,
                          CacheHints {
public:
  explicit NvvmMachine(ImplicitLocOpBuilder &builder)
      : b(builder), word(builder.getI32Type()), tcgen05(createTcgen05(builder)) {
    matrices = this;
    chunks = this;
    bulk = this;
    roles = this;
    cluster = this;
    async = this;
    launches = this;
    caches = this;
    tensorMemory = tcgen05.get();
  }

  unsigned stackSpace() override { return 0; }
  StringRef deviceScope() override { return "device"; }

  void markKernel(LLVM::LLVMFuncOp function, int64_t threads, int64_t blocks) override {
    function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), b.getUnitAttr());
    function->setAttr(NVVM::NVVMDialect::getReqntidAttrName(),
                      b.getDenseI32ArrayAttr({static_cast<int32_t>(threads)}));
    function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                      b.getI32IntegerAttr(static_cast<int32_t>(blocks)));
    function.setConvergent(true);
  }

  void markTensorMap(LLVM::LLVMFuncOp function, unsigned argument) override {
    function.setArgAttr(argument, LLVM::LLVMDialect::getByValAttrName(),
                        TypeAttr::get(LLVM::LLVMArrayType::get(b.getI8Type(), 128)));
    function.setArgAttr(argument, LLVM::LLVMDialect::getAlignAttrName(), b.getI64IntegerAttr(64));
    function.setArgAttr(argument, NVVM::NVVMDialect::getGridConstantAttrName(), b.getUnitAttr());
  }

  Value threadId() override { return NVVM::ThreadIdXOp::create(b, word); }
  Value blockId() override { return NVVM::BlockIdXOp::create(b, word); }

  void waitForEarlierLaunches() override { Instruction(b).emit("griddepcontrol.wait;"); }
  void admitNextLaunch() override { Instruction(b).emit("griddepcontrol.launch_dependents;"); }

  void warmLine(Value global) override {
    Instruction ptx(b);
    ptx.emit(formatv("prefetch.global.L2 [{0}];", ptx.input(global)));
  }

  void barrier() override { NVVM::Barrier0Op::create(b); }

  Value shuffleXor(Value value, int64_t laneMask) override {
    return call("shfl.sync.bfly.i32", word, {i32(-1), value, i32(laneMask), i32(31)}).front();
  }

  Value electLane() override { return call("elect.sync", {word, b.getI1Type()}, i32(-1)).back(); }

  void barrierAmong(Value number, int64_t threads) override {
    call("barrier.cta.sync.aligned.count", {}, {number, i32(threads)});
  }

  void arriveAmong(Value number, int64_t threads) override {
    call("barrier.cta.arrive.aligned.count", {}, {number, i32(threads)});
  }

  void arriveForThread(Value signal) override {
    Instruction ptx(b);
    ptx.emit(formatv("mbarrier.arrive.shared::cta.b64 _, [{0}];", ptx.input(signal)));
  }

  void arriveForWarp(Value signal, Value active) override {
    call("bar.warp.sync", {}, i32(-1));
    Instruction ptx(b);
    std::string address = ptx.input(signal);
    Value isFirst = (Expr(b, threadId()) & 31).equals(0) & active;
    ptx.emit(
        formatv("{0}mbarrier.arrive.shared::cta.b64 _, [{1}];", ptx.predicate(isFirst), address));
  }

  void launchWithRegisters(LLVM::LLVMFuncOp function, int64_t count) override {
    function->setAttr(NVVM::NVVMDialect::getMaxnregAttrName(),
                      b.getI32IntegerAttr(static_cast<int32_t>(count)));
  }

  void setRegisters(int64_t count, bool isIncrease) override {
    Instruction(b).emit(
        formatv("setmaxnreg.{0}.sync.aligned.u32 {1};", isIncrease ? "inc" : "dec", count));
  }

  Value blockCount() override { return NVVM::GridDimXOp::create(b, word); }

  Value firstLane(Value value) override {
    return call("shfl.sync.idx.i32", word, {i32(-1), value, i32(0), i32(31)}).front();
  }

  Values load(Value pointer, int64_t bytes, Value active, bool isReadOnly) override {
    if (isShared(pointer) && !active)
      return loadWords(b, pointer, bytes);
    int64_t count = llvm::divideCeilSigned(bytes, 4);
    Instruction ptx(b);
    std::string results = ptx.updates(Values(count, i32(0))), address = ptx.input(pointer);
    StringRef space = isReadOnly ? "global.nc" : "global";
    return ptx.emit(formatv("{0}ld.{1}.{2} {3}, [{4}];", ptx.predicate(active),
                            isShared(pointer) ? "shared" : space, widthSuffix(bytes), results,
                            address));
  }

  Values loadHinted(Value pointer, int64_t bytes, Value active, bool isReadAgain) override {
    Instruction ptx(b);
    std::string results = ptx.updates(Values(llvm::divideCeilSigned(bytes, 4), i32(0)));
    std::string address = "[" + ptx.input(pointer) + "]";
    if (!isReadAgain)
      address += ", " + ptx.input(evicting("first"));
    return ptx.emit(formatv("{0}ld.global.{1}.{2} {3}, {4};", ptx.predicate(active),
                            isReadAgain ? "L1::evict_last" : "L1::no_allocate.L2::cache_hint",
                            widthSuffix(bytes), results, address));
  }

  void store(Value pointer, ValueRange words, int64_t bytes, Value active) override {
    if (isShared(pointer) && !active && bytes >= 4)
      return storeWords(b, pointer, words, bytes);
    // Asked to store part of a register that holds a float, ptxas 13.0 converts it to an integer.
    Values exact = words;
    if (bytes < 4)
      exact.front() = Expr(b, exact.front()) & ((1 << 8 * bytes) - 1);
    Instruction ptx(b);
    std::string address = ptx.input(pointer), sources = ptx.inputs(exact);
    ptx.emit(formatv("{0}st.{1}.{2} [{3}], {4};", ptx.predicate(active),
                     isShared(pointer) ? "shared" : "global", widthSuffix(bytes), address,
                     sources));
  }

  Values loadMatrices(Value row, int64_t count, bool transposed) override {
    return call(
        formatv("ldmatrix.sync.aligned.m8n8.x{0}{1}.b16", count, transposed ? ".trans" : ""),
        SmallVector<Type>(count, word), row);
  }

  void storeMatrices(Value row, ValueRange words, bool transposed) override {
    Values operands = {row};
    llvm::append_range(operands, words);
    call(
        formatv("stmatrix.sync.aligned.m8n8.x{0}{1}.b16", words.size(), transposed ? ".trans" : ""),
        {}, operands);
  }

  void copyChunk(Value shared, Value global, Value validBytes, Value active) override {
    Instruction ptx(b);
    std::string to = ptx.input(shared), from = ptx.input(global), size = ptx.input(validBytes);
    ptx.emit(formatv("{0}cp.async.cg.shared.global [{1}], [{2}], 16, {3};", ptx.predicate(active),
                     to, from, size));
  }

  void commitChunks() override { call("cp.async.commit.group", {}, {}); }
  void waitChunks(int64_t pending) override { call("cp.async.wait.group", {}, i32(pending)); }

  void prefetchMap(Value map) override {
    Instruction ptx(b);
    ptx.emit(formatv("prefetch.tensormap [{0}];", ptx.input(map)));
  }

  void initSignal(Value signal, int64_t arrivals, Value active) override {
    Instruction ptx(b);
    std::string address = ptx.input(signal);
    ptx.emit(formatv("{0}mbarrier.init.shared::cta.b64 [{1}], {2};", ptx.predicate(active), address,
                     arrivals));
  }

  void publishSignals() override { Instruction(b).emit("fence.mbarrier_init.release.cluster;"); }

  void expectBytes(Value signal, int64_t bytes, Value active) override {
    Instruction ptx(b);
    std::string address = ptx.input(signal);
    ptx.emit(formatv("{0}mbarrier.arrive.expect_tx.shared::cta.b64 _, [{1}], {2};",
                     ptx.predicate(active), address, bytes));
  }

  void waitSignal(Value signal, Value parity, bool sleeps) override {
    auto poll = [&](OpBuilder &, Location, ValueRange) {
      Instruction ptx(b);
      std::string done = ptx.output(b.getI1Type()), address = ptx.input(signal);

      Values results =
          ptx.emit(formatv("mbarrier.try_wait.parity.shared::cta.b64 {0}, [{1}], {2}{3};", done,
                           address, ptx.input(parity), sleeps ? ", 10000000" : ""));
      scf::ConditionOp::create(b, Expr(b, results.front()) ^ 1, ValueRange());
    };
    scf::WhileOp::create(b, TypeRange(), ValueRange(), poll,
                         [&](OpBuilder &, Location, ValueRange) { scf::YieldOp::create(b); });
  }

  void bulkLoad(const BulkCopy &copy, Value signal, bool isReadAgain) override {
    Instruction ptx(b);
    std::string operands = "[" + ptx.input(copy.shared) + "], ";
    operands += boxOperand(ptx, copy);
    operands += ", [" + ptx.input(signal) + "]";
    if (!isReadAgain)
      operands += ", " + ptx.input(evicting("first"));
    ptx.emit(formatv(
        "cp.async.bulk.tensor.{0}d.shared::cluster.global.mbarrier::complete_tx::bytes{1} {2};",
        copy.coordinates.size(), isReadAgain ? "" : ".L2::cache_hint", operands));
  }

  void markCluster(LLVM::LLVMFuncOp function, int64_t blocks) override {
    function->setAttr(NVVM::NVVMDialect::getClusterDimAttrName(),
                      b.getDenseI32ArrayAttr({static_cast<int32_t>(blocks), 1, 1}));
  }

  void meetCluster() override {
    Instruction(b).emit("barrier.cluster.arrive.relaxed.aligned;");
    Instruction(b).emit("barrier.cluster.wait.aligned;");
  }

  void multicastLoad(const BulkCopy &copy, Value signal, int64_t blocks) override {
    Instruction ptx(b);
    std::string to = ptx.input(copy.shared), from = boxOperand(ptx, copy);
    ptx.emit(formatv("cp.async.bulk.tensor.{0}d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     ".multicast::cluster [{1}], {2}, [{3}], {4};",
                     copy.coordinates.size(), to, from, ptx.input(signal), (1 << blocks) - 1));
  }

  /// The arrival has the block's scope. A wider one would first drain the thread's global stores.
  void arriveInBlock(Value signal, Value rank, Value active) override {
    Instruction map(b);
    std::string result = map.output(word), own = map.input(signal);
    Value remote = map.emitPure(
        formatv("mapa.shared::cluster.u32 {0}, {1}, {2};", result, own, map.input(rank)));
    Instruction ptx(b);
    std::string address = ptx.input(remote);
    ptx.emit(formatv("{0}mbarrier.arrive.shared::cluster.b64 _, [{1}];", ptx.predicate(active),
                     address));
  }

  void arriveInCluster(Value signal, int64_t blocks, Value active) override {
    call("bar.warp.sync", {}, i32(-1));
    Expr lane = Expr(b, threadId()) & 31;
    arriveInBlock(signal, lane & (blocks - 1), (lane < blocks) & active);
  }

  void bulkStore(const BulkCopy &copy) override {
    Instruction ptx(b);
    std::string to = boxOperand(ptx, copy);
    ptx.emit(formatv("cp.async.bulk.tensor.{0}d.global.shared::cta.bulk_group {1}, [{2}];",
                     copy.coordinates.size(), to, ptx.input(copy.shared)));
  }

  void warmChunks(Value global, Value bytes, bool isKept) override {
    Instruction ptx(b);
    std::string operands = "[" + ptx.input(global) + "], ";
    operands += ptx.input(bytes);
    if (isKept)
      operands += ", " + ptx.input(evicting("last"));
    ptx.emit(formatv("cp.async.bulk.prefetch.L2.global{0} {1};", isKept ? ".L2::cache_hint" : "",
                     operands));
  }

  void commitBulkStores() override { call("cp.async.bulk.commit.group", {}, {}); }

  void waitBulkStores(bool untilWritten) override {
    call(untilWritten ? "cp.async.bulk.wait.group" : "cp.async.bulk.wait.group.read", {}, i32(0));
  }

  void fenceShared() override { Instruction(b).emit("fence.proxy.async.shared::cta;"); }
  void fenceGlobal() override { Instruction(b).emit("fence.proxy.async.global;"); }

  Values mma(const MmaTypes &types, ValueRange lhs, ValueRange rhs,
             ValueRange accumulators) override {
    Values operands = llvm::to_vector(llvm::concat<Value>(lhs, rhs));
    std::string name = types.element.isF32() ? "m16n8k8.row.col.tf32" : "m16n8k16.row.col.bf16";
    if (types.element.isF16()) {
      name = "m16n8k16.row.col.f32.f32";
      for (Value &operand : operands)
        operand = LLVM::BitcastOp::create(b, VectorType::get(2, types.element), operand);
    } else if (types.element.isInteger()) {
      name = types.lhsUnsigned ? "m16n8k32.row.col.u8" : "m16n8k32.row.col.s8";
      if (types.lhsUnsigned != types.rhsUnsigned)
        name += types.rhsUnsigned ? ".u8" : ".s8";
    }
    llvm::append_range(operands, accumulators);
    return call("mma." + name, accumulators.getTypes(), operands);
  }

  Values beginAsyncMma(ValueRange registers) override {
    // The fence has no operands, so nothing else keeps LLVM from computing them after it.
    Values pinned;
    if (!registers.empty()) {
      Instruction ptx(b);
      ptx.updates(registers);
      pinned = ptx.emit("");
    }
    call("wgmma.fence.sync.aligned", {}, {});
    return pinned;
  }

  Values asyncMma(Type element, ValueRange lhsWords, const SharedOperand &lhs,
                  const SharedOperand &rhs, ValueRange accumulators, bool accumulates) override {
    Instruction ptx(b);
    std::string totals = ptx.updates(
        accumulates ? Values(accumulators)
                    : Values(accumulators.size(), LLVM::UndefOp::create(b, b.getF32Type())));
    std::string left = lhsWords.empty() ? ptx.input(descriptor(lhs)) : ptx.inputs(lhsWords);
    std::string right = ptx.input(descriptor(rhs)), transposes;
    unsigned bits = element.getIntOrFloatBitWidth();
    if (bits == 16 && lhsWords.empty())
      transposes += lhs.isDepthMajor ? ", 0" : ", 1";
    if (bits == 16)
      transposes += rhs.isDepthMajor ? ", 0" : ", 1";
    return ptx.emit(
        formatv("wgmma.mma_async.sync.aligned.m64n{0}k{1}.f32.{2}.{2} {3}, {4}, {5}, {6}, 1, 1{7};",
                2 * accumulators.size(), 256 / bits, floatName(element), totals, left, right,
                accumulates ? 1 : 0, transposes));
  }

  void commitAsyncMma() override { call("wgmma.commit_group.sync.aligned", {}, {}); }

  Values waitAsyncMma(ValueRange accumulators, int64_t pending) override {
    // Tying the accumulators keeps their uses below the wait.
    Instruction ptx(b);
    ptx.updates(accumulators);
    return ptx.emit(formatv("wgmma.wait_group.sync.aligned {0};", pending));
  }

  Value permuteBytes(Value low, Value high, uint32_t selectors) override {
    return call("prmt", word, {low, high, i32(selectors)}).front();
  }

  /// A selector with its top bit set picks its byte's sign, which is zero.
  Value lookUpNibbles(Value low, Value high, Value codes, int half) override {
    Value selectors = half ? Expr(b, codes) >> 16 : codes;
    return call("prmt", word, {low, high, selectors}).front();
  }

  Value dotBytes(Value lhs, Value rhs, Value total) override {
    return call("idp4a.s.s", word, {lhs, rhs, total}).front();
  }

  Type widenedType(Type /*format*/) override { return b.getF16Type(); }

  Values widenPair(Value codes, int half, Type format) override {
    Expr bits(b, codes);
    // ptxas folds `bfe` into the conversion of 4-bit floats, and a shift into that of 8-bit ones.
    // Version 13.0 gets the latter wrong if it can prove the word constant, as padding often is.
    if (half && (isa<Float4E2M1FNType>(format) || !comesFromSharedMemory(codes))) {
      int pairBits = 2 * static_cast<int>(format.getIntOrFloatBitWidth());
      Instruction ptx(b);
      std::string pair = ptx.output(word);
      bits = {b, ptx.emitPure(formatv("bfe.u32 {0}, {1}, {2}, {3};", pair, ptx.input(codes),
                                      pairBits * half, pairBits))};
    } else if (half) {
      bits = bits >> 16;
    }
    Value pair = bits.toUnsigned(16);
    Type halves = VectorType::get(2, b.getF16Type());
    return {LLVM::BitcastOp::create(
        b, word, call(floatName(format) + "x2.to.f16x2.rn", halves, pair).front())};
  }

  Value narrowFp8Pair(Value low, Value high, Type format) override {
    StringRef suffix = isa<Float4E2M1FNType>(format) ? "x2.rn.satfinite" : "x2.rn";
    return call("ff.to." + floatName(format) + suffix, b.getI16Type(), {high, low}).front();
  }

  Value narrowFinitePair(Value low, Value high) override {
    Instruction ptx(b);
    std::string result = ptx.output(word), upper = ptx.input(high);
    return ptx.emitPure(
        formatv("cvt.rn.satfinite.bf16x2.f32 {0}, {1}, {2};", result, upper, ptx.input(low)));
  }

  Value roundForMma(Value value) override {
    Instruction ptx(b);
    std::string result = ptx.output(word);
    return ptx.emitPure(formatv("cvt.rna.tf32.f32 {0}, {1};", result, ptx.input(value)));
  }

  Value approximate(Approximation function, Value value) override {
    static constexpr StringLiteral names[] = {"ex2.approx.ftz", "rcp.approx.ftz.f",
                                              "rsqrt.approx.f"};
    return call(names[static_cast<int>(function)], b.getF32Type(), value).front();
  }

private:
  Value i32(int64_t value) { return Expr::get(b, word, value); }

  Values call(const Twine &name, TypeRange types, ValueRange operands) {
    return callIntrinsic(b, "llvm.nvvm." + name, types, operands);
  }

  Value evicting(StringRef when) {
    Instruction ptx(b);
    return ptx.emitPure(formatv("createpolicy.fractional.L2::evict_{0}.b64 {1};", when,
                                ptx.output(b.getI64Type())));
  }

  static std::string boxOperand(Instruction &ptx, const BulkCopy &copy) {
    std::string map = ptx.input(copy.map);
    return "[" + map + ", " + ptx.inputs(copy.coordinates) + "]";
  }

  Value descriptor(const SharedOperand &operand) {
    return describeAt(b, operand.base, matrixDescriptorBits(operand));
  }

  ImplicitLocOpBuilder &b;
  Type word;
  std::unique_ptr<TensorMemoryUnit> tcgen05;
};

} // namespace

std::unique_ptr<Machine> tile::createNvvmMachine(ImplicitLocOpBuilder &builder,
                                                 const Target & /*target*/) {
  builder.getContext()->loadDialect<NVVM::NVVMDialect>();
  return std::make_unique<NvvmMachine>(builder);
}
