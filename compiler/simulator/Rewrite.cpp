//===- Rewrite.cpp - Turn a device module into one that the host can run --===//
//
// Expects:  optimised IR whose only shared memory is the dynamic array.
// Ensures:  every access to shared or global memory, target intrinsic and piece of inline assembly
//           is a call to a site. A shared pointer is a small integer, as on the device.
// Leaves:   arithmetic, control flow, and accesses to a thread's own memory and to constants.
//
//===----------------------------------------------------------------------===//

#include "compiler/simulator/Rewrite.h"

#include "compiler/simulator/Debugging.h"
#include "compiler/simulator/Fusion.h"
#include "compiler/simulator/LateResults.h"
#include "compiler/simulator/Memory.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/LowerMemIntrinsics.h"

using namespace llvm;

namespace tile::sim {

// NVPTX and AMDGPU agree on these.
static constexpr unsigned genericAddressSpace = 0;
static constexpr unsigned sharedAddressSpace = 3;

static constexpr unsigned addressSlot = firstFreeSlot;
static constexpr unsigned dataSlot = firstFreeSlot + 1;

static Error unsupported(const Site &site, const Twine &reason) {
  return createStringError(locationPrefix(site.location) + "error: cannot simulate '" + site.name +
                           "': " + reason);
}

//===----------------------------------------------------------------------===//
// Loads, stores and atomics
//===----------------------------------------------------------------------===//

/// Whether `pointer` is into a local variable, a constant table or a parameter.
static bool isPrivate(const Value *pointer) {
  SmallVector<const Value *> objects;
  getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  return all_of(objects, [](const Value *object) {
    const auto *argument = dyn_cast<Argument>(object);
    return isa<AllocaInst, GlobalVariable>(object) || (argument && argument->hasByValAttr());
  });
}

namespace {
/// All that is known of an access before it runs.
struct AccessShape {
  unsigned addressSpace;
  uint64_t bytes;
  uint64_t alignment;

  Span in(const Thread &thread) const {
    uint64_t address = thread.frame[addressSlot];
    if (addressSpace == sharedAddressSpace)
      return {Space::Shared, uint32_t(address), bytes, alignment};
    // No host allocation lies as low as a shared address that was cast to a generic one.
    bool isShared = addressSpace == genericAddressSpace && address >= Memory::sharedBase &&
                    address < Memory::sharedBase + thread.block.launch.instructions.maxSharedBytes;
    return {isShared ? Space::Shared : Space::Global, address, bytes, alignment};
  }
};
} // namespace

static void rewriteAccess(SiteBuilder &builder, Instruction &access, Use &pointer, Type *type,
                          Align alignment) {
  if (isPrivate(pointer))
    return;
  AccessShape shape{pointer->getType()->getPointerAddressSpace(),
                    access.getDataLayout().getTypeStoreSize(type), alignment.value()};
  Site &site = builder.startSite(access, access.getOpcodeName());
  builder.storeSlot(addressSlot, pointer);

  if (access.isAtomic()) {
    site.isAtomic = true;
    site.model = [shape](Thread &thread) {
      char *host = thread.block.memory.update(thread, shape.in(thread));
      thread.frame[addressSlot] = reinterpret_cast<uintptr_t>(host);
    };
    builder.execute(site);
    pointer.set(builder.loadSlot(addressSlot, pointer->getType()));
    return;
  }
  if (auto *store = dyn_cast<StoreInst>(&access)) {
    site.model = [shape](Thread &thread) {
      thread.block.memory.write(thread, shape.in(thread), thread.frame + dataSlot,
                                thread.knowledge.now());
    };
    builder.storeSlot(dataSlot, store->getValueOperand());
    builder.execute(site);
  } else {
    site.model = [shape](Thread &thread) {
      const char *data = thread.block.memory.read(thread, shape.in(thread), thread.knowledge.now());
      std::memcpy(thread.frame + dataSlot, data, shape.bytes);
    };
    builder.execute(site);
    access.replaceAllUsesWith(builder.loadSlot(dataSlot, type));
  }
  access.eraseFromParent();
}

/// The optimiser merges runs of stores into these.
static void expandBlockMoves(Function &function) {
  SmallVector<MemIntrinsic *> moves;
  for (Instruction &instruction : instructions(function))
    if (auto *move = dyn_cast<MemIntrinsic>(&instruction))
      moves.push_back(move);
  TargetTransformInfo anyTarget(function.getDataLayout());
  for (MemIntrinsic *move : moves) {
    if (auto *fill = dyn_cast<MemSetInst>(move))
      expandMemSetAsLoop(fill);
    else if (auto *copy = dyn_cast<MemCpyInst>(move))
      expandMemCpyAsLoop(copy, anyTarget);
    else if (!expandMemMoveAsLoop(cast<MemMoveInst>(move), anyTarget))
      continue;
    move->eraseFromParent();
  }
}

//===----------------------------------------------------------------------===//
// Target intrinsics and inline assembly
//===----------------------------------------------------------------------===//

static SmallVector<Type *> resultTypes(const CallInst &call) {
  if (auto *results = dyn_cast<StructType>(call.getType()))
    return SmallVector<Type *>(results->elements());
  return SmallVector<Type *>(call.getType()->isVoidTy() ? 0 : 1, call.getType());
}

static StringRef floatTypeName(Type *type) {
  bool isPair = type->isVectorTy();
  if (type->getScalarType()->isHalfTy())
    return isPair ? "f16x2" : "f16";
  if (type->getScalarType()->isBFloatTy())
    return isPair ? "bf16x2" : "bf16";
  return type->isFloatTy() ? "f32" : "";
}

/// For each argument, the result that it is tied to.
static SmallVector<std::optional<unsigned>> findTies(const CallInst &call) {
  SmallVector<std::optional<unsigned>> ties(call.arg_size());
  if (const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand())) {
    size_t resultCount = resultTypes(call).size();
    for (auto [result, constraint] : enumerate(assembly->ParseConstraints()))
      if (constraint.Type == InlineAsm::isOutput && constraint.hasMatchingInput())
        ties[constraint.MatchingInput - resultCount] = result;
  }
  return ties;
}

/// Keeps aggregates out of the code, since the fast instruction selector gives up on them.
static void replaceResults(SiteBuilder &builder, CallInst &call, ArrayRef<Value *> results) {
  for (User *user : make_early_inc_range(call.users())) {
    if (auto *extract = dyn_cast<ExtractValueInst>(user)) {
      extract->replaceAllUsesWith(results[extract->getIndices().front()]);
      extract->eraseFromParent();
    }
  }
  if (!call.use_empty()) {
    Value *whole = results.front();
    if (call.getType()->isStructTy()) {
      whole = PoisonValue::get(call.getType());
      for (auto [index, result] : enumerate(results))
        whole = builder.CreateInsertValue(whole, result, index);
    }
    call.replaceAllUsesWith(whole);
  }
  call.eraseFromParent();
}

static Error rewriteTargetCall(SiteBuilder &builder, CallInst &call,
                               const InstructionSet &instructions,
                               SmallVectorImpl<LateCall> &lateCalls) {
  TargetCall target;
  target.isAssembly = call.isInlineAsm();
  if (target.isAssembly)
    target.text = cast<InlineAsm>(call.getCalledOperand())->getAsmString();
  else
    target.text = Intrinsic::getBaseName(call.getIntrinsicID());
  Site &site = builder.startSite(call, target.text);

  SmallVector<Type *> types = resultTypes(call);
  target.resultCount = types.size();
  target.resultType = floatTypeName(call.getType());
  for (Value *argument : call.args())
    types.push_back(argument->getType());
  unsigned slot = firstFreeSlot;
  for (Type *type : types) {
    unsigned bits = call.getDataLayout().getTypeSizeInBits(type);
    if (type->isPointerTy() && type->getPointerAddressSpace() == sharedAddressSpace)
      bits = 32;
    target.values.push_back(
        {slot, maskTrailingOnes<uint64_t>(std::min(bits, 64U)), 0, unsigned(divideCeil(bits, 8))});
    slot += divideCeil(bits, 64);
  }
  MutableArrayRef<Operand> arguments =
      MutableArrayRef(target.values).drop_front(target.resultCount);
  SmallVector<std::optional<unsigned>> ties = findTies(call);
  for (auto [argument, operand, tie] : zip(call.args(), arguments, ties)) {
    if (tie)
      operand = target.values[*tie];
    else if (auto *constant = dyn_cast<ConstantInt>(argument);
             constant && argument->getType()->isIntegerTy() && constant->getBitWidth() <= 64)
      operand = {discardedOperand.slot, 0, constant->getZExtValue(), operand.bytes};
  }
  if (Error error = instructions.decode(target, site))
    return unsupported(site, toString(std::move(error)));

  LateCall late;
  late.results.resize(target.resultCount);
  for (auto [argument, operand, tie] : zip(call.args(), arguments, ties)) {
    if (tie && site.passesThrough)
      late.results[*tie] = builder.CreateBitCast(argument, types[*tie]);
    else if (tie)
      late.accumulators.push_back(builder.storeSlot(operand.slot, argument));
    else if (operand.mask != 0 && site.model)
      builder.storeSlot(operand.slot, argument);
  }
  if (site.model)
    late.call = builder.execute(site);
  for (auto [result, operand, type] : zip(late.results, target.values, types))
    if (!result)
      result = builder.loadSlot(operand.slot, type);
  replaceResults(builder, call, late.results);
  if (site.hasLateResults)
    lateCalls.push_back(std::move(late));
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Functions and modules
//===----------------------------------------------------------------------===//

static void reportIfReached(SiteBuilder &builder, Instruction &instruction, StringRef name) {
  Site &site = builder.startSite(instruction, name);
  site.model = [](Thread &thread) { thread.fail("the kernel traps"); };
  builder.execute(site);
}

/// A GPU gives some value for a division by zero or one that overflows, where the host would trap.
static void guardDivision(SiteBuilder &builder, Instruction &division, bool isSigned) {
  Value *divisor = division.getOperand(1);
  Type *type = divisor->getType();
  builder.SetInsertPoint(&division);
  Value *traps = builder.CreateIsNull(divisor);
  if (isSigned && !isa<Constant>(divisor)) {
    Value *least = ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
    traps = builder.CreateOr(
        traps, builder.CreateAnd(builder.CreateICmpEQ(division.getOperand(0), least),
                                 builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type))));
  }
  division.setOperand(1, builder.CreateSelect(traps, ConstantInt::get(type, 1), divisor));
}

static void rewriteFence(SiteBuilder &builder, FenceInst &fence,
                         const InstructionSet &instructions) {
  StringRef scope = fence.getContext().getSyncScopeName(fence.getSyncScopeID()).value_or("");
  if (instructions.release && isReleaseOrStronger(fence.getOrdering()) &&
      !scope.starts_with("singlethread") && !scope.starts_with("wavefront")) {
    Site &site = builder.startSite(fence, "fence");
    site.model = instructions.release;
    builder.execute(site);
  }
  fence.eraseFromParent();
}

static Error rewriteCall(SiteBuilder &builder, CallInst &call, const InstructionSet &instructions,
                         SmallVectorImpl<LateCall> &lateCalls) {
  Function *callee = call.getCalledFunction();
  if (call.isInlineAsm() || (callee && callee->isTargetIntrinsic()))
    return rewriteTargetCall(builder, call, instructions, lateCalls);
  if (call.getIntrinsicID() == Intrinsic::trap) {
    reportIfReached(builder, call, "trap");
    return Error::success();
  }
  auto *intrinsic = dyn_cast<IntrinsicInst>(&call);
  bool isHostCode =
      intrinsic ? intrinsic->isAssumeLikeIntrinsic() || intrinsic->onlyAccessesInaccessibleMemory()
                : callee && !callee->isDeclaration();
  if (!isHostCode)
    return unsupported(builder.startSite(call, call.getCalledOperand()->getName()),
                       "there is no model of it");
  call.setAttributes({});
  call.setCallingConv(CallingConv::C);
  return Error::success();
}

static Error rewriteFunction(Function &function, const InstructionSet &instructionSet,
                             std::deque<Site> &sites) {
  expandBlockMoves(function);
  // Weak handles, because rewriting a call erases the instructions that take its results apart.
  SmallVector<WeakVH> originals;
  for (Instruction &instruction : instructions(function))
    originals.emplace_back(&instruction);

  SiteBuilder builder(function, sites);
  rewriteDebugCalls(builder, function);
  SmallVector<LateCall> lateCalls;
  for (Value *original : originals) {
    auto *instruction = cast_if_present<Instruction>(original);
    if (!instruction)
      continue;
    unsigned opcode = instruction->getOpcode();
    if (auto *load = dyn_cast<LoadInst>(instruction)) {
      rewriteAccess(builder, *load, load->getOperandUse(0), load->getType(), load->getAlign());
    } else if (auto *store = dyn_cast<StoreInst>(instruction)) {
      rewriteAccess(builder, *store, store->getOperandUse(1), store->getValueOperand()->getType(),
                    store->getAlign());
    } else if (auto *update = dyn_cast<AtomicRMWInst>(instruction)) {
      rewriteAccess(builder, *update, update->getOperandUse(0), update->getType(),
                    update->getAlign());
    } else if (auto *swap = dyn_cast<AtomicCmpXchgInst>(instruction)) {
      rewriteAccess(builder, *swap, swap->getOperandUse(0), swap->getNewValOperand()->getType(),
                    swap->getAlign());
    } else if (auto *fence = dyn_cast<FenceInst>(instruction)) {
      rewriteFence(builder, *fence, instructionSet);
    } else if (instruction->isIntDivRem()) {
      guardDivision(builder, *instruction,
                    opcode == Instruction::SDiv || opcode == Instruction::SRem);
    } else if (opcode == Instruction::Unreachable) {
      reportIfReached(builder, *instruction, "unreachable");
    } else if (auto *call = dyn_cast<CallInst>(instruction)) {
      if (Error error = rewriteCall(builder, *call, instructionSet, lateCalls))
        return error;
    }
  }
  checkLateResults(builder, lateCalls);
  return Error::success();
}

/// Where the fast instruction selector gives up, the slow one takes over the rest of the block, in
/// more than linear time.
static void splitLongBlocks(Function &function) {
  constexpr unsigned longest = 64;
  for (BasicBlock *block : to_vector(make_pointer_range(function))) {
    SmallVector<Instruction *> cuts;
    unsigned length = 0;
    for (Instruction &instruction : *block) {
      if (isa<PHINode, AllocaInst>(instruction)) {
        length = 0;
        cuts.clear();
      } else if (++length > longest && !isa<GetElementPtrInst>(instruction.getPrevNode())) {
        cuts.push_back(&instruction);
        length = 0;
      }
    }
    for (Instruction *cut : reverse(cuts))
      block->splitBasicBlock(cut);
  }
}

static Error placeSharedArray(Module &module) {
  for (GlobalVariable &global : make_early_inc_range(module.globals())) {
    if (global.getAddressSpace() != sharedAddressSpace)
      continue;
    if (!global.isDeclaration())
      return createStringError("error: cannot simulate the static shared array '" +
                               global.getName() + "'");
    Constant *base = ConstantInt::get(Type::getInt64Ty(module.getContext()), Memory::sharedBase);
    global.replaceAllUsesWith(ConstantExpr::getIntToPtr(base, global.getType()));
    global.eraseFromParent();
  }
  return Error::success();
}

static void addEntry(Function &kernel) {
  IRBuilder<> builder(kernel.getContext());
  Function *entry =
      Function::Create(FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
                       Function::ExternalLinkage, entrySymbol, kernel.getParent());
  builder.SetInsertPoint(BasicBlock::Create(kernel.getContext(), "", entry));
  SmallVector<Value *> arguments;
  for (Argument &parameter : kernel.args()) {
    Value *address = builder.CreateLoad(
        builder.getPtrTy(),
        builder.CreateConstGEP1_64(builder.getPtrTy(), entry->getArg(0), parameter.getArgNo()));
    arguments.push_back(parameter.hasByValAttr()
                            ? builder.CreateAddrSpaceCast(address, parameter.getType())
                            : builder.CreateAlignedLoad(parameter.getType(), address, Align()));
  }
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
}

Error rewriteForHost(Function &kernel, const InstructionSet &instructions,
                     const TargetMachine &host, std::deque<Site> &sites) {
  Module &module = *kernel.getParent();
  module.setTargetTriple(host.getTargetTriple());
  module.setDataLayout(host.createDataLayout());
  if (Error error = placeSharedArray(module))
    return error;
  auto isDefined = [](Function &function) { return !function.isDeclaration(); };
  for (Function &function : make_filter_range(module, isDefined))
    if (Error error = rewriteFunction(function, instructions, sites))
      return error;

  StripDebugInfo(module);
  addEntry(kernel);
  for (Function &function : make_filter_range(module, isDefined)) {
    function.setAttributes({});
    function.setDoesNotThrow();
    function.setCallingConv(CallingConv::C);
    fuseMultiplies(function);
    splitLongBlocks(function);
  }
  // Its name could be that of a library function which the host's code generator calls.
  kernel.setName("tile.simulator.kernel");
  return Error::success();
}

} // namespace tile::sim
