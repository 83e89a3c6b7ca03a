//===- Reporting.h - The `--report` option --------------------------------===//

#ifndef COMPILER_DRIVER_REPORTING_H
#define COMPILER_DRIVER_REPORTING_H

#include "compiler/driver/Compilation.h"
#include "compiler/simulator/Traffic.h"

namespace tile {

/// Reports on each GPU kernel's first version or, given `traffic`, on the versions that ran.
mlir::LogicalResult printReport(Compilation &compilation, llvm::raw_ostream &out,
                                const std::map<std::string, Traffic> *traffic = nullptr);

} // namespace tile

#endif
