//===- Backend.cpp - From NVVM to LLVM IR and PTX -------------------------===//

#include "lowering/nvvm/Backend.h"

#include "lowering/scalar/ToLLVM.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace mlir;
using namespace tile;

/// Tiles are unrolled already and their accesses are as wide as they can be, so LLVM only has to
/// tidy up. Its loop and vector passes would cost seconds and undo the register allocation.
static constexpr StringLiteral llvmPasses =
    "function(sroa,early-cse,adce,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),correlated-propagation,early-cse,"
    "instcombine<no-verify-fixpoint>,simplifycfg,adce)";

namespace {
/// This pass of the back end is quadratic in a tile's addresses, and finds little that ptxas
/// misses.
struct SlowPassFilter : llvm::OptPassGate {
  bool shouldRunPass(StringRef name, StringRef /*unit*/) const override {
    return name != "Straight line strength reduction";
  }
  bool isEnabled() const override { return true; }
};
} // namespace

static std::unique_ptr<llvm::TargetMachine> createMachine(const Target &target) {
  static const llvm::Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target *const backend = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    // Pointers to shared memory of 32 bits save a register and an addition per address.
    llvm::cl::getRegisteredOptions().lookup("nvptx-short-ptr")->addOccurrence(0, "", "true");
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  return std::unique_ptr<llvm::TargetMachine>(
      backend->createTargetMachine(triple, target.name, "+ptx88", {}, llvm::Reloc::PIC_));
}

void tile::registerNvvmDialects(DialectRegistry &registry) {
  registry.insert<NVVM::NVVMDialect>();
  registerNVVMDialectTranslation(registry);
}

/// Sets the flags that MLIR's ops have no place for.
static void annotate(llvm::Function &function) {
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    if (llvm::is_contained(
            {llvm::Instruction::FAdd, llvm::Instruction::FSub, llvm::Instruction::FMul},
            instruction.getOpcode()))
      instruction.setHasAllowContract(true);
    if (auto *call = dyn_cast<llvm::CallInst>(&instruction); call && call->isInlineAsm())
      call->setConvergent();
  }
}

std::unique_ptr<llvm::Module> tile::translateNvvm(ModuleOp module, const Target &target,
                                                  bool lineInfo, llvm::LLVMContext &context) {
  if (failed(lowerToLLVMDialect(module)))
    return nullptr;
  if (lineInfo) {
    PassManager passes(module.getContext());
    passes.enableVerifier(false);
    passes.addPass(LLVM::createDIScopeForLLVMFuncOpPass());
    if (failed(passes.run(module)))
      return nullptr;
  }
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(target);
  std::unique_ptr<llvm::Module> translated = translateToLLVM(module, *machine, context);
  if (!translated)
    return nullptr;
  for (llvm::Function &function : *translated)
    annotate(function);
  runLLVMPasses(*translated, *machine, llvmPasses);
  return translated;
}

FailureOr<std::string> tile::emitPtx(const llvm::Module &module, const Target &target) {
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(target);
  SmallString<0> text;
  llvm::raw_svector_ostream out(text);
  llvm::legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, out, nullptr, llvm::CodeGenFileType::AssemblyFile))
    return failure();
  llvm::LLVMContext &context = module.getContext();
  llvm::OptPassGate &usual = context.getOptPassGate();
  SlowPassFilter filter;
  context.setOptPassGate(filter);
  passes.run(*llvm::CloneModule(module));
  context.setOptPassGate(usual);
  return text.str().str();
}
