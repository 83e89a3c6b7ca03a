//===- CpuCode.cpp - The cpu target's pipeline ----------------------------===//

#include "lowering/cpu/CpuCode.h"

#include "dialects/tile/Tile.h"
#include "lowering/cpu/Debugging.h"
#include "lowering/cpu/Passes.h"
#include "lowering/scalar/ToLLVM.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;

namespace tile {

static LogicalResult convertToLLVM(ModuleOp module) {
  expandForHost(module);
  cpu::splitLongKernels(module);
  if (failed(lowerToLLVMDialect(module)))
    return failure();
  cpu::returnAfterFailures(module);
  return success();
}

namespace {

struct Stage {
  llvm::StringLiteral name;
  llvm::StringLiteral passName;
  llvm::StringLiteral description;
  LogicalResult (*run)(ModuleOp);
};

constexpr Stage stages[] = {
    {"loops", "tile-cpu-lower-to-loops", "Lower kernels to loops over buffers", cpu::lowerToLoops},
    {"arena", "tile-cpu-place-buffers", "Place buffers in a thread's arena", cpu::placeBuffers},
    {"x86", "tile-cpu-convert-to-llvm", "Convert to the LLVM dialect, for any x86-64",
     convertToLLVM},
};

/// Enough to vectorise plain loop nests, in a fraction of the standard pipeline's time.
constexpr llvm::StringLiteral llvmPasses =
    "function(simplifycfg,early-cse,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),simplifycfg,loop-vectorize,"
    "instcombine<no-verify-fixpoint>,simplifycfg,adce)";

class StagePass : public PassWrapper<StagePass, OperationPass<ModuleOp>> {
public:
  explicit StagePass(const Stage &stage) : stage(stage) {}

  StringRef getArgument() const override { return stage.passName; }
  StringRef getDescription() const override { return stage.description; }
  void getDependentDialects(DialectRegistry &registry) const override {
    registerCpuDialects(registry);
  }
  void runOnOperation() override {
    if (failed(stage.run(getOperation())))
      signalPassFailure();
  }

private:
  const Stage &stage;
};

} // namespace

ArrayRef<llvm::StringLiteral> cpuStageNames() {
  static const auto names =
      llvm::map_to_vector(stages, [](const Stage &stage) { return stage.name; });
  return names;
}

LogicalResult lowerCpuKernels(ModuleOp module, StringRef lastStage) {
  PassManager passes(module.getContext());
  for (const Stage &stage : stages) {
    passes.addPass(std::make_unique<StagePass>(stage));
    if (stage.name == lastStage)
      break;
  }
  return passes.run(module);
}

FailureOr<CpuCode> compileCpuKernels(ModuleOp module, llvm::LLVMContext &context) {
  OwningOpRef<ModuleOp> lowered = module.clone();
  if (failed(lowerCpuKernels(*lowered, cpuStageNames().back())))
    return failure();

  CpuCode code;
  module.walk([&](PrintOp print) {
    code.printing.insert(print->getParentOfType<func::FuncOp>().getName());
  });
  for (auto kernel : lowered->getOps<LLVM::LLVMFuncOp>()) {
    if (kernel.isExternal())
      continue;
    if (Attribute bytes = kernel->removeAttr(cpu::arenaBytesAttr))
      code.arenaBytes[kernel.getName()] = cast<IntegerAttr>(bytes).getInt();
    kernel.setNoUnwind(true);
  }
  std::unique_ptr<llvm::TargetMachine> machine = createHostMachine();
  code.module = translateToLLVM(*lowered, *machine, context);
  if (!code.module)
    return failure();
  runLLVMPasses(*code.module, *machine, llvmPasses);
  return code;
}

void registerCpuDialects(DialectRegistry &registry) {
  registry.insert<TileDialect>();
  registerScalarDialects(registry);
}

void registerCpuPasses() {
  for (const Stage &stage : stages)
    registerPass([&stage] { return std::make_unique<StagePass>(stage); });
}

} // namespace tile
