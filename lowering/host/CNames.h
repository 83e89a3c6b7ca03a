//===- CNames.h - Which names a C or C++ header can use -------------------===//

#ifndef LOWERING_HOST_CNAMES_H
#define LOWERING_HOST_CNAMES_H

#include "llvm/ADT/StringRef.h"

namespace tile {

/// Whether `name` is an identifier that means nothing yet in C, in C++ and in tile.h.
bool isFreeInC(llvm::StringRef name);

} // namespace tile

#endif
