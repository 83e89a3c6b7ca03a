//===- Options.cpp - The command line -------------------------------------===//
//
// Not llvm::cl: its options are global, and libLLVM's own would be accepted too.
//
//===----------------------------------------------------------------------===//

#include "compiler/driver/Options.h"

#include "compiler/driver/Stages.h"
#include "lowering/gpu/DeviceCode.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace tile {

static SmallVector<StringRef> targetNames() {
  SmallVector<StringRef> names{cpuTarget};
  append_range(names, gpuTargetNames());
  return names;
}

std::string helpText() {
  std::string stages;
  for (StringRef target : targetNames())
    stages += formatv("  {0,-8} {1}\n", target, join(stageNames(target), " "));
  return formatv(R"(usage: tilec FILE --target T[,T...] -o NAME.o|NAME.so [options]
       tilec FILE [--target T] --emit=STAGE [-o FILE] [options]
       tilec check FILE... [--target T[,T...]] [options]
       tilec FILE --target T[,T...] --explain|--report[=json] [options]
       tilec run FILE [--entry F] [--target T] [--simulate] [NAME=VALUE...] -o DIR [options]
       tilec bench|tune FILE [--entry F] [--target T] [NAME=VALUE...] [options]

Compiles a .tile file, or the tile dialect's MLIR text, to an object and the C header NAME.h.
`tilec check` reports errors and writes nothing; with --target, also what does not fit a chip.
`tilec run` calls one function on .npy or .safetensors files and writes its outputs to DIR.
`tilec bench` times one, and `tilec tune` searches for its fastest settings; see tilec tune --help.

options:
  --target T[,T...]  {0}
  -o PATH            where the output goes
  -D NAME=VALUE      override a constant
  --allow-unused-defines
                     accept a -D that names no constant, as when several files share options
  -I DIR             look for imports in DIR too
  --depfile PATH     write a Make rule that names every file read
  --tvm-ffi          also export each function through tvm-ffi's C interface
  --emit=STAGE       write that stage instead of an object
  --explain          report each kernel's plan, and each fast path not taken
  --report[=json]    print each GPU kernel's registers, occupancy and main loop; with
                     --simulate, also the bytes that it moves and its bank conflicts
  --lineinfo         keep source lines in GPU code, for profilers
  --ptxas PATH       the assembler to use, or "none" to embed PTX
  --tuning FILE      the tuning file, or "none"; by default the one beside FILE, if there is one
  -j, --jobs N       how many GPU kernels to compile at once; by default one a core, up to 8
  --entry F          the function to run, if the file exports several
  --simulate         run a GPU target's code on the CPU, and check it
  --processors N     how many multiprocessors the simulated device has; by default 4
  --version, --help

stages:
{1}
examples:
  tilec matmul.tile --target sm_90a,cpu -o matmul.o && cc main.c matmul.o
  tilec matmul.tile --target sm_90a,gfx950 -o matmul.so     # for Python's tilec.load
  tilec matmul.tile --target sm_90a --emit=ptx
  tilec run matmul.tile a=a.npy b=b.npy -o results
)",
                 join(targetNames(), ", "), stages);
}

/// The target for a chip that is named as other tools or its maker do. Empty if none is known.
static StringRef targetForChip(StringRef name) {
  std::string chip = name.lower();
  StringRef number = chip;
  unsigned architecture = 0;
  if ((number.consume_front("sm_") || number.consume_front("sm")) &&
      !number.consumeInteger(10, architecture) && architecture >= 80)
    return architecture == 90 ? "sm_90a" : architecture == 100 ? "sm_100a" : "sm_80";
  return StringSwitch<StringRef>(chip)
      .Case("a100", "sm_80")
      .Cases({"h100", "h200"}, "sm_90a")
      .Case("b200", "sm_100a")
      .StartsWith("mi300", "gfx942")
      .StartsWith("mi325", "gfx942")
      .StartsWith("mi35", "gfx950")
      .Default("");
}

static Error refuseTarget(StringRef name) {
  StringRef meant = targetForChip(name);
  return createStringError("unknown target '" + name + "'; " +
                           (meant.empty() ? "the targets are " + join(targetNames(), ", ")
                                          : "that chip runs the code of " + meant.str()));
}

static Error addTargets(Options &options, StringRef list) {
  SmallVector<StringRef> names;
  list.split(names, ',');
  for (StringRef name : names) {
    name = name.trim();
    if (!is_contained(targetNames(), name))
      return refuseTarget(name);
    if (!is_contained(options.targets, name))
      options.targets.push_back(name.str());
  }
  return Error::success();
}

static bool setFlag(Options &options, StringRef name) {
  if (name == "--help" || name == "-h")
    options.command = Options::Command::Help;
  else if (name == "--version")
    options.command = Options::Command::Version;
  else if (name == "--explain")
    options.explain = true;
  else if (name == "--report" || name == "--report=text" || name == "--report=json")
    options.report = name.ends_with("json") ? "json" : "text";
  else if (name == "--tvm-ffi")
    options.tvmFfi = true;
  else if (name == "--allow-unused-defines")
    options.frontend.allowsUnusedDefines = true;
  else if (name == "--lineinfo")
    options.lineInfo = true;
  else if (name == "--simulate")
    options.simulate = true;
  else
    return false;
  return true;
}

/// Reads `--name=value`, `-Xvalue`, or either name with the value in the next argument.
static Error setValue(Options &options, StringRef argument, ArrayRef<const char *> &rest) {
  bool isLong = argument.starts_with("--");
  auto [name, value] =
      isLong ? argument.split('=') : std::pair(argument.take_front(2), argument.substr(2));
  std::string *single = StringSwitch<std::string *>(name)
                            .Case("-o", &options.output)
                            .Case("--depfile", &options.depfile)
                            .Case("--emit", &options.emit)
                            .Case("--ptxas", &options.ptxas)
                            .Case("--tuning", &options.tuning)
                            .Case("--entry", &options.entry)
                            .Default(nullptr);
  if (name == "--report")
    return createStringError("--report is text or json, not '" + value + "'");
  if (!single && !is_contained({"--target", "--processors", "-D", "-I", "-j", "--jobs"}, name))
    return createStringError("unknown option '" + argument + "'; see tilec --help");
  if (name == argument && !rest.empty())
    value = rest.consume_front();
  if (value.empty())
    return createStringError(name + " needs a value");
  if (name == "--target")
    return addTargets(options, value);
  if (name == "-j" || name == "--jobs")
    return to_integer(value, options.jobs, 10) && options.jobs > 0 && options.jobs <= 1024
               ? Error::success()
               : createStringError(name + " takes a number from 1 to 1024, not '" + value + "'");
  if (name == "--processors")
    return to_integer(value, options.processors, 10) && options.processors > 0 &&
                   options.processors <= 65536
               ? Error::success()
               : createStringError(name + " takes a number from 1 to 65536, not '" + value + "'");
  if (single && !single->empty())
    return createStringError(name + " is given twice");
  if (single)
    *single = value;
  else
    (name == "-D" ? options.frontend.defines : options.frontend.includeDirs).push_back(value.str());
  return Error::success();
}

static Error addPositional(Options &options, StringRef argument) {
  auto [name, value] = argument.split('=');
  if (options.input.empty())
    options.input = argument;
  else if (options.command == Options::Command::Check)
    options.moreInputs.push_back(argument.str());
  else if (options.command != Options::Command::Run)
    return createStringError("expected one input file, got '" + options.input + "' and '" +
                             argument + "'");
  else if (name.empty() || value.empty())
    return createStringError("expected NAME=VALUE, got '" + argument + "'");
  else if (is_contained(make_first_range(options.bindings), name))
    return createStringError("'" + name + "' is given twice");
  else
    options.bindings.emplace_back(name, value);
  return Error::success();
}

static Error checkReport(const Options &options) {
  if (options.processors != 0 && !options.simulate)
    return createStringError("--processors is for --simulate");
  if (options.report.empty())
    return Error::success();
  if (!options.emit.empty())
    return createStringError("--report does not go with --emit");
  if (all_of(options.targets, [](StringRef target) { return target == cpuTarget; }))
    return createStringError("--report needs a GPU target: " + join(gpuTargetNames(), ", "));
  return Error::success();
}

static Error checkRun(Options &options) {
  if (options.targets.empty())
    options.targets.push_back(cpuTarget.str());
  if (options.targets.size() > 1)
    return createStringError("tilec run takes one target");
  if (!options.emit.empty())
    return createStringError("tilec run does not take --emit");
  if (options.simulate && options.targets.front() == cpuTarget)
    return createStringError("--simulate needs a GPU target: " + join(gpuTargetNames(), ", "));
  return Error::success();
}

static Error checkEmit(const Options &options) {
  if (is_contained(stageNames(""), options.emit) ||
      (options.emit == "host-llvm" && !options.targets.empty()))
    return Error::success();
  bool isOfOneTarget = any_of(targetNames(), [&](StringRef target) {
    return is_contained(stageNames(target), options.emit);
  });
  if (isOfOneTarget && options.targets.size() != 1)
    return createStringError("--emit=" + options.emit + " needs one --target");
  StringRef target = options.targets.empty() ? StringRef() : options.targets.front();
  if (is_contained(stageNames(target), options.emit))
    return Error::success();
  return createStringError("unknown stage '" + options.emit + "'; " +
                           (target.empty() ? "without a target" : "for " + target.str()) +
                           " the stages are " + join(stageNames(target), ", "));
}

static Error checkCompile(Options &options) {
  if (options.simulate || !options.entry.empty())
    return createStringError("--simulate and --entry are for tilec run");
  if (options.command == Options::Command::Check)
    return options.emit.empty() && options.output.empty()
               ? Error::success()
               : createStringError("tilec check writes nothing, so it takes neither -o nor --emit");
  if (!options.emit.empty())
    return checkEmit(options);
  if (options.targets.empty())
    return createStringError("say what to compile for with --target: " + join(targetNames(), ", "));
  StringRef output = options.output;
  if (output.empty() && !options.report.empty())
    return Error::success();
  if (output.empty() && options.explain) {
    options.command = Options::Command::Check;
    return Error::success();
  }
  if (!output.ends_with(".o") && !output.ends_with(".so"))
    return createStringError("name the output with -o NAME.o or -o NAME.so, or choose another kind "
                             "with --emit=STAGE");
  return Error::success();
}

Expected<Options> parseOptions(ArrayRef<const char *> arguments) {
  Options options;
  if (arguments.size() == 1 && StringRef(arguments.front()) == "help") {
    options.command = Options::Command::Help;
    return options;
  }
  if (!arguments.empty() && StringRef(arguments.front()) == "run") {
    options.command = Options::Command::Run;
    arguments.consume_front();
  } else if (!arguments.empty() && StringRef(arguments.front()) == "check") {
    options.command = Options::Command::Check;
    arguments.consume_front();
  }
  // A report on a simulation needs a run, whether or not its outputs are kept.
  if (any_of(arguments, [](StringRef word) { return word == "--simulate"; }) &&
      any_of(arguments, [](StringRef word) { return word.starts_with("--report"); }) &&
      options.command == Options::Command::Compile)
    options.command = Options::Command::Run;
  while (!arguments.empty()) {
    StringRef argument = arguments.consume_front();
    if (!setFlag(options, argument))
      if (Error error = argument.size() > 1 && argument.starts_with("-")
                            ? setValue(options, argument, arguments)
                            : addPositional(options, argument))
        return error;
    if (options.command == Options::Command::Help || options.command == Options::Command::Version)
      return options;
  }
  if (options.input.empty())
    return createStringError("no input file; see tilec --help");
  bool writesFile = options.command == Options::Command::Compile && !options.output.empty();
  if (!writesFile && (!options.depfile.empty() || options.tvmFfi))
    return createStringError(Twine(options.tvmFfi ? "--tvm-ffi" : "--depfile") +
                             " is for compiling, and needs -o");
  if (Error error = checkReport(options))
    return error;
  if (Error error =
          options.command == Options::Command::Run ? checkRun(options) : checkCompile(options))
    return error;
  return options;
}

} // namespace tile
