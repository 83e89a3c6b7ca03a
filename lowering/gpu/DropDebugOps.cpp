//===- DropDebugOps.cpp - Leave `print` and `assert` out of GPU code ------===//
//
// A chip could stop a kernel only by losing its whole context, and a call to
// print would slow the loop that it is meant to show.
//
// Ensures:  no kernel holds `tile.print` or `tile.assert`, or what only they
//           needed. Each line that had one has had a warning.
//
//===----------------------------------------------------------------------===//

#include "dialects/tile/Attributes.h"
#include "dialects/tile/Program.h"
#include "lowering/gpu/Stages.h"

using namespace mlir;

void tile::dropDebugOps(ModuleOp module, const Target &target) {
  DenseSet<Location> warned;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function->hasAttr(attr::kernel))
      continue;
    function.walk([&](Operation *op) {
      if (!isa<PrintOp, AssertOp>(op))
        return;
      if (warned.insert(op->getLoc()).second)
        emitWarning(op->getLoc()) << "this " << op->getName().stripDialect()
                                  << " is left out of the code for " << target.name
                                  << "; it runs on cpu and with --simulate";
      op->erase();
    });
  }
  if (!warned.empty())
    simplifyProgram(module);
}
