//===- tile-opt.cpp - Runs single passes on MLIR text ---------------------===//

#include "dialects/tile/Program.h"
#include "dialects/tile/Tile.h"
#include "lowering/cpu/CpuCode.h"
#include "lowering/gpu/DeviceCode.h"
#include "lowering/host/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<tile::TileDialect, mlir::arith::ArithDialect, mlir::func::FuncDialect,
                  mlir::math::MathDialect, mlir::scf::SCFDialect>();

  mlir::registerPass([] { return mlir::createCanonicalizerPass(); });
  mlir::registerPass([] { return mlir::createCSEPass(); });
  tile::registerCpuDialects(registry);
  tile::registerCpuPasses();
  tile::registerGpuDialects(registry);
  tile::registerGpuPasses();
  tile::registerHostPasses();
  tile::registerTilePasses();

  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "Runs tilec's passes\n", registry));
}
