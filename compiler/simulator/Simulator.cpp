//===- Simulator.cpp - Run lowered GPU code on the CPU, and check it ------===//

#include "compiler/simulator/Simulator.h"

#include "compiler/simulator/Cluster.h"
#include "compiler/simulator/Jit.h"
#include "compiler/simulator/Meter.h"
#include "compiler/simulator/amd/Amd.h"
#include "compiler/simulator/nvidia/Nvidia.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace tile {

struct Simulator::State {
  struct Kernel {
    std::shared_ptr<const std::string> bitcode;
    const sim::InstructionSet *instructions = nullptr;
    unsigned clusterBlocks = 1;
    std::unique_ptr<sim::CompiledKernel> compiled;
  };

  Error compile(StringRef symbol, Kernel &kernel) {
    if (kernel.compiled)
      return Error::success();
    if (!jit)
      if (Error error = sim::Jit::create().moveInto(jit))
        return error;
    return jit->compile({*kernel.bitcode, symbol}, symbol, *kernel.instructions)
        .moveInto(kernel.compiled);
  }

  StringMap<Kernel> kernels;
  std::unique_ptr<sim::Jit> jit;

  sim::Memory memory;
};

Simulator::Simulator() : state(std::make_unique<State>()) {}
Simulator::~Simulator() = default;

static Expected<const sim::InstructionSet *> instructionsFor(const Function &kernel) {
  const Triple &triple = kernel.getParent()->getTargetTriple();
  if (triple.isNVPTX())
    return &sim::nvidia::instructionSet();
  StringRef chip = kernel.getFnAttribute("target-cpu").getValueAsString();
  if (triple.isAMDGCN() && (chip == "gfx942" || chip == "gfx950"))
    return &sim::amd::instructionSet(chip == "gfx942" ? sim::amd::Chip::Gfx942
                                                      : sim::amd::Chip::Gfx950);
  return createStringError("error: cannot simulate code for '" + triple.str() +
                           "' with target-cpu '" + chip + "'");
}

Error Simulator::load(const Module &module) {
  auto bitcode = std::make_shared<std::string>();
  raw_string_ostream stream(*bitcode);
  WriteBitcodeToFile(module, stream);
  for (const Function &function : module) {
    if (!function.hasKernelCallingConv() || function.isDeclaration())
      continue;
    Expected<const sim::InstructionSet *> instructions = instructionsFor(function);
    if (!instructions)
      return instructions.takeError();
    unsigned clusterBlocks = 1;
    StringRef(function.getFnAttribute("nvvm.cluster_dim").getValueAsString())
        .consumeInteger(10, clusterBlocks);
    state->kernels[function.getName()] = {bitcode, *instructions, clusterBlocks, nullptr};
  }
  return Error::success();
}

void Simulator::addBuffer(StringRef name, const void *address, uint64_t bytes, bool writable) {
  state->memory.addBuffer(name, address, bytes, writable);
}

void Simulator::settleLastBuffer() { state->memory.settleLastBuffer(); }

void Simulator::clearBuffers() { state->memory.clearBuffers(); }

Error Simulator::encodeTensorMap(void *map, const TiledTensorMapArguments &arguments) {
  return sim::nvidia::encodeTensorMap(map, arguments);
}

Error Simulator::launch(StringRef symbol, uint64_t blocks, unsigned threads, unsigned sharedBytes,
                        void **parameters, bool overlapsEarlier) {
  auto found = state->kernels.find(symbol);
  if (found == state->kernels.end())
    return createStringError("error: no kernel '" + symbol + "' is loaded");
  State::Kernel &kernel = found->second;
  const sim::InstructionSet &instructions = *kernel.instructions;
  if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > instructions.maxThreads ||
      sharedBytes > instructions.maxSharedBytes)
    return createStringError(formatv("error: no device can launch '{0}' with {1} blocks of {2} "
                                     "threads and {3} bytes of shared memory",
                                     symbol, blocks, threads, sharedBytes));
  constexpr unsigned largestCluster = 8;
  if (kernel.clusterBlocks == 0 || kernel.clusterBlocks > largestCluster ||
      blocks % kernel.clusterBlocks != 0)
    return createStringError(
        formatv("error: no device can launch '{0}' with {1} blocks in clusters of {2}", symbol,
                blocks, kernel.clusterBlocks));
  if (Error error = state->compile(symbol, kernel))
    return error;
  const sim::CompiledKernel &code = *kernel.compiled;
  sim::BorrowedFibers borrowed;
  if (Error error = borrowed.fibers->reserve(kernel.clusterBlocks * threads, code.stackBytes))
    return error;

  for (const auto &[name, bytes] : code.globals)
    state->memory.addBuffer(name, bytes.data(), bytes.size(), /*writable=*/false,
                            /*isTensor=*/false);
  scope_exit dropGlobals([&] { state->memory.dropLastBuffers(code.globals.size()); });

  bool overlaps = overlapsEarlier ||
                  any_of(code.sites, [](const sim::Site &site) { return site.impliesOverlap; });
  sim::Launch launch{
      symbol,   instructions,        blocks, threads, {parameters, code.parameterCount},
      overlaps, kernel.clusterBlocks};
  sim::Meter meter;
  Traffic *counted = traffic ? &(*traffic)[symbol.str()] : nullptr;
  state->memory.meter = counted ? &meter : nullptr;
  if (counted) {
    ++counted->launches;
    counted->blocks += static_cast<int64_t>(blocks);
  }
  for (uint64_t index = 0; index < blocks; index += kernel.clusterBlocks) {
    state->memory.startCluster(kernel.clusterBlocks, sharedBytes);
    sim::Cluster cluster(launch, index, *borrowed.fibers, state->memory);
    if (Error error = cluster.run([&] { code.runThread(parameters); }))
      return error;
    if (counted)
      meter.finishCluster(instructions, *counted);
  }
  return Error::success();
}

} // namespace tile
