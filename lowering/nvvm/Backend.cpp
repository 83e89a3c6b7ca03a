//===- Backend.cpp - LLVM's back end for PTX ------------------------------===//

#include "lowering/gpu/Backend.h"

#include "lowering/nvvm/LongKernels.h"
#include "lowering/nvvm/NvvmMachine.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace tile;

static std::unique_ptr<llvm::TargetMachine> createTargetMachine(const Target &target) {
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

static void registerDialects(DialectRegistry &registry) {
  registry.insert<NVVM::NVVMDialect>();
  registerNVVMDialectTranslation(registry);
}

const Backend tile::nvvmBackend = {
    "nvvm",       {"ptx", "cubin"}, registerDialects, createNvvmMachine, createTargetMachine,
    restrainPtxas};
