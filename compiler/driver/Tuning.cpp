//===- Tuning.cpp - Build a program as its tuning file says ---------------===//
//
// The front end runs again for each distinct set of settings. Outlining then
// shares the kernels that the settings leave alone, and the runtime picks a body
// by the call's sizes.
//
//===----------------------------------------------------------------------===//

#include "compiler/driver/Tuning.h"

#include "compiler/frontend/Limits.h"
#include "compiler/frontend/Sources.h"
#include "dialects/tile/Attributes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace tile {

std::string tuningPath(const Options &options) {
  if (!options.tuning.empty())
    return options.tuning == "none" ? "" : options.tuning;
  StringRef stem = options.input;
  stem.consume_back(".tile");
  return options.input == "-" ? "" : (stem + ".tuning").str();
}

FailureOr<TuningFile> readTuningFile(Compilation &compilation, StringRef path, StringRef heading) {
  FileOrError file = readImportedFile(path);
  if (!file)
    return emitError(compilation.nowhere(), "cannot read '")
           << path << "': " << file.getError().message();
  if ((*file)->getBufferSize() > frontend::limits::sourceBytes)
    return emitError(compilation.nowhere(), "'")
           << path << "' is larger than the limit of " << frontend::limits::sourceBytes << " bytes";
  llvm::SourceMgr &sources = compilation.sourceFiles();
  unsigned number = sources.AddNewSourceBuffer(std::move(*file), SMLoc());
  return parseTuningFile(*sources.getMemoryBuffer(number), heading, compilation.mlirContext());
}

std::string findStaleness(const TuningEntry &entry, const Tunables &tunables) {
  if (entry.source != tunables.fingerprint)
    return "the source of '" + entry.function + "' has changed";
  for (const auto &[name, value] : entry.settings)
    if (std::string fault = tunables.findFault(name, value); !fault.empty())
      return fault;
  return "";
}

static void setHint(Operation *loop, StringRef name, int64_t value) {
  StringRef holder =
      isa<GridOp>(loop) ? cast<GridOp>(loop).getHintsAttrName() : StringRef(attr::hints);
  NamedAttrList hints(loop->getAttrOfType<DictionaryAttr>(holder));
  hints.set(name, Builder(loop).getI64IntegerAttr(value));
  loop->setAttr(holder, hints.getDictionary(loop->getContext()));
}

OwningOpRef<ModuleOp> loadTuned(Compilation &compilation, StringRef function, size_t variant,
                                const Tunables &tunables, const Settings &settings) {
  FrontendOptions options = compilation.options().frontend;
  options.onlyFunction = function;
  options.onlyVariant = variant;
  DenseMap<Location, SmallVector<std::pair<StringRef, int64_t>>> hints;
  for (const auto &[name, value] : settings) {
    auto [loopName, hint] = StringRef(name).rsplit('.');
    if (hint.empty())
      options.defines.push_back((name + Twine("=") + value).str());
    for (const Tunables::Loop &loop : tunables.loops)
      if (loop.name == loopName)
        llvm::to_integer(value, hints[loop.location].emplace_back(hint, 0).second, 10);
  }
  OwningOpRef<ModuleOp> module = compilation.loadAgain(options);
  if (module)
    module->walk([&](Operation *op) {
      if (isa<GridOp, scf::ForOp>(op))
        for (auto [name, value] : hints.lookup(op->getLoc()))
          setHint(op, name, value);
    });
  return module;
}

bool haveSameSignature(func::FuncOp a, func::FuncOp b) {
  return a.getFunctionType() == b.getFunctionType() && a.getAllArgAttrs() == b.getAllArgAttrs();
}

namespace {

class Applier {
public:
  Applier(Compilation &compilation, ModuleOp module, Signatures signatures)
      : compilation(compilation), source(compilation.sourceFiles(), *module.getContext()),
        signatures(std::move(signatures)) {
    for (auto function : module.getOps<func::FuncOp>())
      variants[function->getAttrOfType<StringAttr>(attr::exported)].push_back(function);
  }

  /// Returns why the entry is stale, or nothing.
  std::string apply(const TuningEntry &entry) {
    auto [known, isNew] = tunablesByFunction.try_emplace(entry.function);
    if (isNew)
      known->second = source.tunablesOf(entry.function, compilation.options().frontend.defines);
    if (!known->second)
      return "the source exports no function '" + entry.function + "'";
    const Tunables &tunables = *known->second;
    if (entry.defines != tunables.defines) {
      explain(entry, "is not used, because it was tuned with other -D options");
      return "";
    }
    if (std::string reason = findStaleness(entry, tunables); !reason.empty())
      return reason;

    const Export &exported = *llvm::find_if(
        signatures.exports, [&](const Export &each) { return each.name == entry.function; });
    if (entry.variant > std::ssize(exported.variants))
      return llvm::formatv("'{0}' has no variant {1}", entry.function, entry.variant);
    const Variant &variant = exported.variants[entry.variant - 1];
    if (!variant.target.empty() && variant.target != entry.target)
      return "its variant is for " + variant.target;
    std::vector<SizeSource> names = sizeSources(variant);
    SmallVector<int64_t> sizes;
    for (const SizeSource &wanted : names)
      for (const auto &[name, size] : entry.sizes)
        if (name == wanted.name)
          sizes.push_back(size);
    if (sizes.size() != names.size() || sizes.size() != entry.sizes.size())
      return "its sizes are not those of '" + entry.function + "'";

    func::FuncOp &function = tuned[{entry.function, entry.variant, entry.target, entry.settings}];
    if (std::string reason = function ? "" : addFunction(entry, tunables, function);
        !reason.empty())
      return reason;
    Builder b(function);
    auto shapes = llvm::to_vector(function->getAttrOfType<ArrayAttr>(tunedShapesAttr));
    shapes.push_back(b.getDenseI64ArrayAttr(sizes));
    function->setAttr(tunedShapesAttr, b.getArrayAttr(shapes));
    explain(entry, "gives calls near these sizes " + describeSettings(entry.settings));
    return "";
  }

private:
  void explain(const TuningEntry &entry, const Twine &what) const {
    if (compilation.options().explain)
      emitRemark(entry.location) << entry.target << ": this entry " << what;
  }

  std::string addFunction(const TuningEntry &entry, const Tunables &tunables, func::FuncOp &added) {
    std::string problem;
    ScopedDiagnosticHandler quiet(&compilation.mlirContext(),
                                  [&](Diagnostic &diagnostic) { problem = diagnostic.str(); });
    OwningOpRef<ModuleOp> alone =
        loadTuned(compilation, entry.function, entry.variant - 1, tunables, entry.settings);
    if (!alone)
      return "its settings do not compile: " + problem;
    func::FuncOp base = variants[entry.function][entry.variant - 1];
    auto function = cast<func::FuncOp>(alone->getBody()->front());
    if (!haveSameSignature(function, base))
      return "its settings change the function's signature";
    Builder b(base);
    function->moveAfter(base);
    function.setSymName((base.getSymName() + ".tuned." + Twine(count++)).str());
    function->setAttr(attr::target, b.getStringAttr(entry.target));
    function->setAttr(tunedShapesAttr, b.getArrayAttr({}));
    added = function;
    return "";
  }

  Compilation &compilation;
  ProgramSource source;
  Signatures signatures;
  llvm::StringMap<SmallVector<func::FuncOp>> variants;
  llvm::StringMap<std::optional<Tunables>> tunablesByFunction;
  std::map<std::tuple<std::string, int64_t, std::string, Settings>, func::FuncOp> tuned;
  unsigned count = 0;
};

} // namespace

LogicalResult applyTuning(Compilation &compilation, ModuleOp module) {
  const Options &options = compilation.options();
  std::string path = tuningPath(options);
  if (path.empty() || (options.tuning.empty() && !llvm::sys::fs::exists(path)))
    return success();
  FailureOr<TuningFile> file = readTuningFile(compilation, path, tuningHeading);
  if (failed(file))
    return failure();
  FailureOr<Signatures> signatures = readSignatures(module);
  if (failed(signatures))
    return failure();

  Applier applier(compilation, module, std::move(*signatures));
  llvm::StringSet<> reported;
  for (const TuningEntry &entry : file->entries) {
    if (!llvm::is_contained(options.targets, entry.target))
      continue;
    if (std::string reason = applier.apply(entry);
        !reason.empty() && reported.insert(reason).second)
      emitWarning(entry.location, "this entry is stale and is not used: ")
          << reason << "; run tilec tune again, or remove it";
  }
  return success();
}

bool isOnlyTuned(ModuleOp module, StringRef kernel) {
  WalkResult search = module.walk([&](LaunchOp launch) {
    bool isTuned = launch->getParentOfType<func::FuncOp>()->hasAttr(tunedShapesAttr);
    return launch.getKernel() == kernel && !isTuned ? WalkResult::interrupt()
                                                    : WalkResult::advance();
  });
  return !search.wasInterrupted();
}

} // namespace tile
