//===- Backend.cpp - LLVM's back end for AMD GPUs -------------------------===//

#include "lowering/gpu/Backend.h"

#include "lowering/rocdl/Buffers.h"
#include "lowering/rocdl/Ordering.h"
#include "lowering/rocdl/RocdlMachine.h"

#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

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

/// The scheduler is quadratic in a stretch of code that leaves it free to move many accesses.
static void boundSchedulingRegions(llvm::Function &kernel, Explainer explain) {
  constexpr int mostAccesses = 256, accessesOfPart = 64;
  for (llvm::BasicBlock &block : kernel) {
    auto accesses =
        llvm::filter_to_vector(llvm::make_pointer_range(block), [](llvm::Instruction *instruction) {
          return instruction->mayReadOrWriteMemory() &&
                 llvm::any_of(instruction->operands(), [](llvm::Value *operand) {
                   llvm::Type *type = operand->getType();
                   return type->isPointerTy() && type->getPointerAddressSpace() != sharedSpace;
                 });
        });
    if (accesses.size() <= mostAccesses)
      continue;
    for (size_t at = accessesOfPart; at < accesses.size(); at += accessesOfPart) {
      llvm::IRBuilder<> b(accesses[at]);
      b.CreateIntrinsic(llvm::Intrinsic::amdgcn_sched_barrier, {b.getInt32(0)});
    }
    explain("has " + Twine(accesses.size()) + " accesses in a row in each thread, and past " +
            Twine(mostAccesses) + " they are reordered only " + Twine(accessesOfPart) +
            " at a time");
  }
}

/// Instruction selection is quadratic in a block's length, and LLVM joins blocks that always follow
/// each other. So a branch that is never taken parts them.
static void cutLongBlocks(llvm::Function &kernel, Explainer explain) {
  constexpr size_t longestBlock = 5000, partLength = 500;
  for (llvm::BasicBlock *block : llvm::to_vector(llvm::make_pointer_range(kernel))) {
    auto body = llvm::to_vector(llvm::make_pointer_range(
        llvm::make_range(block->getFirstNonPHIOrDbgOrAlloca(), block->end())));
    if (body.size() <= longestBlock)
      continue;
    for (size_t at = (body.size() - 1) / partLength * partLength; at > 0; at -= partLength) {
      llvm::IRBuilder<> b(body[at]);
      llvm::Value *firstTrip = kernel.getArg(0);
      b.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(b.CreateIsNeg(firstTrip), body[at],
                                                       /*Unreachable=*/false));
      b.CreateIntrinsic(llvm::Intrinsic::amdgcn_sched_barrier, {b.getInt32(0)});
    }
    explain("has " + Twine(body.size()) + " instructions in a row, and past " +
            Twine(longestBlock) + " they are optimised only " + Twine(partLength) + " at a time");
  }
}

static void finishKernel(llvm::Function &kernel, Explainer explain) {
  rocdl::shortenLiveRanges(kernel);
  rocdl::separateLdsLoads(kernel);
  boundSchedulingRegions(kernel, explain);
  cutLongBlocks(kernel, explain);
}

const Backend tile::rocdlBackend = {"rocdl",
                                    {"amdgcn", "hsaco"},
                                    registerROCDLDialectTranslation,
                                    createRocdlMachine,
                                    createTargetMachine,
                                    finishKernel};
