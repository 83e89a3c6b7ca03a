//===- FuzzTensors.cpp - Any bytes as a .npy and as a .safetensors file ---===//
//
// A reader must refuse the bytes, or give an array that holds what its shape
// says and that survives being written and read again.
//
//===----------------------------------------------------------------------===//

#include "compiler/run/Array.h"

using namespace tile;

static void require(bool holds, const char *rule) {
  if (!holds)
    llvm::reportFatalInternalError(rule);
}

static void check(llvm::Expected<Array> array) {
  if (!array)
    return require(!llvm::toString(array.takeError()).empty(), "a refusal gives its reason");
  require(byteCount(array->shape, array->itemBytes()) == std::ssize(array->bytes),
          "an array holds what its shape says");
  Array again = llvm::cantFail(parseNpy(printNpy(*array)));
  again.setUnitAxis(array->unitAxis);
  require(again.shape == array->shape && again.bytes == array->bytes,
          "an array survives being written");
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  check(parseNpy({data, size}));
  check(parseSafetensors({data, size}, "x", /*isExact=*/false));
  return 0;
}
