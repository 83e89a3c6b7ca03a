//===- Passes.cpp - Registration of the host passes -----------------------===//

#include "lowering/host/Passes.h"

#include "mlir/Pass/PassRegistry.h"

void tile::registerHostPasses() {
  mlir::registerPass(createOutlineKernelsPass);
  mlir::registerPass(createLowerHostPass);
}
