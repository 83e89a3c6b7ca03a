//===- LayoutSearch.h - Find cheap layouts for a whole kernel -------------===//

#ifndef LOWERING_GPU_LAYOUTS_LAYOUTSEARCH_H
#define LOWERING_GPU_LAYOUTS_LAYOUTSEARCH_H

#include "lowering/gpu/layouts/LayoutRules.h"

namespace tile {

struct LayoutSolution {
  std::vector<Node> nodes;
  std::vector<Choice> choices;
};

/// Where a choice wants an input in another layout than it is made in, it must be converted.
LayoutSolution searchLayouts(const Kernel &kernel);

} // namespace tile

#endif
