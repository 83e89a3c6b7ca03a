//===- Passes.h - Passes over host functions ------------------------------===//

#ifndef LOWERING_HOST_PASSES_H
#define LOWERING_HOST_PASSES_H

#include "mlir/Pass/Pass.h"

namespace tile {

/// `tile-outline-kernels`, on a module.
std::unique_ptr<mlir::Pass> createOutlineKernelsPass();

/// `tile-lower-host`, on a module.
std::unique_ptr<mlir::Pass> createLowerHostPass();

void registerHostPasses();

} // namespace tile

#endif
