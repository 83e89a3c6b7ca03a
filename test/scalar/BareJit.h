//===- BareJit.h - Runs LLVM IR with no library behind it -----------------===//

#ifndef TEST_SCALAR_BAREJIT_H
#define TEST_SCALAR_BAREJIT_H

#include "llvm/IR/Module.h"

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace tile::test {

/// Compiles for baseline x86-64. Code that calls anything but memcpy or memset fails to link,
/// which ends the test program.
class BareJit {
public:
  explicit BareJit(llvm::Module &module);
  ~BareJit();

  template <typename Signature>
  Signature *find(llvm::StringRef name) {
    return reinterpret_cast<Signature *>(findAddress(name));
  }

private:
  void *findAddress(llvm::StringRef name);

  std::unique_ptr<llvm::orc::LLJIT> jit;
};

} // namespace tile::test

#endif
