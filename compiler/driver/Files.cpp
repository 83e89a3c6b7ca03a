//===- Files.cpp - Reading, and writing all or nothing --------------------===//

#include "compiler/driver/Files.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"

#include <csignal>

using namespace llvm;
namespace fs = llvm::sys::fs;

namespace tile {

static Error cannotWrite(StringRef path, const Twine &reason) {
  return createStringError("cannot write '" + path + "': " + reason);
}

static Error writeAll(raw_fd_ostream &stream, StringRef path, StringRef contents) {
  stream << contents;
  stream.flush();
  std::error_code failure = stream.error();
  stream.clear_error();
  return failure ? cannotWrite(path, failure.message()) : Error::success();
}

Expected<std::string> readFile(StringRef path) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!file)
    return createStringError("cannot read '" + path + "': " + file.getError().message());
  return (*file)->getBuffer().str();
}

/// A rename would replace a device or a pipe, such as /dev/null, instead of writing to it.
static bool isStream(StringRef path) {
  fs::file_status status;
  return path == "-" || (!fs::status(path, status) && !fs::is_regular_file(status));
}

static Error writeInPlace(const OutputFile &file) {
  std::error_code failure;
  raw_fd_ostream stream(file.path, failure);
  return failure ? cannotWrite(file.path, failure.message())
                 : writeAll(stream, file.path, file.contents);
}

Error writeFiles(ArrayRef<OutputFile> files) {
  std::vector<std::pair<fs::TempFile, std::string>> drafts;
  scope_exit discardDrafts([&] {
    for (auto &[draft, place] : drafts)
      consumeError(draft.discard());
  });
  for (const OutputFile &file : files) {
    if (isStream(file.path)) {
      if (Error error = writeInPlace(file))
        return error;
      continue;
    }
    // Through a symbolic link, not over it.
    SmallString<128> place;
    if (fs::real_path(file.path, place))
      place = file.path;
    SmallString<128> model = place;
    sys::path::remove_filename(model);
    sys::path::append(model, ".tilec-%%%%%%%%");
    unsigned mode = fs::all_read | fs::all_write | (file.isExecutable ? fs::all_exe : 0);
    Expected<fs::TempFile> draft = fs::TempFile::create(model, mode);
    if (!draft)
      return cannotWrite(file.path, toString(draft.takeError()));
    raw_fd_ostream stream(draft->FD, /*shouldClose=*/false);
    drafts.emplace_back(std::move(*draft), place);
    if (Error error = writeAll(stream, file.path, file.contents))
      return error;
  }
  // An interrupt now would leave a new object beside an old header, so it waits.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  scope_exit allowSignals([&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); });
  while (!drafts.empty()) {
    auto [draft, place] = std::move(drafts.back());
    drafts.pop_back();
    if (Error error = draft.keep(place))
      return cannotWrite(place, toString(std::move(error)));
  }
  return Error::success();
}

Error TemporaryFile::create(StringRef extension, StringRef contents) {
  int descriptor = -1;
  if (std::error_code failure = fs::createTemporaryFile("tilec", extension, descriptor, location)) {
    location.clear();
    SmallString<64> folder;
    sys::path::system_temp_directory(/*erasedOnReboot=*/true, folder);
    return createStringError("cannot make a temporary file in '" + folder +
                             "': " + failure.message() + "; set TMPDIR to another folder");
  }
  sys::RemoveFileOnSignal(location);
  raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  return writeAll(stream, location, contents);
}

TemporaryFile::~TemporaryFile() {
  if (location.empty())
    return;
  (void)fs::remove(location);
  sys::DontRemoveFileOnSignal(location);
}

} // namespace tile
