//===- SharedLibrary.cpp - Link an object with lld, in process ------------===//

#include "compiler/driver/Files.h"
#include "compiler/driver/Object.h"

#include "lld/Common/Driver.h"

#include <dlfcn.h>

LLD_HAS_DRIVER(elf)

using namespace llvm;
using namespace tile;

/// The library that defines `symbol` in this process. That finds libc with no development files.
static const char *libraryOf(const char *symbol) {
  Dl_info info;
  void *address = dlsym(RTLD_DEFAULT, symbol);
  return address && dladdr(address, &info) ? info.dli_fname : nullptr;
}

static Expected<std::string> linkWith(StringRef object, ArrayRef<const char *> more,
                                      size_t moreBytes = 0) {
  TemporaryFile input, output;
  if (Error error = input.create("o", object))
    return error;
  if (Error error = output.create("so"))
    return error;
  // lld maps its output, and dies of a bus error if the disk is full. So the room is tried first.
  constexpr size_t tableBytes = size_t{32} << 10;
  if (Error error =
          TemporaryFile().create("so", std::string(object.size() + moreBytes + tableBytes, '\0')))
    return error;

  std::string inputPath = input.path().str();
  std::string outputPath = output.path().str();
  std::string messages;
  raw_string_ostream stream(messages);
  SmallVector<const char *> arguments = {"ld.lld", "--threads=1", inputPath.c_str(), "-o",
                                         outputPath.c_str()};
  append_range(arguments, more);
  lld::Result result = lld::lldMain(arguments, stream, stream, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0)
    return createStringError("cannot link: " + StringRef(messages).trim());
  return readFile(outputPath);
}

Expected<std::string> tile::linkSharedLibrary(StringRef object) {
  const char *libc = libraryOf("gnu_get_libc_version");
  const char *loader = libraryOf("__tls_get_addr");
  if (!libc || !loader)
    return createStringError("cannot find the C library to link with; write NAME.o instead");
  return linkWith(object,
                  {"-shared", "--no-undefined", "--eh-frame-hdr", "-z", "now", libc, loader});
}

Expected<std::string> tile::linkAlone(StringRef object) {
  return linkWith(object, {"-shared", "--no-undefined"});
}

Expected<std::string> tile::addArchive(StringRef object, StringRef archive) {
  TemporaryFile file;
  if (Error error = file.create("a", archive))
    return error;
  return linkWith(object, {"--relocatable", file.path().str().c_str()}, archive.size());
}
