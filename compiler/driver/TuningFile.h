//===- TuningFile.h - The text of tuning files and of results -------------===//
//
// docs/tuning.md defines the format. Results are the same entries under another
// heading, each with a verdict.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_DRIVER_TUNINGFILE_H
#define COMPILER_DRIVER_TUNINGFILE_H

#include "mlir/IR/Location.h"
#include "llvm/Support/MemoryBuffer.h"

#include <map>
#include <string>
#include <vector>

namespace tile {

inline constexpr llvm::StringLiteral tuningHeading = "tilec-tuning 1";

/// Values as source text, by the name of a constant or, as in `matmul.1.warps`, of a loop's hint.
using Settings = std::map<std::string, std::string>;

/// As `A=1 B=2`, or "the defaults".
std::string describeSettings(const Settings &settings);

/// The calls that an entry is for, and what was found for them.
struct TuningEntry {
  enum class Verdict : uint8_t { None, Chosen, Timed, Rejected };

  std::string function;
  std::string target;
  int64_t variant = 1; ///< Counted from 1.
  std::string source;  ///< See `Tunables::fingerprint`.
  Settings defines;
  std::vector<std::pair<std::string, int64_t>> sizes;
  Settings settings;
  std::string device;
  double microseconds = 0;
  double defaultMicroseconds = 0;
  Verdict verdict = Verdict::None;

  mlir::LocationAttr location;
  std::string comments; ///< The lines of comment in it and before it.

  bool isForSameCalls(const TuningEntry &other) const;
  std::string describeSizes() const;
  /// Its lines up to the settings.
  std::string opening() const;
};

struct TuningFile {
  std::vector<TuningEntry> entries;
  std::string lastComments;

  /// Takes the place of the entry for the same calls, if there is one.
  void put(TuningEntry entry);
  std::string text() const;
};

/// Fails with a located error.
mlir::FailureOr<TuningFile> parseTuningFile(const llvm::MemoryBuffer &file, llvm::StringRef heading,
                                            mlir::MLIRContext &context);

} // namespace tile

#endif
