//===- Buffers.cpp - Buffer accesses, and loads straight into LDS ---------===//
//
// Scalar offsets stay 0, as does the immediate offset of a load into LDS:
// descriptions of the hardware differ on what they do.
//
//===----------------------------------------------------------------------===//

#include "lowering/rocdl/Buffers.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/MDBuilder.h"

using namespace mlir;
using namespace tile;
using namespace tile::rocdl;

static constexpr unsigned descriptorSpace = 8;
/// The last word of a descriptor: bytes without stride or swizzle, and a range check.
static constexpr int64_t rawBufferFlags = 0x27000;
static constexpr int64_t chunkBytes = 16;
/// The largest value of each counter means no wait.
static constexpr int64_t anyGlobalAccesses = 63, anyLdsAccesses = 15;

Value BufferUnit::makeRegion(Value base) {
  // Unless a descriptor is plainly in scalar registers, each access becomes a loop over lanes.
  Expr address(b, LLVM::PtrToIntOp::create(b, b.getI64Type(), base));
  auto half = [&](int shift) {
    Value own = (address >> shift).toUnsigned(32);
    return Expr(b, call("readfirstlane", word, own)).toUnsigned(64) << shift;
  };
  Value uniform = LLVM::IntToPtrOp::create(b, base.getType(), Value(half(0) | half(32)));
  return call(
      "make.buffer.rsrc", LLVM::LLVMPointerType::get(b.getContext(), descriptorSpace),
      {uniform, Expr::get(b, b.getI16Type(), 0), address.like(regionBytes), i32(rawBufferFlags)});
}

Type BufferUnit::typeOf(int64_t bytes) const {
  return bytes > 4 ? Type(VectorType::get(bytes / 4, word)) : b.getIntegerType(8 * bytes);
}

Values BufferUnit::loadAt(Value region, Value offset, int64_t bytes) {
  Value loaded = call("raw.ptr.buffer.load", typeOf(bytes), {region, offset, i32(0), i32(0)});
  return bytes > 4 ? splitVector(b, loaded) : Values{Expr(b, loaded).toUnsigned(32)};
}

void BufferUnit::storeAt(Value region, Value offset, ValueRange words, int64_t bytes) {
  Value stored = bytes > 4 ? joinVector(b, words) : Expr(b, words.front()).toUnsigned(8 * bytes);
  call("raw.ptr.buffer.store", {stored, region, offset, i32(0), i32(0)});
}

void BufferUnit::copyLanesAt(Value shared, Value region, Value offset) {
  hasCopies = true;
  call("raw.ptr.buffer.load.lds",
       {region, shared, i32(target.laneCopyBytes), offset, i32(0), i32(0), i32(0)});
}

void BufferUnit::copyLanes(Value shared, Value global, Value active) {
  hasCopies = true;
  call("global.load.lds",
       {orZeros(global, active), shared, i32(target.laneCopyBytes), i32(0), i32(0)});
}

void BufferUnit::wait(int64_t globalAccesses, int64_t ldsAccesses) {
  constexpr int64_t anyExports = 0x70;
  call("s.waitcnt",
       i32((globalAccesses & 15) | globalAccesses >> 4 << 14 | anyExports | ldsAccesses << 8));
}

void BufferUnit::waitCopies(int64_t pending) {
  wait(std::min(pending, anyGlobalAccesses - 1), anyLdsAccesses);
}

/// A block's global accesses pass through one cache in order, so they need no wait. The usual
/// barrier has none either, but for the one that its fence adds for loads into LDS.
void BufferUnit::barrier() {
  if (!hasCopies) {
    ROCDL::BarrierOp::create(b);
    return;
  }
  wait(anyGlobalAccesses, 0);
  call("s.barrier", {});
}

Value BufferUnit::orZeros(Value pointer, Value active) {
  constexpr StringLiteral name = "tile_zeros";
  auto global = module.lookupSymbol<LLVM::GlobalOp>(name);
  if (!global) {
    OpBuilder builder = OpBuilder::atBlockBegin(module.getBody());
    global = LLVM::GlobalOp::create(
        builder, module.getLoc(), LLVM::LLVMArrayType::get(b.getI8Type(), chunkBytes), false,
        LLVM::Linkage::Internal, name, b.getStringAttr(std::string(chunkBytes, '\0')),
        /*alignment=*/chunkBytes, globalSpace);
    // If LLVM knew the contents, it could turn the selects back into branches.
    global.setExternallyInitialized(true);
  }
  return LLVM::SelectOp::create(b, active, pointer, LLVM::AddressOfOp::create(b, global));
}

void rocdl::separateLdsLoads(llvm::Function &kernel) {
  SmallVector<llvm::Instruction *> copies, accesses;
  for (llvm::Instruction &instruction : llvm::instructions(kernel)) {
    auto isInLds = [](llvm::Value *operand) {
      return operand->getType()->isPointerTy() &&
             operand->getType()->getPointerAddressSpace() == sharedSpace;
    };
    if (!instruction.mayReadOrWriteMemory() || llvm::none_of(instruction.operands(), isInLds))
      continue;
    auto *call = dyn_cast<llvm::CallInst>(&instruction);
    bool isCopy = call && call->getCalledOperand()->getName().ends_with("load.lds");
    (isCopy ? copies : accesses).push_back(&instruction);
  }
  if (copies.empty())
    return;
  llvm::MDBuilder builder(kernel.getContext());
  llvm::MDNode *scopes = llvm::MDNode::get(
      kernel.getContext(),
      builder.createAliasScope("loads into LDS", builder.createAliasScopeDomain("tile")));
  for (llvm::Instruction *copy : copies)
    copy->setMetadata(llvm::LLVMContext::MD_alias_scope, scopes);
  for (llvm::Instruction *access : accesses)
    access->setMetadata(llvm::LLVMContext::MD_noalias, scopes);
}
