//===- Stages.cpp - What `--emit` can write -------------------------------===//

#include "compiler/driver/Stages.h"

#include "compiler/driver/Compilation.h"
#include "compiler/driver/Header.h"
#include "compiler/driver/KernelCode.h"
#include "lowering/cpu/CpuCode.h"
#include "lowering/host/Passes.h"

using namespace mlir;

namespace tile {

SmallVector<StringRef> stageNames(StringRef target) {
  SmallVector<StringRef> names{"tile", "outlined"};
  if (target == cpuTarget) {
    llvm::append_range(names, cpuStageNames());
    names.push_back("llvm");
  } else if (!target.empty()) {
    llvm::append_range(names, gpuStageNames(target));
    names.append({"llvm", gpuFormats(target).assembly, gpuFormats(target).binary});
  }
  names.append({"header", "host"});
  if (!target.empty())
    names.push_back("host-llvm");
  return names;
}

static std::string textOf(ModuleOp module) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream);
  return StringRef(text).rtrim().str() + "\n";
}

static std::string textOf(const llvm::Module &module) {
  std::string text;
  llvm::raw_string_ostream(text) << module;
  return text;
}

static FailureOr<std::string> textAfter(LogicalResult lowering, ModuleOp module) {
  if (failed(lowering))
    return failure();
  return textOf(module);
}

static FailureOr<std::string> emitCpuStage(ModuleOp module, StringRef stage) {
  if (stage != "llvm")
    return textAfter(lowerCpuKernels(module, stage), module);
  llvm::LLVMContext context;
  FailureOr<CpuCode> code = compileCpuKernels(module, context);
  if (failed(code))
    return failure();
  return textOf(*code->module);
}

static FailureOr<std::string> emitGpuStage(Compilation &compilation, ModuleOp module,
                                           StringRef target, StringRef stage) {
  GpuOptions options = compilation.gpuOptions(target);
  if (llvm::is_contained(gpuStageNames(target), stage))
    return textAfter(lowerGpuKernels(module, options, stage), module);
  llvm::LLVMContext context;
  FailureOr<DeviceCode> code = compileGpuKernels(module, options, context);
  if (failed(code))
    return failure();
  if (stage == "llvm")
    return textOf(*code->module);
  if (stage == "hsaco")
    return linkCodeObject(*code, options, *module.getContext());
  FailureOr<std::string> text = emitGpuAssembly(*code, options);
  if (failed(text) || stage != "cubin")
    return text;
  return assemblePtx(*text, target, compilation.options(), *module.getContext());
}

FailureOr<std::string> emitStage(Compilation &compilation) {
  StringRef stage = compilation.options().emit;
  if (stage == "host-llvm") {
    llvm::LLVMContext context;
    FailureOr<HostCode> host = compilation.compile(context);
    if (failed(host))
      return failure();
    return textOf(*host->module);
  }
  OwningOpRef<ModuleOp> module = stage == "tile" ? compilation.load() : compilation.loadOutlined();
  if (!module)
    return failure();
  if (stage == "tile" || stage == "outlined")
    return textOf(*module);
  if (stage == "host")
    return textAfter(compilation.runPass(*module, createLowerHostPass()), *module);
  if (stage == "header") {
    FailureOr<Signatures> signatures = readSignatures(*module);
    if (failed(signatures))
      return failure();
    return writeHeader(signatures->exports);
  }
  StringRef target = compilation.options().targets.front();
  return target == cpuTarget ? emitCpuStage(*module, stage)
                             : emitGpuStage(compilation, *module, target, stage);
}

} // namespace tile
