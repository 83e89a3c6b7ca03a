//===- Object.cpp - From host code to a file that links -------------------===//

#include "compiler/driver/Object.h"

#include "lowering/scalar/ToLLVM.h"
#include "runtime/embedded/Embedded.h"

#include "llvm/ADT/StringSet.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

#include <dlfcn.h>

using namespace llvm;

namespace tile {

/// Unloading a library then frees its code on the GPU.
static void addDestructor(Module &module) {
  IRBuilder<> b(module.getContext());
  auto *destructor = Function::Create(FunctionType::get(b.getVoidTy(), false),
                                      GlobalValue::InternalLinkage, "tile.unload", module);
  b.SetInsertPoint(BasicBlock::Create(module.getContext(), "", destructor));
  b.CreateCall(module.getOrInsertFunction("tile_rt_unload", b.getVoidTy(), b.getPtrTy()),
               module.getNamedGlobal(programSymbol));
  b.CreateRetVoid();
  appendToGlobalDtors(module, destructor, /*Priority=*/65535);
}

static StringRef runtimeArchive() {
  return {reinterpret_cast<const char *>(tile_runtime_archive), tile_runtime_archive_size};
}

/// What the runtime's files take from each other and from the C library.
static StringSet<> symbolsOfRuntime() {
  StringSet<> names;
  auto archive = cantFail(object::Archive::create({runtimeArchive(), "runtime"}));
  Error error = Error::success();
  for (const object::Archive::Child &child : archive->children(error)) {
    std::unique_ptr<object::Binary> file = cantFail(child.getAsBinary());
    for (object::SymbolRef symbol : cast<object::ObjectFile>(*file).symbols())
      if (cantFail(symbol.getFlags()) & object::SymbolRef::SF_Undefined)
        names.insert(cantFail(symbol.getName()));
  }
  cantFail(std::move(error));
  return names;
}

static StringSet<> visibleSymbolsOf(const HostCode &host) {
  StringSet<> visible = {"tile_last_error", "tile_last_error_text"};
  visible.insert_range(host.visibleSymbols);
  for (const Export &entry : host.signatures.exports)
    for (const char *suffix : {"", "_workspace", "_load"})
      visible.insert(entry.name + suffix);
  return visible;
}

/// Each object has a copy of the runtime to itself, so the copies must not clash.
static std::string hideAllBut(const StringSet<> &visible, StringRef bytes) {
  objcopy::ConfigManager config;
  for (StringRef name : visible.keys())
    cantFail(config.Common.SymbolsToKeepGlobal.addMatcher(objcopy::NameOrPattern::create(
        name, objcopy::MatchStyle::Literal, [](Error error) { return error; })));
  std::string hidden;
  raw_string_ostream stream(hidden);
  cantFail(objcopy::executeObjcopyOnBinary(
      config, *cantFail(object::createBinary({bytes, "object"})), stream));
  return hidden;
}

static bool isInCLibrary(const std::string &name) {
  // A search of the maths library goes on to libc.
  static void *library = dlopen("libm.so.6", RTLD_LAZY);
  return library && dlsym(library, name.c_str());
}

LogicalResult checkAgainstCLibrary(ArrayRef<Export> exports) {
  static const StringSet<> used = symbolsOfRuntime();
  for (const Export &entry : exports)
    if (used.contains(entry.name))
      return mlir::emitError(entry.location, "'")
             << entry.name << "' would replace the C library's function; export it under another "
             << "name";
  for (const Export &entry : exports)
    if (isInCLibrary(entry.name))
      mlir::emitWarning(entry.location, "in a program that links it, '")
          << entry.name << "' replaces the C library's function; export it under another name";
  return success();
}

FailureOr<std::string> emitObject(Compilation &compilation, HostCode &host) {
  if (failed(checkAgainstCLibrary(host.signatures.exports)))
    return failure();
  StringSet<> visible = visibleSymbolsOf(host);
  addDestructor(*host.module);
  for (GlobalValue &value : host.module->global_values())
    if (!value.isDeclaration() && value.hasExternalLinkage() && !visible.contains(value.getName()))
      value.setLinkage(GlobalValue::InternalLinkage);
  runLLVMPasses(*host.module, compilation.hostMachine(), "globaldce");

  SmallString<0> object;
  raw_svector_ostream stream(object);
  legacy::PassManager passes;
  if (compilation.hostMachine().addPassesToEmitFile(passes, stream, nullptr,
                                                    CodeGenFileType::ObjectFile))
    return mlir::emitError(compilation.nowhere(), "this LLVM cannot write objects for the host");
  passes.run(*host.module);
  Expected<std::string> linked = addArchive(object, runtimeArchive());
  if (!linked)
    return compilation.report(linked.takeError());
  return hideAllBut(visible, *linked);
}

} // namespace tile
