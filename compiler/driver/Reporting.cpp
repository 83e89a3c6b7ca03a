//===- Reporting.cpp - The `--report` option ------------------------------===//
//
// Kernels are compiled again for the report, with no more versions than it covers.
//
//===----------------------------------------------------------------------===//

#include "compiler/driver/Reporting.h"

#include "compiler/driver/Ptxas.h"
#include "compiler/report/Report.h"
#include "dialects/tile/Attributes.h"
#include "lowering/gpu/Target.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace tile {
namespace {

class Reporter {
public:
  Reporter(Compilation &compilation, const std::map<std::string, Traffic> *traffic)
      : compilation(compilation), options(compilation.options()), traffic(traffic) {}

  LogicalResult addTarget(ModuleOp program, StringRef target) {
    OwningOpRef<ModuleOp> module = program.clone();
    dropOtherKernels(*module, target);
    GpuOptions gpuOptions = compilation.gpuOptions(target);
    // An object or a run has explained itself already.
    gpuOptions.explain &= options.output.empty() && !traffic;
    llvm::LLVMContext context;
    FailureOr<DeviceCode> code = compileGpuKernels(*module, gpuOptions, context);
    if (failed(code))
      return failure();
    size_t first = kernels.size();
    for (auto function : module->getOps<func::FuncOp>())
      for (auto [index, version] : llvm::enumerate(code->kernels.lookup(function.getName()))) {
        if (traffic ? traffic->contains(version.symbol) : index == 0 || options.explain)
          kernels.push_back({target.str(), describe(function.getLoc()), version, {}});
        else
          code->module->getFunction(version.symbol)->eraseFromParent();
      }
    if (first == kernels.size())
      return success();
    FailureOr<std::string> assembly = emitGpuAssembly(*code, gpuOptions);
    return failed(assembly)
               ? failure()
               : measure(*assembly, target, MutableArrayRef(kernels).drop_front(first));
  }

  std::vector<report::KernelReport> kernels;

private:
  static std::string describe(Location location) {
    auto place = location->findInstanceOf<FileLineColLoc>();
    return place ? llvm::formatv("{0}:{1}:{2}", place.getFilename().getValue(), place.getLine(),
                                 place.getColumn())
                       .str()
                 : "an unknown place";
  }

  bool mayHaveRun(StringRef kernel) const {
    return !traffic || llvm::any_of(llvm::make_first_range(*traffic),
                                    [&](StringRef symbol) { return symbol.starts_with(kernel); });
  }

  void dropOtherKernels(ModuleOp module, StringRef target) const {
    llvm::StringSet<> wanted;
    module.walk([&](LaunchOp launch) {
      auto only = launch->getParentOfType<func::FuncOp>()->getAttrOfType<StringAttr>(attr::target);
      if ((!only || only == target) && mayHaveRun(launch.getKernel()))
        wanted.insert(launch.getKernel());
    });
    for (auto function : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
      if (!wanted.contains(function.getName()))
        function.erase();
  }

  LogicalResult measure(StringRef assembly, StringRef target,
                        MutableArrayRef<report::KernelReport> added) {
    const report::Syntax &syntax = report::syntaxNamed(gpuFormats(target).assembly);
    llvm::StringMap<report::Resources> resources;
    if (syntax.readResources) {
      resources = syntax.readResources(assembly);
    } else if (std::string ptxas = findPtxas(options.ptxas); !ptxas.empty()) {
      llvm::Expected<Assembled> assembled =
          runPtxas(ptxas, assembly, target, options.lineInfo, /*isVerbose=*/true);
      if (!assembled)
        return compilation.report(assembled.takeError());
      resources = report::readPtxasResources(assembled->notices);
    }
    llvm::StringMap<report::Listing> listings = report::readListings(assembly, syntax);
    for (report::KernelReport &kernel : added) {
      const std::string &symbol = kernel.version.symbol;
      if (resources.contains(symbol))
        kernel.resources = resources[symbol];
      if (traffic)
        kernel.traffic = traffic->at(symbol);
      report::analyse(kernel, *findTarget(target), listings[symbol], syntax);
    }
    return success();
  }

  Compilation &compilation;
  const Options &options;
  const std::map<std::string, Traffic> *traffic;
};

} // namespace

LogicalResult printReport(Compilation &compilation, llvm::raw_ostream &out,
                          const std::map<std::string, Traffic> *traffic) {
  OwningOpRef<ModuleOp> program = compilation.loadOutlined();
  if (!program)
    return failure();
  Reporter reporter(compilation, traffic);
  for (const std::string &target : compilation.options().targets)
    if (target != cpuTarget && failed(reporter.addTarget(*program, target)))
      return failure();
  (compilation.options().report == "json" ? report::printJson : report::printText)(reporter.kernels,
                                                                                   out);
  return success();
}

} // namespace tile
