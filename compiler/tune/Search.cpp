//===- Search.cpp - Which settings to try, in which order -----------------===//
//
// Compiling a candidate costs far more than timing it, and a round may be a trip
// to another machine. So a round first joins the changes that have helped one at
// a time, then moves one knob from each shape's best settings, nearest values
// first, and spends what is left on moving several at once.
//
//===----------------------------------------------------------------------===//

#include "compiler/tune/Search.h"

#include "dialects/tile/Attributes.h"
#include "dialects/tile/Program.h"
#include "dialects/tile/Tile.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringExtras.h"

#include <random>
#include <set>

using namespace mlir;

namespace tile {

/// Those that the hint's range allows are tried, so a new hint needs no entry here.
static SmallVector<int64_t> valuesWorthTrying(const Hint &hint) {
  if (hint.name == "warps" || hint.name == "group" || hint.name == "cluster")
    return {1, 2, 4, 8, 16, 32};
  return {0, 1, 2, 3, 4, 5, 6, 8, 16, 32};
}
/// Where to start for a hint that the source leaves out.
static constexpr double middleHint = 3.2;

/// The hints of each loop that has a say in the schedule, by its place in the source.
static DenseMap<Location, DictionaryAttr> hintsOfLoops(ModuleOp module) {
  DenseMap<Location, DictionaryAttr> loops;
  module.walk([&](GridOp grid) {
    loops[grid.getLoc()] = grid.getHintsAttr();
    grid.walk([&](scf::ForOp loop) {
      loops[loop.getLoc()] = loop->getAttrOfType<DictionaryAttr>(attr::hints);
    });
  });
  return loops;
}

std::vector<Knob> findKnobs(const Tunables &tunables, ModuleOp defaults, bool hasHints,
                            ArrayRef<std::string> only) {
  std::vector<Knob> knobs;
  for (const Tunables::Constant &constant : tunables.constants)
    knobs.push_back({constant.name, false, constant.choices.front(), constant.choices});
  DenseMap<Location, DictionaryAttr> loops = hintsOfLoops(defaults);
  for (const Hint &hint : hasHints ? scheduleHints() : ArrayRef<Hint>()) {
    for (const Tunables::Loop &loop : tunables.loops) {
      if (hint.onGrid != loop.isGrid || !loops.contains(loop.location))
        continue;
      Knob &knob = knobs.emplace_back(Knob{(loop.name + "." + hint.name).str(), true, "", {}});
      if (DictionaryAttr given = loops[loop.location]; given && given.contains(hint.name))
        knob.usual = std::to_string(given.getAs<IntegerAttr>(hint.name).getInt());
      for (int64_t value : valuesWorthTrying(hint))
        if (value >= hint.least && value <= hint.most)
          knob.values.push_back(std::to_string(value));
    }
  }
  llvm::erase_if(knobs, [&](const Knob &knob) {
    auto [loop, hint] = StringRef(knob.name).rsplit('.');
    return !only.empty() && llvm::none_of(only, [&](StringRef name) {
      return name == knob.name || name == loop || name == hint;
    });
  });
  return knobs;
}

namespace {

/// The values that one knob has yet to take from one starting point.
struct Moves {
  const Settings *start;
  const Knob *knob;
  SmallVector<StringRef> values; ///< The nearest last.
};

Moves movesOf(const Settings &start, const Knob &knob) {
  auto given = start.find(knob.name);
  StringRef current = given == start.end() ? knob.usual : given->second;
  Moves moves{&start, &knob, {}};
  for (StringRef value : llvm::reverse(knob.values))
    if (value != current)
      moves.values.push_back(value);
  if (!knob.isHint)
    return moves;
  // The smallest cluster is the likeliest to pay.
  double centre = StringRef(knob.name).ends_with(".cluster") ? 1 : middleHint;
  if (!current.empty())
    llvm::to_float(current, centre);
  std::ranges::stable_sort(moves.values, std::greater(), [&](StringRef value) {
    double number = 0;
    llvm::to_float(value, number);
    return std::abs(std::log((number + 1) / (centre + 1)));
  });
  return moves;
}

void change(Settings &settings, const Knob &knob, StringRef value) {
  // A hint's usual value may follow a constant, so it is not the same as no setting.
  if (!knob.isHint && value == knob.usual)
    settings.erase(knob.name);
  else
    settings[knob.name] = value;
}

class Search {
public:
  Search(ArrayRef<Knob> knobs, ArrayRef<Standing> standings,
         function_ref<Offer(const Settings &)> taker)
      : standings(standings), taker(taker) {
    for (const Standing &standing : standings)
      if (starts.insert(standing.best).second)
        for (const Knob &knob : knobs)
          moves.push_back(movesOf(*starts.find(standing.best), knob));
  }

  void run() {
    for (const Standing &standing : standings)
      joinGains(standing);
    while (moveEach(/*hints=*/false)) {
    }
    moveEach(/*hints=*/true);
    moveEach(/*hints=*/true);
    for (int misses = 0; !isFull && misses < 200;)
      misses = moveSeveral() ? 0 : misses + 1;
    while (moveEach(/*hints=*/true)) {
    }
  }

private:
  bool offer(const Settings &settings) {
    if (isFull || !offered.insert(settings).second)
      return false;
    Offer answer = taker(settings);
    isFull = answer == Offer::Full;
    return answer == Offer::Taken;
  }

  /// Adds to the best settings, one after another, the changes that beat what they were made to.
  void joinGains(const Standing &standing) {
    std::vector<std::tuple<double, std::string, std::string>> gains;
    for (const auto &[settings, ratio] : standing.ratios) {
      for (const auto &[name, value] : settings) {
        Settings without = settings;
        without.erase(name);
        if (auto before = standing.ratios.find(without);
            before != standing.ratios.end() && ratio < 0.995 * before->second)
          gains.emplace_back(ratio / before->second, name, value);
      }
    }
    llvm::sort(gains);
    Settings joined = standing.best;
    int count = 0;
    for (const auto &[ratio, name, value] : gains)
      if (count < 4 && joined.try_emplace(name, value).second)
        count += offer(joined);
  }

  /// Moves each knob of one kind to its next value that makes new code. Returns whether any had
  /// one.
  bool moveEach(bool hints) {
    bool hasMoved = false;
    for (Moves &each : moves) {
      while (each.knob->isHint == hints && !each.values.empty() && !isFull) {
        Settings settings = *each.start;
        StringRef value = each.values.pop_back_val();
        change(settings, *each.knob, value);
        bool isTaken = offer(settings);
        // A constant that does not fit alone may fit with another.
        if (isTaken || !hints)
          useful.push_back({each.start, each.knob, {value}});
        hasMoved |= isTaken || !hints;
        if (isTaken || !hints)
          break;
      }
    }
    return hasMoved;
  }

  /// Makes two or three of the single moves together.
  bool moveSeveral() {
    if (useful.empty())
      return false;
    const Moves &first = useful[random() % useful.size()];
    Settings settings = *first.start;
    change(settings, *first.knob, first.values.front());
    for (size_t more = 1 + random() % 2; more > 0; --more) {
      const Moves &next = useful[random() % useful.size()];
      change(settings, *next.knob, next.values.front());
    }
    return offer(settings);
  }

  ArrayRef<Standing> standings;
  function_ref<Offer(const Settings &)> taker;
  std::set<Settings> starts;
  std::vector<Moves> moves;
  std::vector<Moves> useful;
  std::set<Settings> offered;
  std::mt19937 random;
  bool isFull = false;
};

} // namespace

void search(ArrayRef<Knob> knobs, ArrayRef<Standing> standings,
            function_ref<Offer(const Settings &)> offer) {
  Search(knobs, standings, offer).run();
}

} // namespace tile
