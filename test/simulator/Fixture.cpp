//===- Fixture.cpp - Run small kernels that are written in LLVM IR --------===//

#include "test/simulator/Fixture.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

namespace tile {

static constexpr const char *prologue = R"(
@zeros = internal addrspace(1) global [16 x i8] zeroinitializer, align 16
@shared = external addrspace(3) global [0 x i8], align 1024
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!3}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
!1 = !DIFile(filename: "test.tile", directory: "")
!2 = distinct !DISubprogram(file: !1, unit: !0, type: !4, spFlags: DISPFlagDefinition)
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !DISubroutineType(types: !{})
define CONVENTION void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out,
                               ptr byval([128 x i8]) align 64 %map) CHIP !dbg !2 {
entry:
  %tid = call i32 THREAD()
  %first = icmp eq i32 %tid, 0
  %next = xor i32 %tid, 1
  %smem = ptrtoint ptr addrspace(3) @shared to i32
  %my.in = getelementptr i32, ptr addrspace(1) %in, i32 %tid
  %my.out = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  %my.shared = getelementptr i32, ptr addrspace(3) @shared, i32 %tid
  %next.shared = getelementptr i32, ptr addrspace(3) @shared, i32 %next
)";

static std::string prologueFor(const std::string &chip) {
  bool isAmd = !chip.empty();
  std::string text = formatv("target triple = \"{0}\"{1}",
                             isAmd ? "amdgcn-amd-amdhsa" : "nvptx64-nvidia-cuda", prologue);
  text = replaced(text, "CONVENTION", isAmd ? "amdgpu_kernel" : "ptx_kernel");
  text = replaced(text, "CHIP", isAmd ? "\"target-cpu\"=\"" + chip + "\"" : "");
  text = replaced(text, "THREAD",
                  isAmd ? "@llvm.amdgcn.workitem.id.x" : "@llvm.nvvm.read.ptx.sreg.tid.x");
  return isAmd ? replaced(text, "byval([128 x i8]) align 64", "") : text;
}

static std::string expandShorthand(StringRef line) {
  if (line == "barrier")
    return "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)";
  if (!line.consume_front("ptx "))
    return line.str();
  auto [text, arguments] = line.rsplit('"');
  size_t count = arguments.empty() ? 0 : arguments.count(',') + 1;
  return formatv("call void asm sideeffect {0}\", \"{1}\"{2}", text, repeated(count, "r", ","),
                 arguments.empty() ? "()" : arguments);
}

std::string Simulation::run(const std::string &body) {
  std::string text = prologueFor(chip);
  unsigned number = 0;
  for (StringRef line : split(body, '\n')) {
    line = line.trim();
    text += expandShorthand(line);
    ++number;
    if (!line.empty() && !line.ends_with(":") && !line.ends_with(","))
      text += formatv(", !dbg !DILocation(line: {0}, column: 1, scope: !2)", number);
    text += "\n";
  }
  text += "ret void\n}\n";

  LLVMContext context;
  SMDiagnostic diagnostic;
  std::unique_ptr<Module> module = parseAssemblyString(text, diagnostic, context);
  if (!module || verifyModule(*module, &errs())) {
    ADD_FAILURE() << diagnostic.getMessage().str() << "\n" << diagnostic.getLineContents().str();
    return "invalid IR";
  }
  if (clusterBlocks != 1)
    module->getFunction("kernel")->addFnAttr("nvvm.cluster_dim", std::to_string(clusterBlocks));
  Simulator simulator;
  if (Error error = simulator.load(*module))
    return toString(std::move(error));
  simulator.addBuffer("in", &in, bufferBytes, /*writable=*/false);
  simulator.addBuffer("out", &out, bufferBytes, /*writable=*/true);
  void *inAddress = &in;
  void *outAddress = &out;
  std::array<void *, 3> parameters = {&inAddress, &outAddress, map.data()};
  std::map<std::string, Traffic> &counted = simulator.traffic.emplace();
  Error fault =
      simulator.launch("kernel", blocks, threads, sharedBytes, parameters.data(), overlapsEarlier);
  traffic = counted["kernel"];
  return toString(std::move(fault));
}

std::string Simulation::encodeMap(Buffer &buffer, unsigned elementBytes,
                                  const std::vector<uint64_t> &sizes,
                                  const std::vector<uint32_t> &box, unsigned swizzleBytes) {
  std::vector<uint64_t> strides;
  uint64_t stride = elementBytes;
  for (uint64_t size : sizes)
    strides.push_back(stride *= size);
  std::vector<uint32_t> steps(sizes.size(), 1);
  return toString(Simulator::encodeTensorMap(
      map.data(), {.dataType = Log2_32(elementBytes),
                   .rank = unsigned(sizes.size()),
                   .globalAddress = &buffer,
                   .globalDim = sizes.data(),
                   .globalStrides = strides.data(),
                   .boxDim = box.data(),
                   .elementStrides = steps.data(),
                   .swizzle = Log2_32(std::max(swizzleBytes / 16, 1U))}));
}

std::string without(const std::string &body, const std::string &text) {
  EXPECT_TRUE(StringRef(body).contains(text)) << text;
  std::string rest;
  for (StringRef line : split(body, '\n'))
    rest += (line.contains(text) ? "" : line.str()) + "\n";
  return rest;
}

std::string replaced(std::string body, const std::string &from, const std::string &to) {
  for (size_t at = 0; (at = body.find(from, at)) != std::string::npos; at += to.size())
    body.replace(at, from.size(), to);
  return body;
}

std::string repeated(size_t count, const std::string &pattern, const std::string &separator) {
  std::string text;
  for (size_t index = 0; index < count; ++index)
    text += (index ? separator : "") + replaced(pattern, "#", std::to_string(index));
  return text;
}

testing::AssertionResult reports(const std::string &fault, const std::string &expected) {
  if (StringRef(fault).contains(expected))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << (fault.empty() ? "there is no fault" : fault);
}

} // namespace tile
