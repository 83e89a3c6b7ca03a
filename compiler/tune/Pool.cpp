//===- Pool.cpp - Candidates that share their kernels and one library -----===//

#include "compiler/tune/Pool.h"

#include "compiler/driver/Object.h"
#include "dialects/tile/Attributes.h"
#include "dialects/tile/Program.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace tile {

static constexpr StringLiteral sweepSource = R"(
@export
def tile_sweep(words: u32[N], sink: Out[u32[1]]):
    for n in grid(tiles(N, 4096)):
        if max(words[n]) == 1:
            sink[0] = 1
)";

static uint64_t hashOfText(Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags().assumeVerified().useLocalScope());
  return llvm::xxh3_64bits(text);
}

static OwningOpRef<ModuleOp> moduleWith(func::FuncOp function) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(function.getLoc());
  module->push_back(function.clone());
  return module;
}

/// Adds the kernels that are still launched once the call's sizes are constants.
static void addReachable(func::FuncOp function, const Case &call, llvm::StringSet<> &reachable) {
  OwningOpRef<ModuleOp> module = moduleWith(function);
  module->walk([&](DimOp size) {
    auto parameter = dyn_cast<BlockArgument>(size.getView());
    if (!parameter || !isa<func::FuncOp>(parameter.getOwner()->getParentOp()))
      return;
    if (const Argument &argument = call.arguments[parameter.getArgNumber()]; argument.layout) {
      OpBuilder b(size);
      Value known =
          arith::ConstantIntOp::create(b, size.getLoc(), argument.shape[size.getAxis()], 64);
      size.replaceAllUsesWith(known);
    }
  });
  simplifyProgram(*module);
  module->walk([&](LaunchOp launch) { reachable.insert(launch.getKernel()); });
}

Pool::Pool(Compilation &compilation)
    : compilation(compilation), target(compilation.options().targets.front()) {}

FailureOr<std::string> Pool::intern(func::FuncOp kernel, StringRef stem) {
  OwningOpRef<ModuleOp> alone = moduleWith(kernel);
  cast<func::FuncOp>(alone->getBody()->front()).setSymName("kernel");
  uint64_t before = hashOfText(*alone);
  if (auto known = kernelsByText.find(before); known != kernelsByText.end())
    return known->second;
  if (target != cpuTarget &&
      failed(lowerGpuKernels(*alone, compilation.gpuOptions(target), gpuStageNames(target).back())))
    return failure();
  std::string fresh = llvm::formatv("{0}_{1}", stem, kernels.size());
  std::string name = kernelsByText.try_emplace(hashOfText(*alone), fresh).first->second;
  if (name == fresh) {
    Kernel &added = kernels[name];
    added.function = kernel.clone();
    added.function->setSymName(name);
    alone->walk([&](Operation *) { ++added.operations; });
  }
  return kernelsByText[before] = name;
}

const Pool::Member *Pool::add(ModuleOp module, ArrayRef<const Case *> calls) {
  return addNamed(module, calls, "candidate" + std::to_string(members.size()));
}

const Pool::Member *Pool::addNamed(ModuleOp module, ArrayRef<const Case *> calls, StringRef name) {
  auto function = cast<func::FuncOp>(module.getBody()->front());
  if (failed(compilation.outline(module)))
    return nullptr;
  // A build has every launch, so those that are not measured must fit the chip too.
  llvm::StringMap<std::string> names;
  for (auto kernel : module.getOps<func::FuncOp>()) {
    FailureOr<std::string> interned =
        kernel == function ? std::string() : intern(kernel, function.getSymName());
    if (failed(interned))
      return nullptr;
    names[kernel.getSymName()] = *interned;
  }
  llvm::StringSet<> reachable;
  for (const Case *call : calls)
    addReachable(function, *call, reachable);

  Member member{functionTableSymbol(name), 0, {}, nullptr};
  function.walk([&](LaunchOp launch) {
    if (!calls.empty() && !reachable.contains(launch.getKernel()))
      return launch.erase();
    member.kernels.push_back(names[launch.getKernel()]);
    member.operations += kernels[member.kernels.back()].operations;
    launch.setKernel(member.kernels.back());
  });
  member.function = function.clone();
  OwningOpRef<ModuleOp> reduced = moduleWith(function);
  simplifyProgram(*reduced);
  member.function->setSymName(name);
  member.function.get()->setAttr(attr::exported, StringAttr::get(module.getContext(), name));
  return &members.try_emplace(hashOfText(*reduced), std::move(member)).first->second;
}

OwningOpRef<ModuleOp> loadSweep(MLIRContext &context) {
  llvm::SourceMgr source;
  source.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(sweepSource, "sweep"), SMLoc());
  return loadProgram(source, context, {});
}

FailureOr<std::string> linkForMeasuring(Compilation &compilation, HostCode &host) {
  host.visibleSymbols = {"tile_rt_call", "tile_rt_workspace"};
  for (const Export &entry : host.signatures.exports)
    host.visibleSymbols.push_back(functionTableSymbol(entry.name));
  FailureOr<std::string> object = emitObject(compilation, host);
  if (failed(object))
    return failure();
  llvm::Expected<std::string> library = linkSharedLibrary(*object);
  if (!library)
    return compilation.report(library.takeError());
  return std::move(*library);
}

void Pool::compile(ArrayRef<const Member *> wanted, function_ref<void(size_t, size_t)> onProgress) {
  if (target == cpuTarget)
    return;
  OwningOpRef<ModuleOp> module = ModuleOp::create(compilation.nowhere());
  llvm::StringSet<> added;
  for (const Member *member : wanted)
    for (const std::string &name : member->kernels)
      if (!kernels[name].code && added.insert(name).second)
        module->push_back(kernels[name].function->clone());
  size_t done = 0;
  auto count = [&](const KernelCode &) {
    onProgress(++done, added.size());
    return true;
  };
  for (KernelCode &code : compileEachKernel(*module, target, compilation.options(), count))
    kernels[code.name].code = std::move(code);
}

std::string Pool::failureOf(const Member &member) const {
  for (const std::string &name : member.kernels)
    if (const std::optional<KernelCode> &code = kernels.at(name).code; code && !code->isCompiled)
      return code->diagnostics.empty() ? "LLVM failed" : code->diagnostics.back().str();
  return "";
}

FailureOr<std::string> Pool::link(ArrayRef<const Member *> chosen) {
  SetVector<const Member *> all(chosen.begin(), chosen.end());
  if (target != cpuTarget) {
    const Member *member = addNamed(*loadSweep(compilation.mlirContext()), {}, "tile_sweep");
    if (!member)
      return failure();
    compile(member, [](size_t, size_t) {});
    if (std::string problem = failureOf(*member); !problem.empty())
      return emitError(compilation.nowhere(), problem);
    all.insert(member);
  }

  OwningOpRef<ModuleOp> module = ModuleOp::create(compilation.nowhere());
  SmallVector<KernelCode, 0> code;
  llvm::StringSet<> added;
  for (const Member *member : all) {
    for (const std::string &name : member->kernels) {
      if (!added.insert(name).second)
        continue;
      module->push_back(kernels[name].function->clone());
      if (const std::optional<KernelCode> &compiled = kernels[name].code)
        code.push_back({name, compiled->versions, compiled->ptx, compiled->binary, true, {}});
    }
    module->push_back(member->function.get().clone());
  }

  llvm::LLVMContext context;
  FailureOr<HostCode> host = target == cpuTarget ? compilation.compile(*module, target, context)
                                                 : compilation.lowerHost(*module, context);
  if (failed(host))
    return failure();
  if (target != cpuTarget)
    addTables(*host->module, host->signatures, imagesOf(code, target, compilation.options()));
  return linkForMeasuring(compilation, *host);
}

} // namespace tile
