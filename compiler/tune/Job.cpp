//===- Job.cpp - A folder that measures, here or on another machine -------===//

#include "compiler/tune/Job.h"

#include "compiler/measure/Folder.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Signals.h"

extern "C" const char tile_measure_program[];
extern "C" const size_t tile_measure_program_size;

using namespace llvm;

namespace tile {

Job::Job(const Request &request) : folder(request.folder), isTemporary(folder.empty()) {
  StringRef target = request.options.targets.front();
  int device = target == cpuTarget ? TILE_CPU : target.starts_with("gfx") ? TILE_ROCM : TILE_CUDA;
  plan = formatv("{0}\ndevice {1}\ntolerance {2:e17}\ncompare {3}\n", folder::planHeading, device,
                 request.tolerance, int(request.isTuning));
}

Job::~Job() {
  if (isTemporary && !folder.empty())
    (void)sys::fs::remove_directories(folder);
}

std::string Job::path(StringRef name) const { return (folder + "/" + name).str(); }

void Job::addShape(const Export &entry, const Case &call) {
  raw_string_ostream out(plan);
  out << "shape " << entry.name;
  for (const auto &[name, size] : call.sizes)
    out << ' ' << name << '=' << size;
  if (entry.variants.size() > 1)
    out << " (variant " << call.variant + 1 << ')';
  out << '\n';
  for (auto [parameter, argument, range] :
       zip_equal(entry.parameters(), call.arguments, call.ranges)) {
    if (!argument.layout) {
      out << "scalar " << argument.scalar << '\n';
      continue;
    }
    auto given = call.inputs.arrays.find(parameter.name);
    bool isGiven = given != call.inputs.arrays.end();
    out << formatv("tensor {0} {1} {2} {3} {4} {5} {6}", parameter.name, int(argument.dtype.code),
                   int(argument.dtype.bits),
                   *byteCount(argument.layout->shape, argument.layout->itemBytes()),
                   int(parameter.read || isGiven), int(parameter.written), argument.shape.size());
    for (int64_t number : concat<const int64_t>(argument.shape, argument.strides))
      out << ' ' << number;
    out << formatv(" {0:e17} {1:e17}", range.low, range.high);
    if (isGiven) {
      const std::string &bytes = given->second.bytes;
      auto same = find_if(files, [&](const OutputFile &file) { return file.contents == bytes; });
      if (same == files.end())
        same = files.insert(same, {formatv("tensor{0}.bin", files.size()), bytes});
      out << ' ' << same->path;
    }
    out << '\n';
  }
}

void Job::addCandidate(StringRef symbol, StringRef label, StringRef entry) {
  plan += formatv("candidate {0} {1}\n", symbol, label);
  for (StringRef line : split(entry, '\n'))
    if (!line.empty())
      plan += formatv("entry {0}\n", line);
}

/// The user names only the folder, so a name in it may be that of a file of theirs.
static Error checkIsFree(StringRef place, StringRef plan) {
  std::error_code failure;
  if (sys::fs::directory_iterator(place, failure) == sys::fs::directory_iterator())
    return Error::success();
  std::optional<std::string> earlier = expectedToOptional(readFile(plan));
  if (earlier && StringRef(*earlier).starts_with(folder::planHeading))
    return Error::success();
  return createStringError("'" + place + "' holds other files; name a new folder with --prepare");
}

Error Job::write(std::string library) {
  SmallString<64> made;
  if (std::error_code failure = isTemporary
                                    ? sys::fs::createUniqueDirectory("tilec", made)
                                    : sys::fs::create_directories(folder, true, sys::fs::all_all))
    return createStringError("cannot make " +
                             (isTemporary ? "a temporary folder" : "'" + folder + "'") + ": " +
                             failure.message());
  if (isTemporary)
    folder = made.str();
  if (Error error = checkIsFree(folder, path(folder::plan)))
    return error;
  files.push_back({folder::plan, plan + "end\n"});
  files.push_back({folder::library, std::move(library), true});
  files.push_back({folder::program, {tile_measure_program, tile_measure_program_size}, true});
  for (OutputFile &file : files) {
    file.path = path(file.path);
    if (isTemporary)
      sys::RemoveFileOnSignal(file.path);
  }
  return writeFiles(std::exchange(files, {}));
}

Expected<bool> Job::measure() const {
  std::string program = path(folder::program);
  std::string failure;
  int status = sys::ExecuteAndWait(program, {program}, std::nullopt, {}, 0, 0, &failure);
  if (status < 0)
    return createStringError("cannot run '" + program + "': " + failure);
  return status == 0;
}

} // namespace tile
