#ifndef TILE_OPS_TD
#define TILE_OPS_TD

include "dialects/tile/TileBase.td"
include "dialects/tile/TileInterfaces.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

include "dialects/tile/HostOps.td"
include "dialects/tile/MemoryOps.td"
include "dialects/tile/ShapeOps.td"
include "dialects/tile/ComputeOps.td"
include "dialects/tile/DebugOps.td"

#endif
