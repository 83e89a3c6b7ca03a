//===- KernelCode.cpp - Each GPU kernel's machine code, made in parallel --===//

#include "compiler/driver/KernelCode.h"

#include "compiler/driver/Object.h"
#include "compiler/driver/Ptxas.h"
#include "dialects/tile/Attributes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ThreadPool.h"

#include <mutex>

using namespace mlir;

namespace tile {

/// A thread and its ptxas take some tens of megabytes, and all together must stay under a gigabyte.
static constexpr unsigned mostJobsByDefault = 8;

static bool isAmd(StringRef target) { return gpuFormats(target).binary == "hsaco"; }

GpuOptions gpuOptionsFor(const Options &options, StringRef target) {
  GpuOptions gpu;
  gpu.target = target;
  gpu.explain = options.explain;
  gpu.lineInfo = options.lineInfo || options.simulate;
  gpu.simulate = options.simulate;
  return gpu;
}

FailureOr<std::string> assemblePtx(StringRef ptx, StringRef target, const Options &options,
                                   MLIRContext &context) {
  Location nowhere = UnknownLoc::get(&context);
  llvm::Expected<Assembled> assembled =
      runPtxas(findPtxas(options.ptxas), ptx, target, options.lineInfo);
  if (!assembled)
    return emitError(nowhere, llvm::toString(assembled.takeError()));
  // A general version is known to be slow, and `--explain` says when a call takes it.
  for (const std::string &notice : assembled->notices)
    if (options.explain || !StringRef(notice).contains("_general'"))
      emitWarning(nowhere, "ptxas, for ") << target << ": " << notice;
  return std::move(assembled->cubin);
}

FailureOr<std::string> linkCodeObject(const DeviceCode &code, const GpuOptions &options,
                                      MLIRContext &context) {
  FailureOr<std::string> object = emitGpuObject(code, options);
  if (failed(object))
    return failure();
  // lld keeps its state in globals.
  static std::mutex linker;
  std::scoped_lock alone(linker);
  llvm::Expected<std::string> linked = linkAlone(*object);
  if (!linked)
    return emitError(UnknownLoc::get(&context), llvm::toString(linked.takeError()));
  return std::move(*linked);
}

static LogicalResult compileKernel(func::FuncOp kernel, StringRef target, const Options &options,
                                   KernelCode &result) {
  OwningOpRef<ModuleOp> alone = ModuleOp::create(kernel->getParentOp()->getLoc());
  alone->push_back(kernel.clone());
  GpuOptions gpu = gpuOptionsFor(options, target);
  llvm::LLVMContext llvmContext;
  FailureOr<DeviceCode> code = compileGpuKernels(*alone, gpu, llvmContext);
  if (failed(code))
    return failure();
  result.versions = code->kernels.lookup(result.name);

  auto keep = [](FailureOr<std::string> made, std::string &place) {
    if (succeeded(made))
      place = std::move(*made);
    return succeeded(made);
  };
  if (isAmd(target))
    return success(keep(linkCodeObject(*code, gpu, *kernel.getContext()), result.binary));
  if (!keep(emitGpuAssembly(*code, gpu), result.ptx))
    return failure();
  code->module.reset();
  return success(
      findPtxas(options.ptxas).empty() ||
      keep(assemblePtx(result.ptx, target, options, *kernel.getContext()), result.binary));
}

/// Calls `work` with each number below `count`, starting them in order.
static void runInParallel(MLIRContext &context, size_t count, unsigned jobs,
                          function_ref<void(size_t)> work) {
  if (jobs == 0)
    jobs = std::min(llvm::hardware_concurrency().compute_thread_count(), mostJobsByDefault);
  if (jobs == 1 || count <= 1) {
    llvm::for_each(llvm::seq(count), work);
    return;
  }
  // Threads may share a context, but not load dialects into it.
  context.loadAllAvailableDialects();
  llvm::DefaultThreadPool pool(llvm::hardware_concurrency(jobs));
  context.setThreadPool(pool);
  for (size_t index : llvm::seq(count))
    pool.async([work, index] { work(index); });
  pool.wait();
  context.disableMultithreading();
}

std::vector<KernelCode> compileEachKernel(ModuleOp module, StringRef target, const Options &options,
                                          function_ref<bool(const KernelCode &)> onFinished) {
  SmallVector<func::FuncOp> kernels;
  for (auto function : module.getOps<func::FuncOp>())
    if (function->hasAttr(attr::kernel))
      kernels.push_back(function);

  std::mutex lock;
  DenseMap<uint64_t, KernelCode *> byThread;
  ScopedDiagnosticHandler collector(module.getContext(), [&](Diagnostic &diagnostic) {
    std::scoped_lock alone(lock);
    byThread[llvm::get_threadid()]->diagnostics.push_back(std::move(diagnostic));
  });
  std::vector<KernelCode> results(kernels.size());
  size_t end = kernels.size();
  runInParallel(*module.getContext(), kernels.size(), options.jobs, [&](size_t index) {
    KernelCode &result = results[index];
    result.name = kernels[index].getSymName();
    std::unique_lock alone(lock);
    if (index >= end)
      return;
    byThread[llvm::get_threadid()] = &result;
    alone.unlock();
    result.isCompiled = succeeded(compileKernel(kernels[index], target, options, result));
    alone.lock();
    if (!onFinished(result) && index < end)
      end = index;
  });
  return results;
}

std::vector<Image> imagesOf(ArrayRef<KernelCode> kernels, StringRef target,
                            const Options &options) {
  std::vector<Image> images;
  auto add = [&](StringRef driver, std::string KernelCode::*form, int64_t first, int64_t last) {
    Image &image = images.emplace_back();
    image.target = target;
    image.driverSymbol = driver;
    image.firstArchitecture = first;
    image.lastArchitecture = last;
    for (const KernelCode &kernel : kernels) {
      if (kernel.isCompiled) {
        image.kernels[kernel.name] = kernel.versions;
        image.code[kernel.name] = kernel.*form;
      }
    }
  };
  if (isAmd(target)) {
    // A code object runs only on the chip that it is for, whose number is hexadecimal.
    int64_t chip = 0;
    target.drop_until(llvm::isDigit).getAsInteger(16, chip);
    add("tile_rt_hip_driver", &KernelCode::binary, chip, chip);
    return images;
  }
  Architecture chip = architectureOf(target);
  bool hasPtxas = !findPtxas(options.ptxas).empty();
  if (hasPtxas)
    add("tile_rt_cuda_driver", &KernelCode::binary, chip.number, chip.lastForCubin);
  if (!hasPtxas || chip.lastForPtx > chip.lastForCubin)
    add("tile_rt_cuda_driver", &KernelCode::ptx, chip.number, chip.lastForPtx);
  return images;
}

} // namespace tile
