//===- Backend.cpp - From one thread's code to LLVM IR and machine code ---===//

#include "lowering/gpu/Backend.h"

#include "lowering/gpu/NarrowIntegers.h"
#include "lowering/scalar/ToLLVM.h"

#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace mlir;
using namespace tile;

/// Tiles are unrolled already and their accesses are as wide as they can be, so LLVM only has to
/// tidy up. Its loop and vector passes would cost seconds and undo the register allocation.
static constexpr StringLiteral earlyPasses =
    "function(sroa,early-cse,adce,instcombine<no-verify-fixpoint>,simplifycfg)";
static constexpr StringLiteral latePasses =
    "function(instsimplify,early-cse,loop-mssa(loop-rotate,licm),correlated-propagation,early-cse,"
    "instcombine<no-verify-fixpoint>,simplifycfg,adce)";

namespace {
/// Straight-line strength reduction is quadratic in a tile's addresses, and finds little. That of
/// loops keeps a pointer for each row, which an assembler of virtual code is better off without.
struct SlowPassFilter : llvm::OptPassGate {
  explicit SlowPassFilter(bool isVirtual) : isVirtual(isVirtual) {}
  bool shouldRunPass(StringRef name, StringRef /*unit*/) const override {
    return name != "slsr" && !(isVirtual && name == "Loop Strength Reduction");
  }
  bool isEnabled() const override { return true; }
  bool isVirtual;
};
} // namespace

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
  // An assembler of virtual code never sees a fence, but leaves an addition without the flag alone.
  for (llvm::Instruction &fence : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto *call = dyn_cast<llvm::CallInst>(&fence);
    if (!call || call->getIntrinsicID() != llvm::Intrinsic::arithmetic_fence)
      continue;
    for (llvm::User *user : fence.users())
      if (auto *addition = dyn_cast<llvm::BinaryOperator>(user))
        addition->setHasAllowContract(false);
    fence.replaceAllUsesWith(fence.getOperand(0));
    fence.eraseFromParent();
  }
}

std::unique_ptr<llvm::Module> tile::translateKernels(ModuleOp module, const Target &target,
                                                     const GpuOptions &options,
                                                     llvm::LLVMContext &context) {
  if (failed(lowerToLLVMDialect(module)))
    return nullptr;
  std::unique_ptr<llvm::TargetMachine> machine = target.backend.createTargetMachine(target);
  if (options.lineInfo) {
    // PTX with line tables of its own would be assembled for a debugger, and be several times
    // slower.
    auto kind = machine->getTargetTriple().isNVPTX() ? LLVM::DIEmissionKind::DebugDirectivesOnly
                                                     : LLVM::DIEmissionKind::LineTablesOnly;
    PassManager passes(module.getContext());
    passes.enableVerifier(false);
    passes.addPass(LLVM::createDIScopeForLLVMFuncOpPass({kind}));
    if (failed(passes.run(module)))
      return nullptr;
  }
  std::unique_ptr<llvm::Module> translated = translateToLLVM(module, *machine, context);
  if (!translated)
    return nullptr;
  for (llvm::Function &function : *translated)
    annotate(function);
  exposeRangeClaims(*translated);
  runLLVMPasses(*translated, *machine, earlyPasses);
  llvm::for_each(*translated, narrowIntegers);
  runLLVMPasses(*translated, *machine, latePasses);
  dropRangeClaims(*translated);
  for (llvm::Function &function : *translated)
    if (function.hasKernelCallingConv())
      target.backend.finishKernel(function, [&](const Twine &text) {
        if (options.explain)
          emitRemark(module.lookupSymbol(function.getName())->getLoc())
              << target.name << ": " << function.getName() << " " << text;
      });
  return translated;
}

FailureOr<std::string> tile::generateCode(const llvm::Module &module, const Target &target,
                                          llvm::CodeGenFileType type) {
  std::unique_ptr<llvm::TargetMachine> machine = target.backend.createTargetMachine(target);
  SmallString<0> text;
  llvm::raw_svector_ostream out(text);
  llvm::legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, out, nullptr, type))
    return failure();
  llvm::LLVMContext &context = module.getContext();
  llvm::OptPassGate &usual = context.getOptPassGate();
  SlowPassFilter filter(machine->getTargetTriple().isNVPTX());
  context.setOptPassGate(filter);
  passes.run(*llvm::CloneModule(module));
  context.setOptPassGate(usual);
  std::string code = text.str().str();
  // ptxas takes an escaped quote in a file's name for the name's end.
  if (type == llvm::CodeGenFileType::AssemblyFile && !module.debug_compile_units().empty())
    for (size_t at = code.find("\\\""); at != std::string::npos; at = code.find("\\\"", at))
      code.replace(at, 2, "\\042");
  return code;
}
