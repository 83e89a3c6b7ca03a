//===- GpuSelectionTest.cpp - The GPU back ends need no library either ----===//

#include "test/scalar/ScalarProgram.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "gtest/gtest.h"

using namespace mlir;

namespace tile::test {
namespace {

/// The assembly of the float functions, and of conversions from and to each type.
std::string assembleEverything(StringRef tripleName, StringRef chip, StringRef features) {
  llvm::InitializeAllTargetInfos();
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();
  llvm::Triple triple(tripleName);
  std::string error;
  std::unique_ptr<llvm::TargetMachine> machine(
      llvm::TargetRegistry::lookupTarget(triple, error)
          ->createTargetMachine(triple, chip, features, {}, std::nullopt));

  ScalarProgram program;
  OwningOpRef<ModuleOp> module = ModuleOp::create(program.b.getLoc());
  unsigned count = 0;
  auto define = [&](Type type, ScalarProgram::Body body) {
    program.define(*module, "f" + std::to_string(count++), type, body);
  };
  for (const char *typeName : {"bf16", "f32", "f64"}) {
    Type type = program.parse(typeName).type;
    for (const char *name :
         {"math.exp", "math.exp2", "math.log", "math.log2", "math.sqrt", "math.rsqrt", "math.sin",
          "math.tanh", "math.erf", "math.floor", "math.roundeven"})
      define(type, [&](Value x, Value) { return program.emit(name, type, x); });
    for (const char *name : {"arith.addf", "arith.divf", "arith.remf", "arith.maximumf"})
      define(type, [&](Value x, Value y) { return program.emit(name, type, {x, y}); });
  }
  for (const char *hubName : {"i64", "f16", "f64"}) {
    for (const char *typeName : typeNames) {
      NumberType hub = program.parse(hubName);
      NumberType other = program.parse(typeName);
      define(hub.type, [&](Value x, Value) { return emitConvert(program.b, x, hub, other); });
      define(other.type, [&](Value x, Value) { return emitConvert(program.b, x, other, hub); });
    }
  }

  std::unique_ptr<llvm::Module> code = program.optimize(*module, *machine);
  SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  llvm::legacy::PassManager passes;
  machine->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::AssemblyFile);
  passes.run(*code);
  return std::string(text);
}

TEST(GpuSelectionTest, PtxHasNoCallAndNoStack) {
  std::string assembly = assembleEverything("nvptx64-nvidia-cuda", "sm_80", "+ptx88");
  EXPECT_TRUE(StringRef(assembly).contains("fma.rn.f32"));
  EXPECT_FALSE(StringRef(assembly).contains("call"));
  EXPECT_FALSE(StringRef(assembly).contains(".local"));
}

TEST(GpuSelectionTest, AmdgcnHasNoCallAndNoStack) {
  std::string assembly = assembleEverything("amdgcn-amd-amdhsa", "gfx942", "");
  EXPECT_TRUE(StringRef(assembly).contains("v_fma"));
  EXPECT_FALSE(StringRef(assembly).contains("s_swappc"));
  EXPECT_FALSE(StringRef(assembly).contains("scratch_store"));
}

} // namespace
} // namespace tile::test
