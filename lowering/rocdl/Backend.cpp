//===- Backend.cpp - LLVM's back end for AMD GPUs -------------------------===//

#include "lowering/gpu/Backend.h"

#include "lowering/rocdl/Buffers.h"
#include "lowering/rocdl/Ordering.h"
#include "lowering/rocdl/RocdlMachine.h"

#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace tile;

static std::unique_ptr<llvm::TargetMachine> createTargetMachine(const Target &target) {
  static const llvm::Triple triple("amdgcn-amd-amdhsa");
  static const llvm::Target *const backend = [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  return std::unique_ptr<llvm::TargetMachine>(
      backend->createTargetMachine(triple, target.name, "", {}, llvm::Reloc::PIC_));
}

static void finishKernel(llvm::Function &kernel) {
  rocdl::shortenLiveRanges(kernel);
  rocdl::separateLdsLoads(kernel);
}

const Backend tile::rocdlBackend = {"rocdl",
                                    {"amdgcn", "hsaco"},
                                    registerROCDLDialectTranslation,
                                    createRocdlMachine,
                                    createTargetMachine,
                                    finishKernel};
