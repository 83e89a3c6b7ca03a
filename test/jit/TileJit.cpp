//===- TileJit.cpp - Compile in process, for tests that use ctypes --------===//

#include "test/jit/TileJit.h"

#include "compiler/driver/Bindings.h"
#include "compiler/report/Report.h"
#include "compiler/run/LoadedProgram.h"
#include "compiler/simulator/Simulator.h"

using namespace tile;

struct tile_jit {
  std::unique_ptr<LoadedProgram> program;
};

static std::string diagnostics;

tile_jit *tile_jit_compile(int argc, const char *const *argv) {
  diagnostics.clear();
  llvm::raw_string_ostream stream(diagnostics);
  llvm::SmallVector<const char *> arguments{"run"};
  arguments.append(argv, argv + argc);
  llvm::Expected<Options> options = parseOptions(arguments);
  if (!options) {
    stream << "tilec: error: " << llvm::toString(options.takeError()) << '\n';
    return nullptr;
  }
  Compilation compilation(std::move(*options), stream);
  llvm::LLVMContext context;
  mlir::FailureOr<HostCode> host = compilation.compile(context);
  if (failed(host))
    return nullptr;
  addBindings(*host, compilation.options());
  std::unique_ptr<LoadedProgram> program = LoadedProgram::load(compilation, std::move(*host));
  return program ? new tile_jit{std::move(program)} : nullptr;
}

const char *tile_jit_diagnostics() { return diagnostics.c_str(); }

void *tile_jit_lookup(tile_jit *program, const char *name) {
  return program->program->lookup(name);
}

void tile_jit_count_traffic(tile_jit *program, int processors) {
  Simulator &simulator = *program->program->simulator();
  simulator.traffic.emplace();
  simulator.processorCount = processors != 0 ? processors : Simulator().processorCount;
}

const char *tile_jit_take_traffic(tile_jit *program) {
  static std::string text;
  text.clear();
  llvm::raw_string_ostream stream(text);
  Simulator &simulator = *program->program->simulator();
  if (auto traffic = std::exchange(simulator.traffic, std::nullopt))
    report::printTrafficJson(*traffic, stream);
  simulator.processorCount = Simulator().processorCount;
  return text.c_str();
}

void tile_jit_destroy(tile_jit *program) { delete program; }
