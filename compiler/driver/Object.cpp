//===- Object.cpp - From host code to a file that links -------------------===//

#include "compiler/driver/Object.h"

#include "lowering/scalar/ToLLVM.h"
#include "runtime/embedded/Embedded.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace tile {

/// Unloading a library then frees its code on the GPU.
static void addDestructor(Module &module) {
  IRBuilder<> b(module.getContext());
  auto *destructor = Function::Create(FunctionType::get(b.getVoidTy(), false),
                                      GlobalValue::InternalLinkage, "tile.unload", module);
  b.SetInsertPoint(BasicBlock::Create(module.getContext(), "", destructor));
  b.CreateCall(module.getFunction("tile_rt_unload"), module.getNamedGlobal(programSymbol));
  b.CreateRetVoid();
  appendToGlobalDtors(module, destructor, /*Priority=*/65535);
}

static void hideAllButExports(HostCode &host) {
  StringSet<> visible;
  visible.insert_range(host.visibleSymbols);
  for (const Export &entry : host.signatures.exports)
    for (const char *suffix : {"", "_workspace", "_load"})
      visible.insert(entry.name + suffix);
  for (GlobalValue &value : host.module->global_values())
    if (!value.isDeclaration() && value.hasExternalLinkage() && !visible.contains(value.getName()))
      value.setLinkage(GlobalValue::InternalLinkage);
}

static LogicalResult addRuntime(Compilation &compilation, HostCode &host) {
  StringRef bitcode(reinterpret_cast<const char *>(tile_runtime_bitcode),
                    tile_runtime_bitcode_size);
  std::unique_ptr<Module> runtime =
      cantFail(parseBitcodeFile(MemoryBufferRef(bitcode, "runtime"), host.module->getContext()));
  for (const Export &entry : host.signatures.exports)
    if (GlobalValue *used = runtime->getNamedValue(entry.name); used && used->isDeclaration())
      return mlir::emitError(entry.location, "'")
             << entry.name << "' would replace the C library's function; export it under another "
             << "name";
  runtime->setTargetTriple(host.module->getTargetTriple());
  if (Linker::linkModules(*host.module, std::move(runtime)))
    return mlir::emitError(compilation.nowhere(), "cannot link the runtime with the host code");
  addDestructor(*host.module);
  hideAllButExports(host);
  runLLVMPasses(*host.module, compilation.hostMachine(), "globaldce");
  return success();
}

FailureOr<std::string> emitObject(Compilation &compilation, HostCode &host) {
  if (failed(addRuntime(compilation, host)))
    return failure();
  SmallString<0> object;
  raw_svector_ostream stream(object);
  legacy::PassManager passes;
  if (compilation.hostMachine().addPassesToEmitFile(passes, stream, nullptr,
                                                    CodeGenFileType::ObjectFile))
    return mlir::emitError(compilation.nowhere(), "this LLVM cannot write objects for the host");
  passes.run(*host.module);
  return std::string(object);
}

} // namespace tile
