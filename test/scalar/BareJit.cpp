//===- BareJit.cpp - Runs LLVM IR with no library behind it ---------------===//

#include "test/scalar/BareJit.h"

#include "lowering/scalar/ToLLVM.h"

#include "llvm/ExecutionEngine/Orc/LLJIT.h"

#include <cstring>

using namespace llvm;

namespace tile::test {

static const ExitOnError check("BareJit: ");

BareJit::BareJit(Module &module) {
  std::unique_ptr<TargetMachine> machine = createHostMachine();
  jit = check(orc::LLJITBuilder()
                  .setLinkProcessSymbolsByDefault(false)
                  .setPlatformSetUp(orc::setUpInactivePlatform)
                  .create());
  orc::SymbolMap allowed;
  allowed[jit->mangleAndIntern("memcpy")] = orc::ExecutorSymbolDef::fromPtr(&memcpy);
  allowed[jit->mangleAndIntern("memset")] = orc::ExecutorSymbolDef::fromPtr(&memset);
  check(jit->getMainJITDylib().define(orc::absoluteSymbols(std::move(allowed))));
  check(jit->addObjectFile(check(orc::SimpleCompiler(*machine)(module))));
}

BareJit::~BareJit() = default;

void *BareJit::findAddress(StringRef name) { return check(jit->lookup(name)).toPtr<void *>(); }

} // namespace tile::test
