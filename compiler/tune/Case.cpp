//===- Case.cpp - One call to measure, from its NAME=VALUE list -----------===//

#include "compiler/tune/Case.h"

#include "compiler/run/LoadedProgram.h"
#include "dialects/tile/Attributes.h"
#include "runtime/Program.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

using namespace llvm;

namespace tile {
namespace {

struct RandomTensor {
  std::string type; ///< Empty if any will do.
  std::optional<Range> range;
};

Expected<RandomTensor> parseRandom(StringRef name, StringRef text) {
  RandomTensor tensor;
  for (StringRef part : drop_begin(split(text, ':'))) {
    auto [low, high] = part.split("..");
    if (Range range; !high.empty() && !low.empty() && to_float(low, range.low) &&
                     to_float(high, range.high) && range.low <= range.high && range.low > -1e15 &&
                     range.high < 1e15)
      tensor.range = range;
    else if (!part.empty() && isAlpha(part.front()) && all_of(part, isAlnum))
      tensor.type = part;
    else
      return createStringError("expected " + name + "=random[:TYPE][:LOW..HIGH], not '" + text +
                               "'");
  }
  return tensor;
}

Expected<Range> rangeOf(const Parameter &parameter, std::optional<Range> given) {
  tile_dtype type = parameter.dtype;
  if (type.code == TILE_CODE_F8E8M0)
    return given.value_or(Range{0.5, 2});
  if (type.code == TILE_CODE_F4E2M1)
    return given.value_or(Range{-6, 6});
  if (!is_contained({TILE_CODE_INT, TILE_CODE_UINT, TILE_CODE_BOOL}, type.code))
    return given.value_or(Range{-1, 1});
  double count = type.code == TILE_CODE_BOOL ? 2 : std::ldexp(1, type.bits);
  Range all = type.code == TILE_CODE_INT ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
  if (!given && type.bits > 8)
    return createStringError(
        formatv("'{0}' holds integers, which may be indices or lengths that decide the work; give "
                "{0}=FILE or {0}=random:LOW..HIGH",
                parameter.name));
  Range range = given.value_or(all);
  if (range.low < all.low || range.high > all.high || range.low != std::floor(range.low) ||
      range.high != std::floor(range.high))
    return createStringError(
        formatv("the range of '{0}' is not one of {1} values", parameter.name, typeName(type)));
  return range;
}

class Planner {
public:
  Planner(const Export &entry, const tile_rt_function &function, StringRef target)
      : entry(entry), function(function), target(target) {}

  Expected<Case> plan(const Bindings &bindings) {
    Bindings others;
    for (const auto &[name, value] : bindings) {
      bool isTensor = any_of(entry.parameters(), [&](auto &p) { return p.view && p.name == name; });
      if (!isTensor || StringRef(value).split(':').first != "random")
        others.emplace_back(name, value);
      else if (Error error = parseRandom(name, value).moveInto(random[name]))
        return error;
    }
    if (Error error = readInputs(entry, others).moveInto(call.inputs))
      return error;
    SetVector<std::string, std::vector<std::string>, std::set<std::string>> reasons;
    for (call.variant = 0; call.variant < entry.variants.size(); ++call.variant) {
      Error error = tryVariant(entry.variants[call.variant]);
      if (!error)
        return finish(entry.variants[call.variant]);
      reasons.insert(toString(std::move(error)));
    }
    return createStringError((reasons.size() > 1 ? "no variant fits: " : "") + join(reasons, "; "));
  }

private:
  Error tryVariant(Variant variant) {
    if (!variant.target.empty() && variant.target != target)
      return createStringError("a variant is for " + variant.target + ", not " + target);
    for (Parameter &parameter : variant.parameters) {
      std::string wanted = random.lookup(parameter.name).type;
      if (!wanted.empty() && wanted != typeName(parameter.dtype))
        return createStringError(formatv("argument '{0}' has type {1}, expected {2}",
                                         parameter.name, wanted, typeName(parameter.dtype)));
      // A random tensor gets its shape as an output does.
      if (parameter.view && (!parameter.optional || random.contains(parameter.name)))
        parameter.read = parameter.optional = false;
    }
    if (Error error = planArguments(variant, call.inputs).moveInto(call.arguments))
      return error;

    std::vector<tile_tensor> tensors(call.arguments.size());
    std::vector<int64_t> words;
    for (auto [argument, tensor] : zip_equal(call.arguments, tensors)) {
      tensor = tile_strided(nullptr, tile_cpu(), argument.dtype, int32_t(argument.shape.size()),
                            argument.shape.data(), argument.strides.data());
      words.push_back(argument.layout ? reinterpret_cast<int64_t>(&tensor) : argument.scalar);
    }
    tile_rt_function alone = function;
    alone.variants += call.variant;
    alone.variant_count = 1;
    if (size_t bytes = 0; tile_rt_workspace(&alone, words.data(), nullptr, &bytes) != TILE_OK)
      return createStringError(StringRef(tile_last_error()).substr(entry.name.size() + 2));
    return Error::success();
  }

  Expected<Case> finish(const Variant &variant) {
    for (auto [parameter, argument] : zip_equal(variant.parameters, call.arguments)) {
      Range &range = call.ranges.emplace_back();
      if (auto given = call.inputs.arrays.find(parameter.name); given != call.inputs.arrays.end())
        given->second.setUnitAxis(argument.layout->unitAxis);
      else if (argument.layout && parameter.read)
        if (Error error = rangeOf(parameter, random.lookup(parameter.name).range).moveInto(range))
          return error;
    }
    for (const SizeSource &size : sizeSources(variant)) {
      const Argument &argument = call.arguments[size.parameter];
      call.sizes.emplace_back(size.name,
                              argument.layout ? argument.shape[size.axis] : argument.scalar);
    }
    return std::move(call);
  }

  const Export &entry;
  const tile_rt_function &function;
  StringRef target;
  StringMap<RandomTensor> random;
  Case call;
};

} // namespace

FailureOr<Cases> planCases(Compilation &compilation, mlir::ModuleOp program,
                           ArrayRef<Bindings> shapes) {
  const Options &options = compilation.options();
  FailureOr<Signatures> signatures = readSignatures(program);
  if (failed(signatures))
    return failure();
  Expected<const Export *> entry = findExport(signatures->exports, options.entry);
  if (!entry)
    return compilation.report(entry.takeError());

  mlir::OwningOpRef<mlir::ModuleOp> host = program.clone();
  host->walk([](GridOp grid) { grid.erase(); });
  for (mlir::Operation &function : *host->getBody())
    function.removeAttr(attr::target);
  LLVMContext context;
  FailureOr<HostCode> code = compilation.compile(*host, cpuTarget.str(), context);
  std::unique_ptr<LoadedProgram> loaded =
      failed(code) ? nullptr : LoadedProgram::load(compilation, std::move(*code));
  if (!loaded)
    return failure();

  Cases cases{**entry, {}};
  auto *function =
      static_cast<tile_rt_function *>(loaded->lookup(functionTableSymbol(cases.entry.name)));
  for (const Bindings &shape : shapes) {
    Expected<Case> call = Planner(cases.entry, *function, options.targets.front()).plan(shape);
    if (!call)
      return mlir::emitError(cases.entry.location, toString(call.takeError()));
    cases.calls.push_back(std::move(*call));
  }
  return cases;
}

} // namespace tile
