//===- Pipeline.cpp - Take kernels through the GPU stages -----------------===//
//
// Each kernel is compiled as a fast version, which may assume aligned rows, and
// again as a general one if the fast one did assume anything. A plan whose
// buffers do not fit in shared memory retreats, and the stages run again.
//
//===----------------------------------------------------------------------===//

#include "dialects/tile/Attributes.h"
#include "lowering/gpu/Backend.h"
#include "lowering/gpu/CheckSize.h"
#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TensorMemory.h"
#include "lowering/gpu/WideAccess.h"
#include "lowering/gpu/threads/ThreadEmitter.h"
#include "lowering/scalar/ToLLVM.h"

#include "mlir/Pass/Pass.h"

using namespace mlir;
using namespace tile;

namespace {

struct Step {
  StringLiteral stage;
  StringLiteral pass;
  StringLiteral summary;
  LogicalResult (*run)(Kernel &);
};

constexpr Step steps[] = {
    {"plan", "tile-choose-warps", "Size the block", chooseWarps},
    {"plan", "tile-decompose-dots", "Reduce dots to what the target multiplies", decomposeDots},
    {"plan", "tile-defer-reductions", "Sum across threads after the loop", deferReductions},
    {"plan", "tile-split-scans", "Share long scans among the warps", splitScans},
    {"plan", "tile-plan-copies", "Decide how each access travels", planCopies},
    {"plan", "tile-hint-caches", "Tell the caches what will be read again", hintCaches},
    {"plan", "tile-choose-producer", "Give the bulk copies a warp of their own", chooseProducer},
    {"plan", "tile-choose-teams", "Let several teams of warps relay a serial loop", chooseTeams},
    {"plan", "tile-keep-resident", "Copy once what every trip reads", keepResident},
    {"schedule", "tile-warm-cache", "Fetch the next trip's loads into the L2 cache", warmCache},
    {"schedule", "tile-build-rings", "Turn copied loads into rings", buildRings},
    {"schedule", "tile-overlay-loads", "Send huge loads through a later ring", overlayLoads},
    {"schedule", "tile-form-clusters", "Let neighbouring trips share their copies", formClusters},
    {"schedule", "tile-relay-loop", "Pass carried tiles from team to team", relayLoop},
    {"schedule", "tile-prefetch-loads", "Load into registers one trip early", prefetchLoads},
    {"schedule", "tile-issue-async-dots", "Start dots early and await them late", issueAsyncDots},
    {"schedule", "tile-stage-stores", "Send stores through shared memory", stageStores},
    {"schedule", "tile-hoist-fills", "Start the first copies of each ring early", hoistFills},
    {"schedule", "tile-share-operands", "Stage operands in shared memory", shareOperands},
    {"schedule", "tile-join-launches", "Wait for earlier launches as late as possible",
     joinLaunches},
    {"schedule", "tile-issue-tensor-dots", "Keep accumulators in tensor memory", issueTensorDots},
    {"layouts", "tile-assign-layouts", "Give every tile a layout", assignLayouts},
    {"layouts", "tile-check-size", "Refuse a kernel that would unroll too far", checkSize},
    {"layouts", "tile-check-copies", "Refuse a copy that has lost its alignment", checkCopies},
    {"layouts", "tile-solve-swizzles", "Fit each swizzle to its accesses", solveSwizzles},
    {"layouts", "tile-sink-prefetches", "Reload registers once they are free", sinkPrefetches},
    {"layouts", "tile-call-long-functions", "Call maths that is too long to repeat",
     callLongFunctions},
    {"memory", "tile-place-releases", "Give slots back to the producer", placeReleases},
    {"memory", "tile-allocate-shared", "Place buffers in shared memory", allocateShared},
    {"memory", "tile-part-buffers", "Find the buffers that groups do not share", partBuffers},
    {"memory", "tile-place-barriers", "Order the threads' accesses", placeBarriers},
    {"memory", "tile-place-turns", "Let groups take turns at the MMA unit", placeTurns},
};

LogicalResult runSteps(Kernel &kernel, StringRef lastStage) {
  bool isLast = false;
  for (const Step &step : steps) {
    if (isLast && step.stage != lastStage)
      break;
    isLast = step.stage == lastStage;
    if (failed(step.run(kernel)))
      return failure();
  }
  return success();
}

KernelVersion emitThreads(Kernel &kernel) {
  ImplicitLocOpBuilder builder(kernel.function.getLoc(), kernel.function.getContext());
  std::unique_ptr<Machine> machine = kernel.target.backend.createMachine(builder, kernel.target);
  return ThreadEmitter(kernel, builder, *machine).run();
}

std::string describeRequirements(const KernelVersion &version, func::FuncOp source) {
  auto nameOf = [&](unsigned argument) {
    unsigned index = argument + integerAttribute(source, attr::kernel);
    auto name = source.getArgAttrOfType<StringAttr>(index, attr::name);
    return name ? "'" + name.str() + "'" : "launch argument " + std::to_string(argument);
  };
  SmallVector<std::string> parts;
  for (const RowRequirement &rows : version.requirements)
    parts.push_back(llvm::formatv("{0} has stride 1 along axis {1} and rows aligned to {2} bytes",
                                  nameOf(rows.argument), rows.unitAxis, rows.alignment));
  for (const MultipleRequirement &multiple : version.multiples)
    parts.push_back(
        llvm::formatv("{0}{1} is a multiple of {2}",
                      multiple.axis < 0 ? "" : llvm::formatv("size {0} of ", multiple.axis).str(),
                      nameOf(multiple.argument), multiple.factor));
  SmallVector<std::string> indices = {"the sizes", "the grid's bounds"};
  for (const StrideRequirement &stride : version.strides) {
    std::string name = llvm::formatv("stride {0} of {1}", stride.axis, nameOf(stride.argument));
    if (stride.largest == largestIndex)
      indices.push_back(name);
    else
      parts.push_back(llvm::formatv("{0} is from 0 to {1}", name, stride.largest));
  }
  if (llvm::any_of(version.ranges, [](const RangeRequirement &range) { return range.axis < 0; }))
    indices.insert(indices.begin() + 1, "the magnitudes of the host's sums and quotients of sizes");
  if (version.mostTrips)
    parts.push_back(llvm::formatv(
        "for 32-bit indices, there are at most {0} trips, and these are from 0 to {1}: {2}",
        version.mostTrips, largestIndex, llvm::join(indices, ", ")));
  return llvm::join(parts, "; ");
}

class KernelCompiler {
public:
  KernelCompiler(func::FuncOp source, const Target &target, const GpuOptions &options)
      : source(source), target(target), options(options) {}

  /// Replaces the kernel with its versions. They are described only from the last stage on.
  FailureOr<SmallVector<KernelVersion, 2>> run(StringRef lastStage) {
    if (failed(checkLength(source, target)))
      return failure();
    SmallVector<KernelVersion, 2> versions;
    for (bool isFast : {true, false}) {
      std::optional<Kernel> kernel = findFittingPlan(isFast);
      if (!kernel)
        return failure();
      if (lastStage != target.backend.dialect) {
        int64_t retreats = integerAttribute(kernel->function, plan::retreats);
        report(*kernel, isFast);
        kernel->function.erase();
        Kernel partial = startVersion(isFast, retreats);
        if (failed(runSteps(partial, lastStage)))
          return failure();
        continue;
      }
      report(*kernel, isFast);
      versions.push_back(emitThreads(*kernel));
      if (versions.back().requirements.empty() && !versions.back().mostTrips)
        break;
      if (options.explain)
        emitRemark(source.getLoc())
            << target.name << ": a call takes the slower, general version unless "
            << describeRequirements(versions.back(), source);
    }
    source.erase();
    return versions;
  }

private:
  Kernel startVersion(bool isFast, int64_t retreats) {
    OpBuilder builder(source);
    auto function = cast<func::FuncOp>(builder.clone(*source));
    function.setName((source.getName() + (isFast ? "_fast" : "_general")).str());
    if (isFast)
      function->setAttr(plan::fast, builder.getUnitAttr());
    setIntegerAttribute(function, plan::retreats, retreats);
    return {function, target};
  }

  /// First tries to leave room for the blocks that the kernel asks to have resident. After the last
  /// retreat comes one more try, in which layouts avoid large conversions at any price.
  std::optional<Kernel> findFittingPlan(bool isFast) {
    int64_t least = std::numeric_limits<int64_t>::max();
    bool hasRings = true;
    for (bool sharesProcessor : {true, false})
      for (int64_t retreats = 0; retreats <= (sharesProcessor ? lastRetreat - 1 : lastRetreat + 1);
           ++retreats) {
        // The retreats in between only shorten rings.
        if ((!target.chunkCopies || (target.stagesInRegisters && !hasRings)) && retreats > 0 &&
            retreats < lastRetreat)
          continue;
        Kernel kernel = startVersion(isFast, retreats);
        if (failed(runSteps(kernel, "memory")))
          return std::nullopt;
        hasRings = llvm::any_of(collect<lower::RingOp>(kernel.function), [&](lower::RingOp ring) {
          return ring.getDepth() > 1 || retreats == 0;
        });

        int64_t bytes = integerAttribute(kernel.function, plan::sharedBytes);
        if (bytes <= (sharesProcessor ? kernel.sharedBudget() : target.sharedPerBlock) &&
            integerAttribute(kernel.function, plan::tensorColumns) <= target.tensorColumns)
          return kernel;
        least = std::min(least, bytes);
        kernel.function.erase();
      }
    emitError(source.getLoc()) << "the tiles of this launch are too large for " << target.name
                               << ": they need " << least
                               << " bytes of shared memory, and a block has "
                               << target.sharedPerBlock;
    return std::nullopt;
  }

  void report(const Kernel &kernel, bool isFast) {
    if (!options.explain || !isFast)
      return;
    emitRemark(source.getLoc()) << target.name << ": " << source.getName() << " has "
                                << (1 << kernel.warpBits()) << " warps and "
                                << integerAttribute(kernel.function, plan::sharedBytes)
                                << " bytes of shared memory";
    for (const Remark &remark : kernel.remarks)
      emitRemark(remark.loc) << target.name << ": " << remark.text;
  }

  func::FuncOp source;
  const Target &target;
  const GpuOptions &options;
};

const Target *findTargetOrComplain(Operation *op, StringRef name) {
  const Target *target = findTarget(name);
  if (!target)
    emitError(op->getLoc()) << "unknown GPU target '" << name << "'; the known ones are "
                            << llvm::join(gpuTargetNames(), ", ");
  return target;
}

FailureOr<DeviceCode> lowerKernels(ModuleOp module, const GpuOptions &options,
                                   StringRef lastStage) {
  const Target *target = findTargetOrComplain(module, options.target);
  if (!target)
    return failure();
  module.getContext()->loadDialect<lower::LowerDialect, LLVM::LLVMDialect>();
  if (!options.simulate)
    dropDebugOps(module, *target);
  DeviceCode code;
  for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>())) {
    if (!function->hasAttr(attr::kernel)) {
      function.erase();
      continue;
    }
    StringRef name = function.getName();
    auto versions = KernelCompiler(function, *target, options).run(lastStage);
    if (failed(versions))
      return failure();
    code.kernels[name] = *versions;
  }
  return code;
}

/// One step on every kernel of a module, for tile-opt.
class StepPass : public PassWrapper<StepPass, OperationPass<ModuleOp>> {
public:
  explicit StepPass(const Step &step) : step(step) {}
  StepPass(const StepPass &other) : PassWrapper(other), step(other.step) {}

  StringRef getArgument() const override { return step.pass; }
  StringRef getDescription() const override { return step.summary; }
  void getDependentDialects(DialectRegistry &registry) const override {
    registerGpuDialects(registry);
  }

  void runOnOperation() override {
    const Target *target = findTargetOrComplain(getOperation(), targetName);
    if (!target)
      return signalPassFailure();
    for (func::FuncOp function : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (Kernel kernel{function, *target};
          function->hasAttr(attr::kernel) && failed(step.run(kernel)))
        return signalPassFailure();
  }

private:
  const Step &step;
  Option<std::string> targetName{*this, "target", llvm::cl::init("sm_90a")};
};

LogicalResult lowerToThreads(Kernel &kernel) {
  emitThreads(kernel);
  return success();
}

} // namespace

SmallVector<StringRef> tile::gpuTargetNames() {
  return llvm::map_to_vector(allTargets(),
                             [](const Target &target) -> StringRef { return target.name; });
}

SmallVector<StringRef> tile::gpuStageNames(StringRef target) {
  return {"plan", "schedule", "layouts", "memory", findTarget(target)->backend.dialect};
}

GpuFormats tile::gpuFormats(StringRef target) { return findTarget(target)->backend.formats; }

LogicalResult tile::lowerGpuKernels(ModuleOp module, const GpuOptions &options,
                                    StringRef lastStage) {
  return lowerKernels(module, options, lastStage);
}

FailureOr<DeviceCode> tile::compileGpuKernels(ModuleOp module, const GpuOptions &options,
                                              llvm::LLVMContext &context) {
  const Target *target = findTargetOrComplain(module, options.target);
  if (!target)
    return failure();
  OwningOpRef<ModuleOp> lowered = module.clone();
  FailureOr<DeviceCode> code = lowerKernels(*lowered, options, target->backend.dialect);
  if (failed(code))
    return failure();
  code->module = translateKernels(*lowered, *target, options, context);
  if (!code->module)
    return failure();
  return code;
}

FailureOr<std::string> tile::emitGpuAssembly(const DeviceCode &code, const GpuOptions &options) {
  return generateCode(*code.module, *findTarget(options.target),
                      llvm::CodeGenFileType::AssemblyFile);
}

FailureOr<std::string> tile::emitGpuObject(const DeviceCode &code, const GpuOptions &options) {
  return generateCode(*code.module, *findTarget(options.target), llvm::CodeGenFileType::ObjectFile);
}

void tile::registerGpuDialects(DialectRegistry &registry) {
  registry.insert<TileDialect, lower::LowerDialect>();
  registerScalarDialects(registry);
  for (const Target &target : allTargets())
    target.backend.registerDialects(registry);
}

void tile::registerGpuPasses() {
  static constexpr Step last = {"threads", "tile-lower-to-threads", "Lower to one thread's code",
                                lowerToThreads};
  for (const Step &step : steps)
    registerPass([&step] { return std::make_unique<StepPass>(step); });
  registerPass([] { return std::make_unique<StepPass>(last); });
}
