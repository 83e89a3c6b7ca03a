//===- Request.cpp - The command lines of `tilec tune` and `tilec bench` --===//

#include "compiler/tune/Request.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace tile {

StringRef measuringHelp() {
  return R"(usage: tilec bench FILE [--entry F] [--target T] [NAME=VALUE...] [--shape ...] [options]
       tilec tune FILE [--entry F] --target T [NAME=VALUE...] [--shape ...] [options]
       tilec tune FILE --collect RESULTS

`tilec bench` times a function. `tilec tune` searches its tune(...) values and schedule hints, and
keeps the fastest for each shape in a file beside FILE, which later builds read.

values:
  N=4096                          a size or a scalar
  x=x.npy, x=w.safetensors[:KEY]  a tensor from a file
  x=random[:TYPE][:LOW..HIGH]     a random tensor, as is any required input that is not given

options:
  --shape NAME=VALUE[,...]  one case to measure, with the values given outside it; may be repeated
  --prepare DIR             measure nothing, but write a folder in which ./measure does, anywhere
  --tuning FILE|none        another tuning file than the one beside FILE
  -D, -I, -j, --ptxas       as when compiling

options of tilec tune:
  --collect RESULTS         take in what ./measure wrote; may be repeated
  --candidates N            new candidates for each variant in a round (24)
  --rounds N                rounds of compiling and measuring, without --prepare (3)
  --only NAME[,...]         search just these constants, hints or loops
  --tolerance X             the relative error allowed in floats; 0 asks for the same bits

examples:
  tilec bench matmul.tile --target sm_90a M=4096 N=4096 K=4096 a=random:bf16
  tilec tune matmul.tile --target sm_90a N=8192 K=8192 --shape M=16 --shape M=8192
  tilec tune matmul.tile --target sm_90a M=16 N=8192 K=8192 --prepare job
  job/measure && tilec tune matmul.tile --collect job/results.txt
)";
}

static Error addShape(Request &request, StringRef list) {
  Bindings &shape = request.shapes.emplace_back();
  for (StringRef item : split(list, ',')) {
    auto [name, value] = item.trim().split('=');
    if (name.empty() || value.empty())
      return createStringError("--shape takes NAME=VALUE[,NAME=VALUE...], not '" + list + "'");
    if (is_contained(make_first_range(shape), name))
      return createStringError("'" + name + "' is given twice in '" + list + "'");
    shape.emplace_back(name, value);
  }
  return Error::success();
}

static Error setOwnOption(Request &request, StringRef name, StringRef value) {
  if (value.empty())
    return createStringError(name + " needs a value");
  if (name == "--shape")
    return addShape(request, value);
  if (name == "--prepare") {
    request.folder = value;
  } else if (!request.isTuning) {
    return createStringError(name + " is for tilec tune");
  } else if (name == "--collect") {
    request.results.push_back(value.str());
  } else if (name == "--only") {
    for (StringRef item : split(value, ','))
      request.only.push_back(item.str());
  } else if (name == "--tolerance") {
    if (!to_float(value, request.tolerance) || !(request.tolerance >= 0 && request.tolerance < 1))
      return createStringError("--tolerance takes a number from 0 up to 1, not '" + value + "'");
  } else if (unsigned &count = name == "--rounds" ? request.rounds : request.candidates;
             !to_integer(value, count, 10) || count < 1 || count > 10000) {
    return createStringError(name + " takes a number from 1 to 10000, not '" + value + "'");
  }
  return Error::success();
}

static Error checkSharedOptions(const Request &request, StringRef command, bool hasTarget) {
  const Options &options = request.options;
  if (options.simulate || !options.output.empty())
    return createStringError("tilec " + command + " takes neither --simulate nor -o");
  if (options.input == "-")
    return createStringError("tilec " + command + " needs a file, not the standard input");
  if (request.isTuning && options.tuning == "none")
    return createStringError("tilec tune needs a tuning file to write");
  if (request.isTuning && !hasTarget && !request.shapes.empty())
    return createStringError("say what to tune for with --target");
  return Error::success();
}

Expected<Request> parseRequest(ArrayRef<const char *> arguments) {
  Request request;
  StringRef command = arguments.consume_front();
  request.isTuning = command == "tune";
  SmallVector<const char *> shared{"run"};
  bool hasTarget = false;
  while (!arguments.empty()) {
    const char *argument = arguments.consume_front();
    auto [name, value] = StringRef(argument).split('=');
    hasTarget |= name == "--target";
    if (!is_contained({"--shape", "--prepare", "--collect", "--only", "--tolerance", "--rounds",
                       "--candidates"},
                      name)) {
      shared.push_back(argument);
      continue;
    }
    if (name == argument && !arguments.empty())
      value = arguments.consume_front();
    if (Error error = setOwnOption(request, name, value))
      return error;
  }
  if (Error error = parseOptions(shared).moveInto(request.options)) {
    std::string message = toString(std::move(error));
    if (StringRef rest = message; rest.consume_front("tilec run"))
      return createStringError("tilec " + command + rest);
    return createStringError(message);
  }
  request.wantsHelp = request.options.command != Options::Command::Run;
  if (request.wantsHelp)
    return request;

  const Bindings &common = request.options.bindings;
  if (request.shapes.empty() &&
      (request.results.empty() || !request.folder.empty() || !common.empty()))
    request.shapes.emplace_back();
  for (Bindings &shape : request.shapes)
    for (const auto &binding : common)
      if (!is_contained(make_first_range(shape), binding.first))
        shape.push_back(binding);
  if (Error error = checkSharedOptions(request, command, hasTarget))
    return error;
  return request;
}

} // namespace tile
