//===- Compilation.cpp - One input file on its way to host code -----------===//

#include "compiler/driver/Compilation.h"

#include "compiler/driver/Diagnostics.h"
#include "compiler/driver/KernelCode.h"
#include "compiler/driver/Ptxas.h"
#include "compiler/driver/Tuning.h"
#include "dialects/tile/Attributes.h"
#include "lowering/cpu/CpuCode.h"
#include "lowering/host/Passes.h"
#include "lowering/scalar/ToLLVM.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;

namespace tile {

static DialectRegistry allDialects() {
  DialectRegistry registry;
  registry.insert<TileDialect>();
  registerScalarDialects(registry);
  registerCpuDialects(registry);
  registerGpuDialects(registry);
  return registry;
}

Compilation::Compilation(Options options, llvm::raw_ostream &diagnostics)
    : givenOptions(std::move(options)), context(allDialects(), MLIRContext::Threading::DISABLED),
      printer(&context,
              [this, &diagnostics](Diagnostic &diagnostic) {
                printDiagnostic(diagnostics, sources, diagnostic);
              }),
      machine(createHostMachine()) {
  context.printOpOnDiagnostic(false);
  // Beside a simulated kernel the host code's speed cannot matter, and optimising it takes longer.
  if (givenOptions.simulate)
    machine->setOptLevel(llvm::CodeGenOptLevel::None);
}

Compilation::~Compilation() = default;

LogicalResult Compilation::report(llvm::Error error) {
  return error ? emitError(nowhere(), llvm::toString(std::move(error))) : success();
}

LogicalResult Compilation::runPass(ModuleOp module, std::unique_ptr<Pass> pass) {
  PassManager passes(&context);
  passes.addPass(std::move(pass));
  return passes.run(module);
}

GpuOptions Compilation::gpuOptions(StringRef target) const {
  return gpuOptionsFor(givenOptions, target);
}

OwningOpRef<ModuleOp> Compilation::load() {
  // The standard input can be read only once.
  if (sources.getNumBuffers() > 0)
    return loadAgain(givenOptions.frontend);
  FileOrError file = readSourceFile(givenOptions.input);
  if (!file) {
    emitError(nowhere(), "cannot read '")
        << givenOptions.input << "': " << file.getError().message();
    return nullptr;
  }
  sources.AddNewSourceBuffer(std::move(*file), SMLoc());
  return loadProgram(sources, context, givenOptions.frontend);
}

OwningOpRef<ModuleOp> Compilation::loadAgain(const FrontendOptions &options) {
  ScopedDiagnosticHandler dropRepeatedWarnings(&context, [](Diagnostic &diagnostic) {
    return success(diagnostic.getSeverity() == DiagnosticSeverity::Warning);
  });
  llvm::SourceMgr again;
  again.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBuffer(*sources.getMemoryBuffer(sources.getMainFileID())), SMLoc());
  return loadProgram(again, context, options);
}

/// Whether an earlier variant for `target` takes every call that `variant` could.
static bool isShadowed(func::FuncOp variant, StringRef target) {
  for (auto earlier : variant->getBlock()->getOps<func::FuncOp>()) {
    if (earlier == variant)
      break;
    auto own = earlier->getAttrOfType<StringAttr>(attr::target);
    auto findCondition = [](RequireOp op) {
      return op.getSelects() ? WalkResult::interrupt() : WalkResult::advance();
    };
    if (own && own == target && !earlier->hasAttr(tunedShapesAttr) &&
        earlier->getAttr(attr::exported) == variant->getAttr(attr::exported) &&
        earlier.getFunctionType() == variant.getFunctionType() &&
        earlier.getAllArgAttrs() == variant.getAllArgAttrs() &&
        !earlier.walk(findCondition).wasInterrupted())
      return true;
  }
  return false;
}

/// Drops the variants that serve none of `targets`, and the kernels that only they launch.
static void keepVariantsFor(ModuleOp module, ArrayRef<std::string> targets) {
  llvm::StringSet<> launched;
  bool keptVariant = true;
  for (auto function : llvm::make_early_inc_range(module.getOps<func::FuncOp>())) {
    auto target = function->getAttrOfType<StringAttr>(attr::target);
    // A tuned function is part of the variant before it.
    bool isTuned = function->hasAttr(tunedShapesAttr);
    auto serves = [&](StringRef name) {
      return (!target || target == name) && (isTuned ? keptVariant : !isShadowed(function, name));
    };
    bool isKept = llvm::any_of(targets, serves);
    if (!isTuned && function->hasAttr(attr::exported))
      keptVariant = isKept;
    if (!isKept)
      function.erase();
    else
      function.walk([&](LaunchOp launch) { launched.insert(launch.getKernel()); });
  }
  for (auto function : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
    if (function->hasAttr(attr::kernel) && !launched.contains(function.getSymName()))
      function.erase();
}

static LogicalResult checkEveryExportServes(ModuleOp module, ArrayRef<std::string> targets) {
  llvm::StringSet<> served;
  for (auto function : module.getOps<func::FuncOp>()) {
    auto name = function->getAttrOfType<StringAttr>(attr::exported);
    auto target = function->getAttrOfType<StringAttr>(attr::target);
    // A warning only, since a later release may know the name.
    if (target && target != cpuTarget && !llvm::is_contained(gpuTargetNames(), target.getValue()))
      emitWarning(function.getLoc())
          << "this variant is never used: there is no target '" << target.getValue() << "'";
    if (name && (!target || llvm::is_contained(targets, target.getValue())))
      served.insert(name);
  }
  for (auto function : module.getOps<func::FuncOp>())
    if (auto name = function->getAttrOfType<StringAttr>(attr::exported);
        name && !served.contains(name))
      return function.emitError("no variant of '")
             << name.getValue() << "' is for " << llvm::join(targets, " or ");
  return success();
}

OwningOpRef<ModuleOp> Compilation::loadOutlined() {
  OwningOpRef<ModuleOp> module = load();
  if (!module)
    return nullptr;
  if (!givenOptions.targets.empty()) {
    if (failed(checkEveryExportServes(*module, givenOptions.targets)) ||
        failed(applyTuning(*this, *module)))
      return nullptr;
    keepVariantsFor(*module, givenOptions.targets);
  }
  if (failed(outline(*module)))
    return nullptr;
  return module;
}

LogicalResult Compilation::outline(ModuleOp module) {
  if (failed(runPass(module, createOutlineKernelsPass())))
    return failure();
  return runPass(module, createCanonicalizerPass());
}

LogicalResult Compilation::addCpuImage(ModuleOp kernels, HostCode &host,
                                       std::vector<Image> &images) {
  FailureOr<CpuCode> code = compileCpuKernels(kernels, host.module->getContext());
  if (failed(code))
    return failure();
  Image &image = images.emplace_back();
  image.target = cpuTarget;
  image.driverSymbol = "tile_rt_cpu_driver";
  image.isLinked = true;
  for (const auto &[name, arenaBytes] : code->arenaBytes) {
    // A kernel's own name could also be an export's.
    KernelVersion &version = image.kernels[name].emplace_back();
    version.symbol = ("tile.cpu." + name).str();
    version.sharedBytes = arenaBytes;
    version.threads = code->printing.contains(name) ? 1 : 0;
    code->module->getFunction(name)->setName(version.symbol);
  }
  if (llvm::Linker::linkModules(*host.module, std::move(code->module)))
    return emitError(nowhere(), "cannot link the cpu kernels with the host code");
  return success();
}

static std::vector<std::string> viewNamesOf(func::FuncOp kernel) {
  std::vector<std::string> names;
  for (auto [index, type] : llvm::enumerate(kernel.getArgumentTypes()))
    if (isa<ViewType>(type)) {
      auto name = kernel.getArgAttrOfType<StringAttr>(index, attr::name);
      names.push_back(name ? name.str() : "");
    }
  return names;
}

LogicalResult Compilation::addGpuImages(ModuleOp kernels, StringRef target, HostCode &host,
                                        std::vector<Image> &images) {
  if (givenOptions.simulate) {
    FailureOr<DeviceCode> code =
        compileGpuKernels(kernels, gpuOptions(target), host.module->getContext());
    if (failed(code))
      return failure();
    Image &image = images.emplace_back();
    image.target = target;
    image.kernels = code->kernels;
    image.driverSymbol = simulatedDriverSymbol;
    host.simulatedKernels = std::move(code->module);
    for (auto kernel : kernels.getOps<func::FuncOp>())
      host.viewNames[kernel.getName()] = viewNamesOf(kernel);
    return success();
  }

  std::vector<KernelCode> compiled = compileEachKernel(
      kernels, target, givenOptions, [](const KernelCode &kernel) { return kernel.isCompiled; });
  for (KernelCode &kernel : compiled) {
    if (!kernel.isCompiled && !kernel.diagnostics.empty() && isOnlyTuned(kernels, kernel.name))
      kernel.diagnostics.back().attachNote()
          << "that is with the settings of '" << tuningPath(givenOptions)
          << "'; run tilec tune again, or build with --tuning none";
    for (Diagnostic &diagnostic : kernel.diagnostics)
      context.getDiagEngine().emit(std::move(diagnostic));
    if (!kernel.isCompiled)
      return failure();
  }
  if (gpuFormats(target).assembly == "ptx" && givenOptions.ptxas.empty() && findPtxas("").empty())
    emitWarning(nowhere(), "ptxas was not found, so the code for ")
        << target << " is embedded as PTX, which the driver compiles when it loads it";
  llvm::append_range(images, imagesOf(compiled, target, givenOptions));
  return success();
}

FailureOr<HostCode> Compilation::lowerHost(ModuleOp module, llvm::LLVMContext &llvmContext) {
  FailureOr<Signatures> signatures = readSignatures(module);
  if (failed(signatures))
    return failure();

  HostCode host;
  host.signatures = std::move(*signatures);
  OwningOpRef<ModuleOp> lowered = module.clone();
  if (failed(runPass(*lowered, createLowerHostPass())))
    return failure();
  host.module = translateToLLVM(*lowered, *machine, llvmContext);
  if (!host.module)
    return failure();
  runLLVMPasses(*host.module, *machine, "function(early-cse,instsimplify,simplifycfg)");
  return host;
}

FailureOr<HostCode> Compilation::compile(llvm::LLVMContext &llvmContext) {
  OwningOpRef<ModuleOp> module = loadOutlined();
  if (!module)
    return failure();
  return compile(*module, givenOptions.targets, llvmContext);
}

FailureOr<HostCode> Compilation::compile(ModuleOp module, ArrayRef<std::string> targets,
                                         llvm::LLVMContext &llvmContext) {
  FailureOr<HostCode> lowered = lowerHost(module, llvmContext);
  if (failed(lowered))
    return failure();
  HostCode host = std::move(*lowered);

  std::vector<Image> images;
  for (const std::string &target : targets) {
    OwningOpRef<ModuleOp> kernels = module.clone();
    keepVariantsFor(*kernels, target);
    if (failed(target == cpuTarget ? addCpuImage(*kernels, host, images)
                                   : addGpuImages(*kernels, target, host, images)))
      return failure();
  }
  // A device that several images suit gets the newest target, and its cubin before its PTX.
  llvm::sort(images, [](const Image &a, const Image &b) {
    return std::tie(b.firstArchitecture, a.lastArchitecture, a.target) <
           std::tie(a.firstArchitecture, b.lastArchitecture, b.target);
  });
  addTables(*host.module, host.signatures, images);
  return host;
}

} // namespace tile
