//===- mock_hip.cpp - A HIP library whose devices are the simulator -------===//
//
// Defines the functions as HIP's own header declares them, checks each launch against the code
// object's metadata, and logs to the standard output. A misuse ends the process.
//
//   MOCK_HIP_CHIPS    the devices, such as `gfx950,gfx942`
//   MOCK_HIP_MODULES  a folder with `CHIP.ll`, the module that each code object was made from,
//                     or else with `CHIP/NAME.ll` for the libraries whose names start with NAME.
//                     Without a module, launches are checked but not run or logged.
//   MOCK_HIP_FAIL     a function that fails the first time
//
//===----------------------------------------------------------------------===//

#if __has_include(<hip/hip_runtime_api.h>)

#include "compiler/simulator/Simulator.h"
#include "runtime/HipApi.h"
#include "test/runtime/Inputs/alike.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/MsgPackDocument.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

#define __HIP_PLATFORM_AMD__ // NOLINT(bugprone-reserved-identifier)
#include <hip/hip_runtime_api.h>

#include <dlfcn.h>
#include <map>
#include <mutex>
#include <thread>

#define SAME_FUNCTION(name, ...) static_assert(Parameters<__VA_ARGS__>::match(name));
TILE_HIP_FUNCTIONS(SAME_FUNCTION)
static_assert(
    offsetof(tile_hip_properties, shared_bytes) == offsetof(hipDeviceProp_t, sharedMemPerBlock) &&
    offsetof(tile_hip_properties, processors) == offsetof(hipDeviceProp_t, multiProcessorCount) &&
    offsetof(tile_hip_properties, architecture) == offsetof(hipDeviceProp_t, gcnArchName));

using namespace llvm;

struct ihipStream_t {
  int device;
};

// A launch in a graph takes a microsecond, and nothing else takes any time.
struct ihipGraph {
  int launches = 0;
};

struct hipGraphExec {
  int launches;
};

struct ihipEvent_t {
  int microseconds = 0;
};

struct ihipModuleSymbol_t {
  ihipModule_t *module;
  msgpack::MapDocNode metadata;
};

struct ihipModule_t {
  int device = 0;
  msgpack::Document metadata;
  StringMap<ihipModuleSymbol_t> functions;
  LLVMContext context;
  std::unique_ptr<Module> source;
  tile::Simulator simulator;
};

static void require(bool holds, const Twine &rule) {
  if (!holds)
    reportFatalUsageError("HIP is misused: " + rule);
}

static StringRef setting(const char *name) { return std::getenv(name); }

namespace {

bool isShutDown = false;

struct Allocation {
  int device;
  size_t bytes;
};

/// Made at the first call and destroyed at exit, like HIP's own state.
struct State {
  State() { setting("MOCK_HIP_CHIPS").split(chips, ','); }
  ~State() { isShutDown = true; }

  bool has(int device) const { return device >= 0 && size_t(device) < chips.size(); }
  size_t ldsBytes(int device) const { return size_t(chips[device] == "gfx950" ? 160 : 64) * 1024; }

  std::mutex lock;
  SmallVector<StringRef> chips;
  StringRef failing = setting("MOCK_HIP_FAIL");
  std::map<std::thread::id, int> currentDevices;
  std::map<void *, Allocation> allocations;
  hipGraph_t captured = nullptr;
  int microseconds = 0;
};

State &state() {
  require(!isShutDown, "a call comes after its shutdown");
  static State only;
  return only;
}

/// Runs one entry point's `body` on the thread's current device.
hipError_t serve(StringRef function, function_ref<hipError_t(int &device)> body) {
  std::lock_guard guard(state().lock);
  if (state().failing == function) {
    state().failing = "";
    return hipErrorUnknown;
  }
  return body(state().currentDevices[std::this_thread::get_id()]);
}

void readCodeObject(const void *image, StringRef chip, ihipModule_t &module) {
  const auto *header = static_cast<const ELF::Elf64_Ehdr *>(image);
  require(header->checkMagic() && header->e_type == ELF::ET_DYN &&
              header->e_machine == ELF::EM_AMDGPU,
          "the image is not a linked code object");
  StringRef bytes(static_cast<const char *>(image),
                  header->e_shoff + size_t(header->e_shnum) * header->e_shentsize);
  auto object = cantFail(object::ELF64LEObjectFile::create({bytes, "image"}));
  require(object.tryGetCPUName() == chip, "the code object is not for " + chip);
  for (const auto &segment : cantFail(object.getELFFile().program_headers())) {
    if (segment.p_type != ELF::PT_NOTE)
      continue;
    Error error = Error::success();
    for (auto note : object.getELFFile().notes(segment, error))
      if (note.getType() == ELF::NT_AMDGPU_METADATA)
        module.metadata.readFromBlob(note.getDescAsStringRef(segment.p_align), /*Multi=*/false);
    cantFail(std::move(error));
  }
  require(module.metadata.getRoot().isMap(), "the code object has no metadata");
  for (msgpack::DocNode kernel : module.metadata.getRoot().getMap()["amdhsa.kernels"].getArray())
    module.functions.insert({kernel.getMap()[".name"].getString(), {&module, kernel.getMap()}});
}

/// Empty if there is none.
std::string sourceOf(const void *image, StringRef chip) {
  if (setting("MOCK_HIP_MODULES").empty())
    return "";
  std::string stem = (setting("MOCK_HIP_MODULES") + "/" + chip).str();
  if (sys::fs::exists(stem + ".ll"))
    return stem + ".ll";
  Dl_info library;
  require(dladdr(image, &library) != 0, "the code object lies in no library");
  for (StringRef name = sys::path::stem(library.dli_fname); !name.empty(); name = name.drop_back())
    if (std::string path = stem + "/" + name.str() + ".ll"; sys::fs::exists(path))
      return path;
  return "";
}

/// Packs the arguments as the metadata says, where the kernel expects one in each word.
std::vector<uint64_t> packArguments(msgpack::MapDocNode metadata, void **parameters, size_t count) {
  require(metadata[".kernarg_segment_size"].getUInt() == 8 * count &&
              metadata[".args"].getArray().size() == count,
          "the code object has other arguments than its source");
  std::vector<uint64_t> segment(count);
  for (auto [index, argument] : enumerate(metadata[".args"].getArray())) {
    msgpack::MapDocNode fields = argument.getMap();
    require(fields[".offset"].getUInt() == 8 * index && fields[".size"].getUInt() == 8,
            "an argument is not the next word");
    std::memcpy(&segment[index], parameters[index], 8);
  }
  return segment;
}

hipError_t simulate(ihipModuleSymbol_t &function, unsigned blocks, unsigned threads,
                    unsigned ldsBytes, void **parameters) {
  ihipModule_t &module = *function.module;
  StringRef name = function.metadata[".name"].getString();
  const Function *kernel = module.source->getFunction(name);
  require(kernel != nullptr, "the source has no kernel " + name);
  std::vector<uint64_t> segment = packArguments(function.metadata, parameters, kernel->arg_size());
  std::printf("launch %s on device %d: %u blocks from trip %lu\n", name.str().c_str(),
              module.device, blocks, segment[0]);
  // Launches that test the limit on a grid's size would take hours.
  if (segment[0] + blocks > 1U << 20)
    return hipSuccess;

  module.simulator.clearBuffers();
  for (auto [address, allocation] : state().allocations)
    if (allocation.device == module.device)
      module.simulator.addBuffer("an allocation", address, allocation.bytes, /*writable=*/true);
  SmallVector<void *> addresses(make_pointer_range(segment));
  std::string fault =
      toString(module.simulator.launch(name, blocks, threads, ldsBytes, addresses.data()));
  require(fault.empty(), fault);
  return hipSuccess;
}

int deviceOf(hipStream_t stream, int current) {
  bool isDefault = !stream || stream == hipStreamPerThread;
  return isDefault ? current : stream->device;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

const char *hipGetErrorString(hipError_t error) {
  return error == hipErrorInvalidDevice ? "invalid device ordinal" : "unknown error";
}

hipError_t hipInit(unsigned flags) {
  return serve(__func__, [&](int) { return flags == 0 ? hipSuccess : hipErrorInvalidValue; });
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
  return serve(__func__, [&](int) {
    if (!state().has(device))
      return hipErrorInvalidDevice;
    *properties = {};
    properties->sharedMemPerBlock = state().ldsBytes(device);
    properties->multiProcessorCount = 4;
    copy(state().chips[device].str() + ":sramecc+:xnack-", properties->gcnArchName);
    return hipSuccess;
  });
}

hipError_t hipGetDevice(int *device) {
  return serve(__func__, [&](int current) {
    *device = current;
    return hipSuccess;
  });
}

hipError_t hipSetDevice(int device) {
  return serve(__func__, [&](int &current) {
    if (!state().has(device))
      return hipErrorInvalidDevice;
    current = device;
    return hipSuccess;
  });
}

hipError_t hipStreamCreate(hipStream_t *stream) {
  *stream = new ihipStream_t;
  return hipGetDevice(&(*stream)->device);
}

int hipGetStreamDeviceId(hipStream_t stream) { return stream->device; }

hipError_t hipDeviceSynchronize() { return hipSuccess; }

hipError_t hipMalloc(void **address, size_t bytes) {
  return serve(__func__, [&](int device) {
    *address = std::aligned_alloc(256, alignTo(bytes, 256));
    state().allocations[*address] = {device, bytes};
    return hipSuccess;
  });
}

hipError_t hipFree(void *address) {
  return serve(__func__, [&](int) {
    require(state().allocations.erase(address) != 0, "what is freed was not allocated");
    std::free(address);
    return hipSuccess;
  });
}

hipError_t hipMemsetD8(hipDeviceptr_t to, unsigned char value, size_t bytes) {
  std::memset(to, value, bytes);
  return hipSuccess;
}

hipError_t hipMemcpyHtoD(hipDeviceptr_t to, void *from, size_t bytes) {
  std::memcpy(to, from, bytes);
  return hipSuccess;
}

hipError_t hipMemcpyDtoH(void *to, hipDeviceptr_t from, size_t bytes) {
  std::memcpy(to, from, bytes);
  return hipSuccess;
}

hipError_t hipModuleLoadData(hipModule_t *result, const void *image) {
  return serve(__func__, [&](int device) {
    ihipModule_t &module = *(*result = new ihipModule_t);
    module.device = device;
    std::string chip = state().chips[device].str();
    readCodeObject(image, chip, module);
    std::string source = sourceOf(image, chip);
    if (source.empty())
      return hipSuccess;
    SMDiagnostic problem;
    module.source = parseIRFile(source, problem, module.context);
    require(module.source != nullptr, problem.getMessage());
    cantFail(module.simulator.load(*module.source));
    std::printf("load %s on device %d\n", chip.c_str(), device);
    return hipSuccess;
  });
}

hipError_t hipModuleUnload(hipModule_t module) {
  return serve(__func__, [&](int) {
    std::printf("unload from device %d\n", module->device);
    delete module;
    return hipSuccess;
  });
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
  return serve(__func__, [&](int) {
    require(module->functions.contains(name), Twine("the code object has no kernel ") + name);
    *function = &module->functions.find(name)->second;
    return hipSuccess;
  });
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned blocks, unsigned gridY,
                                 unsigned gridZ, unsigned threads, unsigned blockY, unsigned blockZ,
                                 unsigned ldsBytes, hipStream_t stream, void **parameters,
                                 void **extra) {
  return serve(__func__, [&](int device) {
    msgpack::MapDocNode metadata = function->metadata;
    require(function->module->device == device && deviceOf(stream, device) == device,
            "the function or the stream is not the current device's");
    require(gridY == 1 && gridZ == 1 && blockY == 1 && blockZ == 1 && parameters && !extra,
            "only launches along one axis, with a list of parameters, have a model");
    require(blocks != 0 && uint64_t(blocks) * threads <= UINT32_MAX, "the grid is out of range");
    require(metadata[".max_flat_workgroup_size"].getUInt() == threads &&
                metadata[".wavefront_size"].getUInt() == 64,
            "the kernel was compiled for another size of workgroup or wave");
    require(metadata[".group_segment_fixed_size"].getUInt() + ldsBytes <= state().ldsBytes(device),
            "the launch needs more LDS than the chip has");
    if (state().captured)
      ++state().captured->launches;
    if (!function->module->source)
      return hipSuccess;
    return simulate(*function, blocks, threads, ldsBytes, parameters);
  });
}

// What the measuring program needs besides.

hipError_t hipMemcpyDtoD(hipDeviceptr_t to, hipDeviceptr_t from, size_t bytes) {
  return hipMemcpyDtoH(to, from, bytes);
}

hipError_t hipDeviceGet(hipDevice_t *device, int ordinal) {
  *device = ordinal;
  return state().has(ordinal) ? hipSuccess : hipErrorInvalidDevice;
}

hipError_t hipDeviceGetName(char *name, int room, hipDevice_t device) {
  std::snprintf(name, room, "mock %s", state().chips[device].str().c_str());
  return hipSuccess;
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  return flags == hipStreamDefault ? hipStreamCreate(stream) : hipErrorInvalidValue;
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
  require(stream && mode == hipStreamCaptureModeGlobal && !state().captured, "a capture is wrong");
  state().captured = new ihipGraph;
  return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t, hipGraph_t *graph) {
  *graph = std::exchange(state().captured, nullptr);
  return *graph ? hipSuccess : hipErrorInvalidValue;
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *executable, hipGraph_t graph,
                                        unsigned long long) {
  *executable = new hipGraphExec{graph->launches};
  return hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  delete graph;
  return hipSuccess;
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  delete executable;
  return hipSuccess;
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t) {
  state().microseconds += executable->launches;
  return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
  *event = new ihipEvent_t;
  return flags == hipEventDefault ? hipSuccess : hipErrorInvalidValue;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t) {
  event->microseconds = state().microseconds;
  return hipSuccess;
}

hipError_t hipEventSynchronize(hipEvent_t) { return hipSuccess; }

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t end) {
  *milliseconds = float(end->microseconds - start->microseconds) / 1000;
  return hipSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
