//===- Commands.cpp - `tilec tune` and `tilec bench` ----------------------===//

#include "compiler/tune/Commands.h"

#include "compiler/driver/Tuning.h"
#include "compiler/measure/Folder.h"
#include "compiler/tune/Job.h"
#include "compiler/tune/Pool.h"

using namespace mlir;

namespace tile {

/// Drops the functions that no call takes, and adds the cache sweep.
static FailureOr<std::string> linkAsBuilt(Compilation &compilation, ModuleOp module,
                                          const Cases &cases) {
  StringRef target = compilation.options().targets.front();
  bool isTaken = false;
  for (auto function : llvm::make_early_inc_range(module.getOps<func::FuncOp>())) {
    if (!function->hasAttr(tunedShapesAttr))
      isTaken = llvm::any_of(cases.calls, [&](const Case &call) {
        return cases.entry.variants[call.variant].symbol == variantSymbol(function);
      });
    if (!isTaken)
      function.erase();
  }
  if (target != cpuTarget) {
    OwningOpRef<ModuleOp> sweep = loadSweep(compilation.mlirContext());
    module.push_back(sweep->getBody()->front().clone());
  }
  if (failed(compilation.outline(module)))
    return failure();
  llvm::LLVMContext context;
  FailureOr<HostCode> host = compilation.compile(module, target.str(), context);
  if (failed(host))
    return failure();
  return linkForMeasuring(compilation, *host);
}

static LogicalResult bench(Compilation &compilation, const Request &request) {
  OwningOpRef<ModuleOp> module = compilation.load();
  if (!module)
    return failure();
  FailureOr<Cases> cases = planCases(compilation, *module, request.shapes);
  if (failed(cases) || failed(applyTuning(compilation, *module)))
    return failure();
  FailureOr<std::string> library = linkAsBuilt(compilation, *module, *cases);
  if (failed(library))
    return failure();
  Job job(request);
  for (const Case &call : cases->calls) {
    job.addShape(cases->entry, call);
    job.addCandidate(functionTableSymbol(cases->entry.name), "", "");
  }
  if (failed(compilation.report(job.write(std::move(*library)))))
    return failure();
  if (!request.folder.empty()) {
    llvm::errs() << "tilec: now run " << job.path(folder::program) << " where the device is\n";
    return success();
  }
  llvm::Expected<bool> measured = job.measure();
  return measured ? success(*measured) : compilation.report(measured.takeError());
}

std::optional<int> runMeasuringCommand(ArrayRef<const char *> arguments) {
  if (arguments.empty() || !llvm::is_contained({"tune", "bench"}, StringRef(arguments.front())))
    return std::nullopt;
  llvm::Expected<Request> request = parseRequest(arguments);
  if (!request) {
    llvm::errs() << "tilec: error: " << llvm::toString(request.takeError()) << '\n';
    return 1;
  }
  if (request->wantsHelp) {
    llvm::outs() << measuringHelp();
    return 0;
  }
  Compilation compilation(request->options, llvm::errs());
  return failed(request->isTuning ? tune(compilation, *request) : bench(compilation, *request));
}

} // namespace tile
