//===- Jit.cpp - Compile kernels for the host -----------------------------===//
//
// Kernels are long and run briefly, so code is generated with no optimisation.
//
//===----------------------------------------------------------------------===//

#include "compiler/simulator/Jit.h"

#include "compiler/simulator/Cluster.h"
#include "compiler/simulator/Rewrite.h"
#include "compiler/simulator/SiteBuilder.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;

namespace tile::sim {

// The host's code generator calls these for 16-bit floats, and not every C library has them.

template <typename Narrow>
static Narrow narrowed(APFloat value, const fltSemantics &semantics) {
  bool losesInfo = false;
  value.convert(semantics, APFloat::rmNearestTiesToEven, &losesInfo);
  return bit_cast<Narrow>(uint16_t(value.bitcastToAPInt().getZExtValue()));
}
static _Float16 floatToHalf(float value) {
  return narrowed<_Float16>(APFloat(value), APFloat::IEEEhalf());
}
static _Float16 doubleToHalf(double value) {
  return narrowed<_Float16>(APFloat(value), APFloat::IEEEhalf());
}
static float halfToFloat(_Float16 value) {
  return APFloat(APFloat::IEEEhalf(), APInt(16, bit_cast<uint16_t>(value))).convertToFloat();
}
// A bfloat is returned in the same register as a half.
static _Float16 doubleToBFloat(double value) {
  return narrowed<_Float16>(APFloat(value), APFloat::BFloat());
}
static _Float16 floatToBFloat(float value) {
  auto bits = bit_cast<uint32_t>(value);
  if (!std::isnan(value))
    bits += 0x7FFF + (bits >> 16 & 1);
  else if ((bits & 0xFFFF) != 0) // Mere moves come here too, and must keep every bit.
    bits |= 0x400000;
  return bit_cast<_Float16>(uint16_t(bits >> 16));
}

static Error defineSupport(orc::LLJIT &jit, orc::JITDylib &library) {
  orc::SymbolMap symbols;
  auto define = [&](StringRef name, auto *function) {
    symbols[jit.mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(function),
                                          JITSymbolFlags::Exported | JITSymbolFlags::Callable};
  };
  define(executeSymbol, Cluster::execute);
  define("__truncsfhf2", floatToHalf);
  define("__truncdfhf2", doubleToHalf);
  define("__extendhfsf2", halfToFloat);
  define("__truncsfbf2", floatToBFloat);
  define("__truncdfbf2", doubleToBFloat);
  return library.define(orc::absoluteSymbols(std::move(symbols)));
}

Jit::~Jit() = default;

Expected<std::unique_ptr<Jit>> Jit::create() {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  Expected<orc::JITTargetMachineBuilder> machine = orc::JITTargetMachineBuilder::detectHost();
  if (!machine)
    return machine.takeError();
  machine->setCodeGenOptLevel(CodeGenOptLevel::None);
  machine->setRelocationModel(Reloc::PIC_);
  machine->setCodeModel(CodeModel::Small);
  if (machine->getTargetTriple().isX86()) {
    // Their conversions to bfloat flush subnormal numbers, which a GPU's do not.
    machine->addFeatures({"-avx512f", "-avxneconvert"});
  }

  auto result = std::make_unique<Jit>();
  if (Error error = machine->createTargetMachine().moveInto(result->host))
    return error;
  if (Error error = orc::LLJITBuilder()
                        .setJITTargetMachineBuilder(*machine)
                        .setPlatformSetUp(orc::setUpInactivePlatform)
                        .create()
                        .moveInto(result->jit))
    return error;
  return result;
}

/// Room for every value to be spilled twice over, and for the models.
static size_t stackBytesFor(const Module &module) {
  size_t bytes = size_t(256) << 10;
  const DataLayout &layout = module.getDataLayout();
  for (const Function &function : module) {
    for (const Instruction &instruction : instructions(function)) {
      if (const auto *local = dyn_cast<AllocaInst>(&instruction))
        bytes += local->getAllocationSize(layout).value_or(TypeSize::getZero());
      if (instruction.getType()->isSized())
        bytes += 32 + 4 * layout.getTypeAllocSize(instruction.getType());
    }
  }
  return bytes;
}

Expected<std::unique_ptr<CompiledKernel>> Jit::compile(MemoryBufferRef bitcode, StringRef symbol,
                                                       const InstructionSet &instructions) {
  auto context = std::make_unique<LLVMContext>();
  context->setDiscardValueNames(true);
  std::unique_ptr<Module> module;
  if (Error error = getLazyBitcodeModule(bitcode, *context).moveInto(module))
    return error;
  Function *kernel = module->getFunction(symbol);
  for (Function &function : *module)
    if (&function != kernel && function.hasKernelCallingConv())
      function.deleteBody();
  if (Error error = module->materializeAll())
    return error;

  auto compiled = std::make_unique<CompiledKernel>();
  compiled->parameterCount = kernel->arg_size();
  if (Error error = rewriteForHost(*kernel, instructions, *host, compiled->sites))
    return error;
  compiled->stackBytes = stackBytesFor(*module);
  StringMap<size_t> globalSizes;
  for (GlobalVariable &global : module->globals()) {
    if (global.hasName() && global.hasInitializer() && !global.hasAppendingLinkage()) {
      global.setLinkage(GlobalValue::ExternalLinkage);
      global.setVisibility(GlobalValue::DefaultVisibility);
      globalSizes[global.getName()] =
          module->getDataLayout().getTypeAllocSize(global.getValueType());
    }
  }

  Expected<orc::JITDylib &> library = jit->createJITDylib(std::to_string(compiledCount++));
  if (!library)
    return library.takeError();
  if (Error error = defineSupport(*jit, *library))
    return error;
  if (Error error = jit->addIRModule(*library, {std::move(module), std::move(context)}))
    return error;
  Expected<orc::ExecutorAddr> entry = jit->lookup(*library, entrySymbol);
  if (!entry)
    return entry.takeError();
  compiled->runThread = entry->toPtr<void(void **)>();
  for (const auto &[name, bytes] : globalSizes) {
    Expected<orc::ExecutorAddr> address = jit->lookup(*library, name);
    if (!address)
      return address.takeError();
    compiled->globals[name] = {address->toPtr<char *>(), bytes};
  }
  return compiled;
}

} // namespace tile::sim
