//===- RocdlMachine.h - AMD's instructions --------------------------------===//

#ifndef LOWERING_ROCDL_ROCDLMACHINE_H
#define LOWERING_ROCDL_ROCDLMACHINE_H

#include "lowering/gpu/Target.h"
#include "lowering/gpu/threads/Machine.h"

namespace tile {

std::unique_ptr<Machine> createRocdlMachine(mlir::ImplicitLocOpBuilder &builder,
                                            const Target &target);

} // namespace tile

#endif
