//===- Ptxas.cpp - NVIDIA's assembler, and where its output runs ----------===//

#include "compiler/driver/Ptxas.h"

#include "compiler/driver/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace tile {

Architecture architectureOf(StringRef target) {
  int64_t number = 0;
  target.consume_front("sm_");
  target.consumeInteger(10, number);
  // A suffix marks instructions that no other chip has.
  if (!target.empty())
    return {number, number, number};
  return {number, number / 10 * 10 + 9, std::numeric_limits<int64_t>::max()};
}

std::string findPtxas(StringRef option) {
  if (option == "none")
    return "";
  if (ErrorOr<std::string> found = sys::findProgramByName(option.empty() ? "ptxas" : option))
    return *found;
  if (!option.empty())
    return option.str();
  std::string path = sys::Process::GetEnv("CUDA_HOME").value_or("/usr/local/cuda") + "/bin/ptxas";
  return sys::fs::can_execute(path) ? path : "";
}

/// An ELF file ends with its tables of sections and segments.
static bool isCutShort(StringRef cubin) {
  if (!cubin.starts_with(ELF::ElfMagic))
    return false;
  auto file = expectedToOptional(object::ELF64LEFile::create(cubin));
  return !file || errorToBool(file->sections().takeError()) ||
         errorToBool(file->program_headers().takeError());
}

Expected<Assembled> runPtxas(StringRef program, StringRef ptx, StringRef target, bool lineInfo,
                             bool isVerbose) {
  if (program.empty())
    return createStringError("a cubin needs ptxas: put it on PATH, set CUDA_HOME or pass --ptxas");
  TemporaryFile input, output, log;
  if (Error error = input.create("ptx", ptx))
    return error;
  if (Error error = output.create("cubin"))
    return error;
  if (Error error = log.create("log"))
    return error;

  SmallVector<StringRef> arguments{program,      "--gpu-name", target,       "--warn-on-spills",
                                   input.path(), "-o",         output.path()};
  if (lineInfo)
    arguments.push_back("--generate-line-info");
  if (isVerbose)
    arguments.push_back("--verbose");
  std::string failure;
  int status = sys::ExecuteAndWait(program, arguments, std::nullopt, {"", log.path(), log.path()},
                                   0, 0, &failure);
  Expected<std::string> messages = readFile(log.path());
  if (!messages)
    return messages.takeError();
  if (status != 0 && failure.empty() && messages->empty())
    failure = "exit status " + std::to_string(status);
  if (status != 0)
    return createStringError("'" + program + "' failed for " + target + ": " +
                             StringRef(failure + *messages).trim());
  Expected<std::string> cubin = readFile(output.path());
  if (!cubin)
    return cubin.takeError();
  if (cubin->empty())
    return createStringError("'" + program + "' wrote no code for " + target);

  if (isCutShort(*cubin))
    return createStringError("'" + program + "' wrote only part of the code for " + target +
                             "; is there room for '" + output.path() + "'?");

  Assembled assembled{std::move(*cubin), {}};
  for (StringRef line : split(*messages, '\n')) {
    // Each line starts like "ptxas info    : ".
    StringRef notice = line.starts_with("ptxas") ? line.split(": ").second : line;
    if (!notice.trim().empty())
      assembled.notices.push_back(notice.trim().str());
  }
  return assembled;
}

} // namespace tile
