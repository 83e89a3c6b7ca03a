//===- LoadedProgram.cpp - A file's functions, compiled into this process -===//

#include "compiler/run/LoadedProgram.h"

#include "compiler/run/SimulatedDriver.h"
#include "runtime/Debugging.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

using namespace llvm;

namespace tile {

static orc::SymbolMap runtimeSymbols(orc::LLJIT &jit, const tile_rt_driver *simulated) {
  orc::SymbolMap symbols;
  auto add = [&](StringRef name, auto *address) {
    symbols[jit.mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(address),
                                          JITSymbolFlags::Exported};
  };
  add("tile_last_error", &tile_last_error);
  add("tile_rt_call", &tile_rt_call);
  add("tile_rt_workspace", &tile_rt_workspace);
  add("tile_rt_load", &tile_rt_load);
  add("tile_rt_refuse", &tile_rt_refuse);
  add("tile_rt_scratch", &tile_rt_scratch);
  add("tile_rt_scratch_mark", &tile_rt_scratch_mark);
  add("tile_rt_scratch_release", &tile_rt_scratch_release);
  add("tile_rt_processors", &tile_rt_processors);
  add("tile_rt_place_arguments", &tile_rt_place_arguments);
  add("tile_rt_launch", &tile_rt_launch);
  add("tile_rt_print", &tile_rt_print);
  add("tile_rt_print_on_host", &tile_rt_print_on_host);
  add("tile_rt_cpu_fail", &tile_rt_cpu_fail);
  add("tile_rt_cpu_driver", &tile_rt_cpu_driver);
  add("tile_rt_cuda_driver", &tile_rt_cuda_driver);
  add("tile_rt_hip_driver", &tile_rt_hip_driver);
  if (simulated)
    add(simulatedDriverSymbol, simulated);
  // Nothing else of this process is visible, so what loads here also links against libc alone.
  add("memcpy", &memcpy);
  add("memmove", &memmove);
  add("memset", &memset);
  return symbols;
}

LoadedProgram::LoadedProgram() = default;

LoadedProgram::~LoadedProgram() {
  if (tables)
    tile_rt_unload(static_cast<const tile_rt_program *>(tables));
}

Error LoadedProgram::link(HostCode &host, TargetMachine &machine) {
  if (host.simulatedKernels) {
    simulated = std::make_unique<SimulatedDriver>();
    simulated->viewNames = host.viewNames;
    if (Error error = simulated->simulator.load(*host.simulatedKernels))
      return error;
  }
  Expected<std::unique_ptr<MemoryBuffer>> object = orc::SimpleCompiler(machine)(*host.module);
  if (!object)
    return object.takeError();
  if (Error error = orc::LLJITBuilder()
                        .setPlatformSetUp(orc::setUpInactivePlatform)
                        .setLinkProcessSymbolsByDefault(false)
                        .create()
                        .moveInto(jit))
    return error;
  if (Error error = jit->getMainJITDylib().define(
          orc::absoluteSymbols(runtimeSymbols(*jit, simulated.get()))))
    return error;
  if (Error error = jit->addObjectFile(std::move(*object)))
    return error;
  Expected<orc::ExecutorAddr> program = jit->lookup(programSymbol);
  if (!program)
    return program.takeError();
  tables = program->toPtr<void *>();
  return Error::success();
}

std::unique_ptr<LoadedProgram> LoadedProgram::load(Compilation &compilation) {
  LLVMContext context;
  FailureOr<HostCode> host = compilation.compile(context);
  return failed(host) ? nullptr : load(compilation, std::move(*host));
}

std::unique_ptr<LoadedProgram> LoadedProgram::load(Compilation &compilation, HostCode host) {
  std::unique_ptr<LoadedProgram> program(new LoadedProgram());
  if (failed(compilation.report(program->link(host, compilation.hostMachine()))))
    return nullptr;
  program->exported = std::move(host.signatures);
  return program;
}

void *LoadedProgram::lookup(StringRef symbol) {
  return expectedToOptional(jit->lookup(symbol)).value_or(orc::ExecutorAddr()).toPtr<void *>();
}

Simulator *LoadedProgram::simulator() { return simulated ? &simulated->simulator : nullptr; }

StringRef LoadedProgram::simulatorFault() const {
  return simulated ? StringRef(simulated->fault) : StringRef();
}

} // namespace tile
