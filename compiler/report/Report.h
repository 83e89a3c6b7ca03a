//===- Report.h - What `--report` says about each kernel ------------------===//

#ifndef COMPILER_REPORT_REPORT_H
#define COMPILER_REPORT_REPORT_H

#include "compiler/report/Listing.h"
#include "compiler/simulator/Traffic.h"
#include "lowering/gpu/DeviceCode.h"

#include <map>

namespace tile {
struct Target;
} // namespace tile

namespace tile::report {

struct Occupancy {
  int64_t blocks; ///< Resident on one processor.
  int64_t warps;
  llvm::StringRef limit;
};

/// Counts instructions in the text of a loop, so both sides of a branch.
struct Mix {
  std::map<Kind, std::map<std::string, int64_t>> opcodes;
  /// The matrix instructions that start while a load from global memory is under way, if known.
  std::optional<int64_t> matrixBesideLoads;
};

struct KernelReport {
  std::string target, location;
  KernelVersion version;
  std::optional<Resources> resources;
  /// Without `resources`, an upper bound.
  Occupancy occupancy = {};
  bool hasLoop = false;
  /// Of the main loop, or of the whole kernel if it has no loop.
  Mix mix = {};
  std::optional<Traffic> traffic = {};
};

/// Fills in the occupancy and the mix.
void analyse(KernelReport &kernel, const Target &target, const Listing &listing,
             const Syntax &syntax);

void printText(llvm::ArrayRef<KernelReport> kernels, llvm::raw_ostream &out);
void printJson(llvm::ArrayRef<KernelReport> kernels, llvm::raw_ostream &out);

/// By kernel, what `printJson` would give as its "traffic".
void printTrafficJson(const std::map<std::string, Traffic> &kernels, llvm::raw_ostream &out);

} // namespace tile::report

#endif
