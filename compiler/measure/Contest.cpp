//===- Contest.cpp - Find the fastest candidate that is right -------------===//
//
// Checking outputs takes far longer than timing. So every candidate is timed
// briefly, the fastest are checked until a few have passed, and those are timed
// again beside the default, which also discounts a lucky first measurement.
//
//===----------------------------------------------------------------------===//

#include "compiler/measure/Contest.h"

#include "compiler/measure/Values.h"
#include "compiler/measure/Worker.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <unistd.h>

namespace tile::measure {
namespace {

constexpr int screeningRounds = 5;
constexpr int finalRounds = 31;
/// Slow calls get fewer rounds, down to three, to stay within this time for each candidate.
constexpr double secondsPerCandidate = 0.3;
constexpr size_t mostFinalists = 4;
/// A smaller gain over the default is not worth another kernel in the object.
constexpr double leastGain = 0.01;
/// Outputs are compared over as many runs as read back this much, from 2 to `mostRuns`.
constexpr size_t comparedBytes = size_t{256} << 20;
constexpr size_t mostRuns = 10;

struct Timing {
  double microseconds = 0; ///< The median.
  double spread = 0;       ///< The interquartile range over the median.
  double ofDefault = 0;    ///< The default's median in the same rounds.
};

double secondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

class Contest {
public:
  Contest(const Library &library, const Shape &shape, double tolerance, Rejections rejections)
      : calls(library, shape), deviceName(library.device->name), shape(shape), tolerance(tolerance),
        rejections(std::move(rejections)) {}

  void benchmark() {
    admitAll();
    timeTogether({0}, finalRounds);
    const Timing &timing = timings[0];
    std::printf("%s: %.2f us, spread %.1f%%, %.4g GB/s of tensors, on %s\n", shape.label.c_str(),
                timing.microseconds, 100 * timing.spread,
                1e-3 * double(calls.tensorBytes()) / timing.microseconds, deviceName.c_str());
  }

  std::string hold() {
    std::vector<int> entrants = admitAll();
    takeReference();
    timeTogether(entrants, screeningRounds);
    std::ranges::stable_sort(entrants, {}, [&](int index) { return timings[index].microseconds; });

    std::vector<int> finalists{0};
    for (int index : entrants) {
      if (index == 0 || finalists.size() > mostFinalists)
        break;
      if (std::optional<std::string> difference = check(index))
        rejections[index] = *difference;
      else
        finalists.push_back(index);
    }
    timeTogether(finalists, finalRounds);
    int chosen = std::ranges::min(finalists, {}, [&](int index) {
      return timings[index].microseconds * (index == 0 ? 1 - leastGain : 1);
    });
    report(chosen);
    return entries(chosen);
  }

private:
  /// Blames the candidate if the worker ends, or takes far longer than the default, during `work`.
  void onBehalfOf(int index, const std::function<void(const Candidate &)> &work) {
    activity().candidate = index;
    alarm(index == 0 ? 0 : unsigned(10 + 100 * defaultSeconds));
    auto start = std::chrono::steady_clock::now();
    work(shape.candidates[index]);
    if (index == 0)
      defaultSeconds = std::max(defaultSeconds, secondsSince(start));
    alarm(0);
    activity().candidate = -1;
  }

  std::vector<int> admitAll() {
    std::vector<int> admitted;
    for (int index = 0; index < std::ssize(shape.candidates); ++index) {
      if (rejections.contains(index))
        continue;
      std::optional<std::string> refusal = calls.admit(shape.candidates[index]);
      if (refusal && index == 0)
        fail(*refusal);
      if (refusal) {
        rejections[index] = "it refuses the call: " + *refusal;
        continue;
      }
      onBehalfOf(index, [&](const Candidate &candidate) { calls.run(candidate); });
      admitted.push_back(index);
    }
    return admitted;
  }

  /// Each round replays every candidate once, in shuffled order, so that drift affects all alike.
  void timeTogether(std::vector<int> order, int rounds) {
    std::map<int, Device::Replay> replays;
    std::map<int, std::vector<double>> samples;
    for (int index : order)
      onBehalfOf(index, [&](const Candidate &candidate) {
        replays[index] = calls.record(candidate);
        replays[index]();
      });
    std::mt19937_64 random;
    auto start = std::chrono::steady_clock::now();
    double allowed = secondsPerCandidate * double(order.size());
    for (int round = 0; round < rounds && (round < 3 || secondsSince(start) < allowed); ++round) {
      std::ranges::shuffle(order, random);
      for (int index : order)
        onBehalfOf(index, [&](const Candidate &) { samples[index].push_back(replays[index]()); });
    }
    // The default comes first.
    for (auto &[index, times] : samples) {
      std::ranges::sort(times);
      Timing &timing = timings[index];
      timing.microseconds = std::max(times[times.size() / 2], 1e-3);
      timing.spread = (times[times.size() * 3 / 4] - times[times.size() / 4]) / timing.microseconds;
      timing.ofDefault = timings[0].microseconds;
    }
  }

  std::optional<std::string> compare(const Calls::Outputs &expected, const Calls::Outputs &actual,
                                     double allowed) const {
    for (size_t index = 0; index < expected.size(); ++index)
      if (auto found =
              findDifference(shape.parameters[index], expected[index], actual[index], allowed))
        return found;
    return std::nullopt;
  }

  /// Runs the candidate again, on other dirt in the workspace, and compares with its `first` run.
  std::optional<std::string> repeat(int index, const Calls::Outputs &first, double allowed) {
    size_t bytes = 1;
    for (const std::string &output : first)
      bytes += output.size();
    for (size_t run = 1; run < std::clamp<size_t>(comparedBytes / bytes, 2, mostRuns); ++run) {
      onBehalfOf(index, [&](const Candidate &candidate) {
        calls.runAfresh(candidate, run % 2 ? 0 : 0xff, repeated);
      });
      if (auto found = compare(first, repeated, allowed))
        return found;
    }
    return std::nullopt;
  }

  void takeReference() {
    onBehalfOf(0, [&](const Candidate &candidate) { calls.runAfresh(candidate, 0xff, reference); });
    for (size_t index = 0; index < reference.size(); ++index)
      if (!hasFiniteValues(shape.parameters[index], reference[index]))
        fail("the default gives '" + shape.parameters[index].name +
             "' no finite value to compare with; give the inputs as files or in other ranges");
    // Atomic sums of floats have no fixed order.
    isExactlyRepeatable = !repeat(0, reference, 0);
    if (auto found = isExactlyRepeatable ? std::nullopt : repeat(0, reference, tolerance))
      fail("the default's own results differ between repeats: " + *found);
  }

  std::optional<std::string> check(int index) {
    onBehalfOf(index,
               [&](const Candidate &candidate) { calls.runAfresh(candidate, 0xff, checked); });
    if (auto found = compare(reference, checked, tolerance))
      return "its results differ from the default's: " + *found;
    if (auto found = repeat(index, checked, isExactlyRepeatable ? 0 : tolerance))
      return "its results differ between repeats: " + *found;
    return std::nullopt;
  }

  void report(int chosen) const {
    std::vector<std::pair<double, int>> ranking;
    for (const auto &[index, timing] : timings)
      if (!rejections.contains(index))
        ranking.emplace_back(timing.microseconds / timing.ofDefault, index);
    std::ranges::sort(ranking);
    for (auto [ratio, index] : ranking)
      std::printf("  %10.2f us  %5.3f  %s%s\n", timings.at(index).microseconds, ratio,
                  shape.candidates[index].label.c_str(), index == chosen ? "  <- chosen" : "");
    for (const auto &[index, reason] : rejections)
      std::printf("  rejected %s: %s\n", shape.candidates[index].label.c_str(), reason.c_str());
  }

  std::string entries(int chosen) const {
    std::string text;
    for (int index = 0; index < std::ssize(shape.candidates); ++index) {
      text += "\n" + shape.candidates[index].entry + "  device " + deviceName + "\n";
      if (rejections.contains(index)) {
        text += "  verdict rejected\n";
      } else {
        const Timing &timing = timings.at(index);
        text += "  microseconds " + std::to_string(timing.microseconds) + " " +
                std::to_string(timing.ofDefault) + "\n  verdict " +
                (index == chosen ? "chosen" : "timed") + "\n";
      }
      text += "end\n";
    }
    return text;
  }

  Calls calls;
  std::string deviceName;
  const Shape &shape;
  double tolerance;
  Rejections rejections;
  std::map<int, Timing> timings;
  Calls::Outputs reference, checked, repeated;
  bool isExactlyRepeatable = true;
  double defaultSeconds = 0;
};

} // namespace

std::string holdContest(const Library &library, const Shape &shape, double tolerance,
                        Rejections rejections) {
  return Contest(library, shape, tolerance, std::move(rejections)).hold();
}

void benchmark(const Library &library, const Shape &shape) {
  Contest(library, shape, 0, {}).benchmark();
}

} // namespace tile::measure
