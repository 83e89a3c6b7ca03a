//===- Main.cpp - Measure what the folder of this program holds -----------===//

#include "compiler/measure/Contest.h"
#include "compiler/measure/Folder.h"
#include "compiler/measure/Worker.h"

#include <climits>
#include <cstdio>
#include <cstring>
#include <unistd.h>

using namespace tile;
using namespace tile::measure;

static std::string ownFolder() {
  std::string path(PATH_MAX, '\0');
  ssize_t length = readlink("/proc/self/exe", path.data(), path.size());
  return length > 0 ? path.substr(0, path.rfind('/', length)) : ".";
}

static void addTo(const std::string &path, const char *mode, const std::string &text) {
  FILE *file = std::fopen(path.c_str(), mode);
  if (!file || std::fputs(text.c_str(), file) < 0 || std::fclose(file) != 0)
    fail("cannot write '" + path + "': " + std::strerror(errno));
}

/// The results gain each shape as it ends, so an interrupt loses only the one in hand.
static void measureFrom(int first, const Plan &plan, const Rejections &ofFirst,
                        const std::string &results) {
  Library library(plan);
  for (int index = first; index < std::ssize(plan.shapes); ++index) {
    const Shape &shape = plan.shapes[index];
    activity().shape = index;
    if (!plan.compares) {
      benchmark(library, shape);
      continue;
    }
    if (index > first || ofFirst.empty())
      std::printf("[%d/%zu] %s: %zu candidates on %s\n", index + 1, plan.shapes.size(),
                  shape.label.c_str(), shape.candidates.size(), library.device->name.c_str());
    addTo(results, "a",
          holdContest(library, shape, plan.tolerance, index == first ? ofFirst : Rejections()));
  }
}

int main(int argc, char **argv) {
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
    std::printf("usage: measure [RESULTS]\n\nMeasures what tilec put in this program's folder. For "
                "`tilec tune` it writes RESULTS,\nby default %s in that folder.\n",
                folder::results);
    return argc == 2 && !std::strcmp(argv[1], "--help") ? 0 : 1;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  Plan plan = readPlan(ownFolder());
  std::string results = argc == 2 ? argv[1] : plan.folder + "/" + folder::results;
  if (plan.compares)
    addTo(results, "w", std::string(folder::resultsHeading) + "\n");

  int status = 0;
  Rejections rejections;
  for (int first = 0; first < std::ssize(plan.shapes);) {
    std::optional<std::string> failure =
        runInWorker([&] { measureFrom(first, plan, rejections, results); });
    if (!failure)
      break;
    auto [shape, candidate] = activity();
    if (shape < 0)
      fail(*failure);
    if (shape != first || candidate <= 0)
      rejections.clear();
    first = shape;
    if (candidate > 0) {
      rejections[candidate] = *failure;
      continue;
    }
    std::fprintf(stderr, "measure: error: %s: %s\n", plan.shapes[shape].label.c_str(),
                 failure->c_str());
    status = 1;
    ++first;
  }
  return status;
}
