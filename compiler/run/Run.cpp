//===- Run.cpp - The command that calls a function on files ---------------===//

#include "compiler/run/Run.h"

#include "compiler/driver/Files.h"
#include "compiler/driver/Reporting.h"
#include "compiler/run/Arguments.h"
#include "compiler/run/LoadedProgram.h"
#include "compiler/run/Memory.h"
#include "compiler/simulator/Simulator.h"
#include "runtime/Program.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Regex.h"

#include <set>

using namespace llvm;

namespace tile {
namespace {

/// One call of an export, from choosing its arguments to collecting its outputs.
class Call {
public:
  Call(const Export &entry, LoadedProgram &program, Memory &memory, tile_device device)
      : entry(entry), memory(memory), device(device),
        function(
            *static_cast<tile_rt_function *>(program.lookup(functionTableSymbol(entry.name)))) {}

  /// The outputs' types and shapes may depend on the variant, so each is offered its own.
  Error plan(const Inputs &inputs) {
    SetVector<std::string, std::vector<std::string>, std::set<std::string>> reasons;
    for (auto [index, candidate] : enumerate(entry.variants)) {
      if (Error error = planArguments(candidate, inputs).moveInto(arguments)) {
        reasons.insert(toString(std::move(error)));
        continue;
      }
      describeArguments();
      tile_rt_function alone = function;
      alone.variants += index;
      alone.variant_count = 1;
      if (tile_rt_workspace(&alone, words.data(), nullptr, &workspaceBytes) == TILE_OK)
        return check(tile_rt_workspace(&function, words.data(), nullptr, &workspaceBytes));
      reasons.insert(lastError().str());
    }
    return createStringError((reasons.size() > 1 ? "no variant fits: " : "") + join(reasons, "; "));
  }

  Error run(Inputs &inputs) {
    for (auto [parameter, argument, tensor] : zip_equal(entry.parameters(), arguments, tensors)) {
      Array *given =
          inputs.arrays.contains(parameter.name) ? &inputs.arrays[parameter.name] : nullptr;
      if (Error error =
              argument.layout ? upload(given, *argument.layout, tensor) : Error::success())
        return error;
    }
    // Every float type reads these bytes as NaN, which shows up a read of unwritten scratch.
    tile_call call = tile_make_call(nullptr, nullptr, workspaceBytes);
    if (workspaceBytes > 0)
      if (Error error = memory.allocate(workspaceBytes, 0xff).moveInto(call.workspace))
        return error;
    if (Error error = check(tile_rt_call(&function, words.data(), &call)))
      return error;
    return memory.finish();
  }

  Expected<std::vector<OutputFile>> outputs(StringRef folder) {
    std::vector<OutputFile> files;
    for (auto [parameter, argument, tensor] : zip_equal(entry.parameters(), arguments, tensors)) {
      if (!parameter.written || !argument.layout)
        continue;
      Array array = *argument.layout;
      array.bytes.resize(*byteCount(array.shape, array.itemBytes()));
      if (!array.bytes.empty())
        if (Error error = memory.read(tensor.data, array.bytes))
          return error;
      files.push_back({(folder + "/" + parameter.name + ".npy").str(), printNpy(std::move(array))});
    }
    return files;
  }

private:
  void describeArguments() {
    tensors.assign(arguments.size(), tile_tensor());
    words.clear();
    for (auto [argument, tensor] : zip_equal(arguments, tensors)) {
      tensor =
          tile_strided(nullptr, device, argument.dtype, static_cast<int32_t>(argument.shape.size()),
                       argument.shape.data(), argument.strides.data());
      words.push_back(argument.layout ? reinterpret_cast<int64_t>(&tensor) : argument.scalar);
    }
  }

  /// An output that was not given starts as zeros.
  Error upload(Array *given, const Array &layout, tile_tensor &tensor) {
    int64_t bytes = *byteCount(layout.shape, layout.itemBytes());
    if (bytes == 0)
      return Error::success();
    if (Error error = memory.allocate(bytes, 0).moveInto(tensor.data))
      return error;
    if (!given)
      return Error::success();
    given->setUnitAxis(layout.unitAxis);
    return memory.write(tensor.data, std::exchange(given->bytes, {}));
  }

  /// Without the function's name, which the diagnostic's source line shows.
  StringRef lastError() const { return StringRef(tile_last_error()).substr(entry.name.size() + 2); }

  Error check(tile_status status) const {
    return status == TILE_OK ? Error::success() : createStringError(lastError());
  }

  const Export &entry;
  Memory &memory;
  tile_device device;
  const tile_rt_function &function;
  std::vector<Argument> arguments;
  std::vector<tile_tensor> tensors;
  std::vector<int64_t> words;
  size_t workspaceBytes = 0;
};

/// Each line of the report becomes a diagnostic, so that it shows its source line.
LogicalResult reportFault(StringRef report, mlir::Location function) {
  Regex form("^((.+):([0-9]+):([0-9]+): )?(error|note): (.*)$");
  std::optional<mlir::InFlightDiagnostic> error;
  for (StringRef line : split(report.rtrim(), '\n')) {
    SmallVector<StringRef> parts;
    bool matches = form.match(line, &parts);
    unsigned row = 0;
    unsigned column = 0;
    std::optional<mlir::Location> location;
    if (matches && to_integer(parts[3], row) && to_integer(parts[4], column))
      location = mlir::FileLineColLoc::get(function.getContext(), parts[2], row, column);
    std::string text = (matches ? parts[6] : line).str();
    if (error)
      error->attachNote(location) << text;
    else
      error.emplace(mlir::emitError(location.value_or(function), text));
  }
  return failure();
}

tile_device deviceFor(const Options &options) {
  StringRef target = options.targets.front();
  if (options.simulate || target == cpuTarget)
    return tile_cpu();
  return target.starts_with("gfx") ? tile_rocm(0) : tile_cuda(0);
}

Expected<std::unique_ptr<Memory>> memoryOn(tile_device device) {
  if (device.device_type == TILE_CPU)
    return Memory::onHost();
  return device.device_type == TILE_ROCM ? Memory::onHip() : Memory::onCuda();
}

Error callAndWrite(const Options &options, const Export &entry, LoadedProgram &program) {
  Expected<Inputs> inputs = readInputs(entry, options.bindings);
  if (!inputs)
    return inputs.takeError();
  tile_device device = deviceFor(options);
  Expected<std::unique_ptr<Memory>> memory = memoryOn(device);
  if (!memory)
    return createStringError(toString(memory.takeError()) + "; --simulate needs no GPU");
  Call call(entry, program, **memory, device);
  if (Error error = call.plan(*inputs))
    return error;
  if (Error error = call.run(*inputs))
    return error;
  if (options.output.empty())
    return Error::success();
  Expected<std::vector<OutputFile>> files = call.outputs(options.output);
  if (!files)
    return files.takeError();
  if (std::error_code failure = sys::fs::create_directories(options.output, true, sys::fs::all_all))
    return createStringError("cannot make '" + options.output + "': " + failure.message());
  return writeFiles(*files);
}

} // namespace

LogicalResult runOnFiles(Compilation &compilation) {
  const Options &options = compilation.options();
  if (options.output.empty() && options.report.empty())
    return mlir::emitError(compilation.nowhere(), "name a folder for the outputs with -o DIR");
  std::unique_ptr<LoadedProgram> program = LoadedProgram::load(compilation);
  if (!program)
    return failure();
  Expected<const Export *> entry = findExport(program->signatures().exports, options.entry);
  if (!entry)
    return compilation.report(entry.takeError());
  Simulator *simulator = program->simulator();
  if (simulator && options.processors != 0)
    simulator->processorCount = options.processors;
  if (simulator && !options.report.empty())
    simulator->traffic.emplace();
  Error error = callAndWrite(options, **entry, *program);
  if (!error && !options.report.empty())
    return printReport(compilation, outs(), simulator ? &*simulator->traffic : nullptr);
  if (!error)
    return success();
  std::string message = toString(std::move(error));
  if (!program->simulatorFault().empty())
    return reportFault(program->simulatorFault(), (*entry)->location);
  // A kernel's failed assert starts with its place.
  if (SmallVector<StringRef> parts; Regex("^([^:]+:[0-9]+:[0-9]+: )(.*)$").match(message, &parts))
    return reportFault((parts[1] + "error: " + parts[2]).str(), (*entry)->location);
  return mlir::emitError((*entry)->location, message);
}

} // namespace tile
