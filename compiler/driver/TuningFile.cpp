//===- TuningFile.cpp - The text of tuning files and of results -----------===//

#include "compiler/driver/TuningFile.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace tile {

template <typename Pairs>
static std::string asAssignments(const Pairs &pairs) {
  SmallVector<std::string> parts;
  for (const auto &[name, value] : pairs)
    parts.push_back(llvm::formatv("{0}={1}", name, value));
  return llvm::join(parts, " ");
}

std::string describeSettings(const Settings &settings) {
  return settings.empty() ? "the defaults" : asAssignments(settings);
}

bool TuningEntry::isForSameCalls(const TuningEntry &other) const {
  return function == other.function && target == other.target && variant == other.variant &&
         defines == other.defines && std::ranges::is_permutation(sizes, other.sizes);
}

std::string TuningEntry::describeSizes() const { return asAssignments(sizes); }

std::string TuningEntry::opening() const {
  std::string text = llvm::formatv("function {0}\n  target {1}\n  variant {2}\n  source {3}\n",
                                   function, target, variant, source);
  for (const auto &[name, value] : defines)
    text += llvm::formatv("  define {0}={1}\n", name, value);
  if (!sizes.empty())
    text += "  sizes " + describeSizes() + "\n";
  for (const auto &[name, value] : settings)
    text += llvm::formatv("  set {0}={1}\n", name, value);
  return text;
}

void TuningFile::put(TuningEntry entry) {
  auto old = llvm::find_if(entries, [&](const auto &other) { return entry.isForSameCalls(other); });
  entry.comments = old == entries.end() ? "" : old->comments;
  (old == entries.end() ? entries.emplace_back() : *old) = std::move(entry);
}

std::string TuningFile::text() const {
  std::string text = tuningHeading.str() + "\n";
  for (const TuningEntry &entry : entries) {
    text += "\n" + entry.comments + entry.opening();
    if (!entry.device.empty())
      text += "  device " + entry.device + "\n";
    if (entry.microseconds > 0)
      text += llvm::formatv("  microseconds {0:f2} {1:f2}\n", entry.microseconds,
                            entry.defaultMicroseconds);
    text += "end\n";
  }
  return lastComments.empty() ? text : text + "\n" + lastComments;
}

namespace {

class Reader {
public:
  Reader(const llvm::MemoryBuffer &file, StringRef heading, MLIRContext &context)
      : path(StringAttr::get(&context, file.getBufferIdentifier())), rest(file.getBuffer()),
        heading(heading) {}

  FailureOr<TuningFile> read() {
    if (!nextLine() || key != heading.split(' ').first)
      return error(key) << "expected '" << heading << "' as the first line";
    if (value != heading.split(' ').second)
      return error(value) << "this file has version '" << value
                          << "', and this tilec reads version " << heading.split(' ').second;
    TuningFile file;
    std::map<std::string, Location> seen;
    while (nextLine()) {
      TuningEntry entry;
      if (failed(readEntry(entry)))
        return failure();
      if (auto [first, isNew] = seen.try_emplace(callsOf(entry), entry.location);
          !isNew && heading == tuningHeading) {
        InFlightDiagnostic twice = emitError(entry.location, "these calls already have an entry");
        twice.attachNote(first->second) << "it is here";
        return twice;
      }
      file.entries.push_back(std::move(entry));
    }
    file.lastComments = comments;
    return file;
  }

private:
  static std::string callsOf(TuningEntry entry) {
    entry.source.clear();
    entry.settings.clear();
    llvm::sort(entry.sizes);
    return entry.opening();
  }

  static std::pair<StringRef, StringRef> firstWord(StringRef text) {
    StringRef word = text.take_until(llvm::isSpace);
    return {word, text.substr(word.size()).ltrim()};
  }

  bool nextLine() {
    while (!rest.empty()) {
      std::tie(line, rest) = rest.split('\n');
      ++number;
      std::tie(key, value) = firstWord(line.trim());
      if (key.starts_with("#"))
        comments += line.trim().str() + "\n";
      else if (!key.empty())
        return true;
    }
    return false;
  }

  Location locate(StringRef part) const {
    return FileLineColLoc::get(path, std::max(number, 1U), 1 + (part.data() - line.data()));
  }

  InFlightDiagnostic error(StringRef part) const { return emitError(locate(part)); }

  LogicalResult readEntry(TuningEntry &entry) {
    if (key != "function" || value.empty())
      return error(key) << "expected 'function NAME', which starts an entry";
    entry.function = value;
    entry.location = locate(key);
    llvm::StringSet<> given;
    while (true) {
      if (!nextLine() || key == "function")
        return emitError(entry.location, "this entry has no 'end'");
      if (key == "end" && value.empty())
        break;
      if (!given.insert(key).second && key != "set" && key != "define")
        return error(key) << "this entry already has '" << key << "'";
      if (failed(readItem(entry)))
        return failure();
    }
    for (StringRef needed : {"target", "variant", "source"})
      if (!given.contains(needed))
        return emitError(entry.location, "this entry has no '") << needed << "'";
    entry.comments = std::exchange(comments, "");
    return success();
  }

  LogicalResult readItem(TuningEntry &entry) {
    if (key == "set" || key == "define")
      return readSetting(key == "set" ? entry.settings : entry.defines);
    if (key == "sizes")
      return readSizes(entry);
    if (key == "variant")
      return expect(llvm::to_integer(value, entry.variant, 10) && entry.variant > 0,
                    "a number from 1 on");
    if (key == "microseconds") {
      auto [ours, theirs] = firstWord(value);
      return expect(llvm::to_float(ours, entry.microseconds) && !theirs.empty() &&
                        llvm::to_float(theirs, entry.defaultMicroseconds),
                    "two numbers");
    }
    if (key == "verdict" && heading != tuningHeading) {
      using enum TuningEntry::Verdict;
      entry.verdict = llvm::StringSwitch<TuningEntry::Verdict>(value)
                          .Case("chosen", Chosen)
                          .Case("timed", Timed)
                          .Case("rejected", Rejected)
                          .Default(None);
      return expect(entry.verdict != None, "chosen, timed or rejected");
    }
    std::string *text = llvm::StringSwitch<std::string *>(key)
                            .Case("target", &entry.target)
                            .Case("source", &entry.source)
                            .Case("device", &entry.device)
                            .Default(nullptr);
    if (!text)
      return error(key) << "expected target, variant, source, define, sizes, set, device, "
                        << "microseconds or end";
    *text = value;
    return expect(!value.empty(), "a value");
  }

  LogicalResult expect(bool holds, StringRef what) const {
    return holds ? success() : error(value) << "'" << key << "' takes " << what;
  }

  LogicalResult readSetting(Settings &settings) {
    auto [name, text] = value.split('=');
    if (failed(expect(!name.empty() && !text.empty(), "NAME=VALUE")))
      return failure();
    if (!settings.try_emplace(name.trim().str(), text.trim()).second)
      return error(name) << "this entry already has '" << name.trim() << "'";
    return success();
  }

  LogicalResult readSizes(TuningEntry &entry) {
    for (StringRef item, left = value; !left.empty();) {
      std::tie(item, left) = firstWord(left);
      auto [name, text] = item.split('=');
      int64_t size = 0;
      if (name.empty() || !llvm::to_integer(text, size, 10))
        return error(item) << "expected NAME=NUMBER";
      if (llvm::is_contained(llvm::make_first_range(entry.sizes), name))
        return error(item) << "this entry already has '" << name << "'";
      entry.sizes.emplace_back(name, size);
    }
    return success();
  }

  StringAttr path;
  StringRef rest;
  StringRef heading;
  StringRef line, key, value;
  unsigned number = 0;
  std::string comments;
};

} // namespace

FailureOr<TuningFile> parseTuningFile(const llvm::MemoryBuffer &file, StringRef heading,
                                      MLIRContext &context) {
  return Reader(file, heading, context).read();
}

} // namespace tile
