//===- Tune.cpp - Rounds of preparing, measuring and collecting -----------===//

#include "compiler/driver/Tuning.h"
#include "compiler/measure/Folder.h"
#include "compiler/tune/Commands.h"
#include "compiler/tune/Job.h"
#include "compiler/tune/Pool.h"
#include "compiler/tune/Search.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace tile {
namespace {

/// A candidate with this much more code than the default has spilled, and is slow to compile.
constexpr size_t mostGrowth = 3;

llvm::raw_ostream &say() { return llvm::errs() << "tilec: "; }

/// Rewrites one line on a terminal, and elsewhere writes a few.
void showProgress(StringRef activity, size_t done, size_t count) {
  bool rewrites = llvm::errs().is_displayed();
  if (!rewrites && done * 4 / count == (done - 1) * 4 / count)
    return;
  llvm::errs() << (rewrites ? "\r\x1b[K" : "") << "tilec: " << activity << ' ' << done << '/'
               << count << (rewrites && done < count ? "" : "\n");
}

/// The cases that one variant takes, and this round's candidates for them.
struct Group {
  size_t variant = 0;
  std::vector<const Case *> calls;
  llvm::MapVector<const Pool::Member *, Settings> candidates; ///< The default first.
};

class Tuner {
public:
  Tuner(Compilation &compilation, const Request &request, ModuleOp program)
      : compilation(compilation), request(request), program(program),
        source(compilation.sourceFiles(), compilation.mlirContext()),
        path(tuningPath(request.options)), pool(compilation) {}

  LogicalResult run() {
    if (llvm::sys::fs::exists(path)) {
      FailureOr<TuningFile> earlier = readTuningFile(compilation, path, tuningHeading);
      if (failed(earlier))
        return failure();
      file = std::move(*earlier);
    }
    if (failed(collect(request.results)))
      return failure();
    if (request.shapes.empty())
      return success();

    FailureOr<Cases> planned = planCases(compilation, program, request.shapes);
    if (failed(planned))
      return failure();
    cases.emplace(std::move(*planned));
    tunables = source.tunablesOf(cases->entry.name, request.options.frontend.defines);
    if (!tunables)
      return emitError(cases->entry.location, "tilec tune needs .tile source, not MLIR text");
    for (const Case &call : cases->calls)
      for (const Case &other : ArrayRef(cases->calls.data(), &call))
        if (entryFor(call).isForSameCalls(entryFor(other)))
          return emitError(cases->entry.location, "two shapes have the same variant and sizes, ")
                 << entryFor(call).describeSizes() << ", so a call could not tell them apart";
    for (unsigned round = 1; round <= request.rounds && !isOver; ++round)
      if (failed(runRound(round)))
        return failure();
    return success();
  }

private:
  TuningEntry entryFor(const Case &call) const {
    TuningEntry entry;
    entry.function = cases->entry.name;
    entry.target = request.options.targets.front();
    entry.variant = int64_t(call.variant) + 1;
    entry.source = tunables->fingerprint;
    entry.defines = tunables->defines;
    entry.sizes = call.sizes;
    return entry;
  }

  /// Writes the tuning file only if all of the results suit the source.
  LogicalResult collect(ArrayRef<std::string> paths) {
    std::vector<TuningEntry> chosen;
    for (const std::string &results : paths) {
      FailureOr<TuningFile> read = readTuningFile(compilation, results, folder::resultsHeading);
      if (failed(read))
        return failure();
      for (TuningEntry &entry : read->entries) {
        if (entry.verdict == TuningEntry::Verdict::Chosen) {
          if (failed(checkSuitsSource(entry)))
            return failure();
          chosen.push_back(entry);
        }
        history.push_back(std::move(entry));
      }
    }
    if (chosen.empty())
      return paths.empty() ? success()
                           : emitError(compilation.nowhere(), "no shape has been measured");
    for (const TuningEntry &entry : chosen) {
      say() << llvm::formatv("{0} {1}: {2:f2} us, {3:f3} of the default's time, with {4}\n",
                             entry.function, entry.describeSizes(), entry.microseconds,
                             entry.microseconds / entry.defaultMicroseconds,
                             describeSettings(entry.settings));
      file.put(entry);
    }
    if (failed(compilation.report(writeFiles(OutputFile{path, file.text()}))))
      return failure();
    say() << "wrote " << path << '\n';
    return success();
  }

  LogicalResult checkSuitsSource(const TuningEntry &entry) const {
    std::optional<Tunables> now = source.tunablesOf(entry.function, {});
    std::string reason = now ? findStaleness(entry, *now)
                             : "the source exports no function '" + entry.function + "'";
    if (reason.empty())
      return success();
    return emitError(entry.location, "these results do not suit '")
           << request.options.input << "': " << reason;
  }

  /// Null if the settings do not compile, which is no error of the user's.
  const Pool::Member *tryToAdd(const Group &group, const Settings &settings) {
    ScopedDiagnosticHandler quiet(&compilation.mlirContext(), [](Diagnostic &) {});
    OwningOpRef<ModuleOp> module =
        loadTuned(compilation, cases->entry.name, group.variant, *tunables, settings);
    if (!module)
      return nullptr;
    auto function = cast<func::FuncOp>(module->getBody()->front());
    func::FuncOp usual = group.candidates.front().first->function.get();
    return haveSameSignature(function, usual) ? pool.add(*module, group.calls) : nullptr;
  }

  /// Also makes the settings in use, even if stale, a candidate to beat.
  Standing findStanding(Group &group, const Case &call) {
    Standing standing;
    TuningEntry wanted = entryFor(call);
    for (const TuningEntry &entry : history)
      if (entry.isForSameCalls(wanted) && entry.source == wanted.source && entry.microseconds > 0 &&
          findStaleness(entry, *tunables).empty())
        standing.ratios[entry.settings] = entry.microseconds / entry.defaultMicroseconds;
    for (const TuningEntry &entry : file.entries)
      if (entry.isForSameCalls(wanted))
        standing.best = entry.settings;
    std::erase_if(standing.best, [&](const auto &setting) {
      return !tunables->findFault(setting.first, setting.second).empty();
    });
    if (const Pool::Member *member = tryToAdd(group, standing.best))
      group.candidates.try_emplace(member, standing.best);
    else
      standing.best.clear();
    return standing;
  }

  bool wasMeasured(const Group &group, const Settings &settings) const {
    return llvm::all_of(group.calls, [&](const Case *call) {
      TuningEntry wanted = entryFor(*call);
      return llvm::any_of(history, [&](const TuningEntry &entry) {
        return entry.settings == settings && entry.isForSameCalls(wanted);
      });
    });
  }

  /// Returns how many of the candidates are new.
  FailureOr<size_t> chooseCandidates(Group &group) {
    OwningOpRef<ModuleOp> defaults =
        loadTuned(compilation, cases->entry.name, group.variant, *tunables, {});
    if (!defaults)
      return failure();
    std::vector<Knob> knobs =
        findKnobs(*tunables, *defaults, request.options.targets.front() != cpuTarget, request.only);
    if (knobs.empty())
      return emitError(cases->entry.location, "there is nothing to tune: ")
             << (request.only.empty() ? "the function has no tune(...) value, and no hint matters"
                                      : "--only names no constant, hint or loop of this function");
    const Pool::Member *usual = pool.add(*defaults, group.calls);
    if (!usual)
      return failure();
    group.candidates[usual] = {};
    std::vector<Standing> standings;
    for (const Case *call : group.calls)
      standings.push_back(findStanding(group, *call));

    size_t count = 0;
    std::string activity = llvm::formatv("choosing candidates for variant {0}", group.variant + 1);
    search(knobs, standings, [&](const Settings &settings) {
      const Pool::Member *member = tryToAdd(group, settings);
      if (!member || member->operations > mostGrowth * usual->operations ||
          group.candidates.contains(member) || !met.insert(member).second ||
          wasMeasured(group, settings))
        return Offer::Declined;
      group.candidates[member] = settings;
      showProgress(activity, ++count, request.candidates);
      return count < request.candidates ? Offer::Taken : Offer::Full;
    });
    if (count < request.candidates && count > 0 && llvm::errs().is_displayed())
      llvm::errs() << '\n';
    return count;
  }

  FailureOr<std::string> buildLibrary(std::map<size_t, Group> &groups) {
    std::vector<const Pool::Member *> members;
    for (auto &[variant, group] : groups)
      llvm::append_range(members, llvm::make_first_range(group.candidates));
    pool.compile(members,
                 [](size_t done, size_t count) { showProgress("compiling kernels", done, count); });
    for (auto &[variant, group] : groups) {
      if (std::string problem = pool.failureOf(*group.candidates.front().first); !problem.empty())
        return emitError(cases->entry.location, problem);
      group.candidates.remove_if([&](const auto &candidate) {
        std::string problem = pool.failureOf(*candidate.first);
        if (!problem.empty())
          say() << "left out " << describeSettings(candidate.second) << ": " << problem << '\n';
        return !problem.empty();
      });
    }
    llvm::erase_if(members,
                   [&](const Pool::Member *each) { return !pool.failureOf(*each).empty(); });
    return pool.link(members);
  }

  LogicalResult runRound(unsigned round) {
    std::map<size_t, Group> groups;
    for (const Case &call : cases->calls) {
      groups[call.variant].variant = call.variant;
      groups[call.variant].calls.push_back(&call);
    }
    size_t fresh = 0;
    for (auto &[variant, group] : groups) {
      FailureOr<size_t> count = chooseCandidates(group);
      if (failed(count))
        return failure();
      fresh += *count;
    }
    say() << "round " << round << " has " << fresh << " new candidates\n";
    isOver = fresh == 0 || !request.folder.empty();
    if (fresh == 0 && round > 1)
      return success();
    FailureOr<std::string> library = buildLibrary(groups);
    if (failed(library))
      return failure();

    Job job(request);
    for (const Case &call : cases->calls) {
      job.addShape(cases->entry, call);
      TuningEntry entry = entryFor(call);
      for (const auto &[member, settings] : groups[call.variant].candidates) {
        entry.settings = settings;
        job.addCandidate(member->symbol, describeSettings(settings), entry.opening());
      }
    }
    if (failed(compilation.report(job.write(std::move(*library)))))
      return failure();
    if (!request.folder.empty()) {
      say() << "now run " << job.path(folder::program) << " where the device is, and give its "
            << folder::results << " to --collect\n";
      return success();
    }
    llvm::Expected<bool> measured = job.measure();
    if (!measured)
      return compilation.report(measured.takeError());
    // The shapes that were measured are kept, even if another failed.
    return success(succeeded(collect(job.path(folder::results))) && *measured);
  }

  Compilation &compilation;
  const Request &request;
  ModuleOp program;
  ProgramSource source;
  std::string path;
  TuningFile file;
  std::vector<TuningEntry> history;
  std::optional<Cases> cases;
  std::optional<Tunables> tunables;
  Pool pool;
  DenseSet<const Pool::Member *> met;
  bool isOver = false;
};

} // namespace

LogicalResult tune(Compilation &compilation, const Request &request) {
  OwningOpRef<ModuleOp> program = compilation.load();
  return program ? Tuner(compilation, request, *program).run() : failure();
}

} // namespace tile
