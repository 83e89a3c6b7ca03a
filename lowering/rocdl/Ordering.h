//===- Ordering.h - An order of instructions that needs few registers -----===//

#ifndef LOWERING_ROCDL_ORDERING_H
#define LOWERING_ROCDL_ORDERING_H

namespace llvm {
class Function;
} // namespace llvm

namespace tile::rocdl {

/// Reads operands from LDS, and widens them, just before they are used, and compares positions
/// where the result is needed. The back end's scheduler moves instructions up while it has
/// registers to spare, but seldom recovers from an order that needs too many.
void shortenLiveRanges(llvm::Function &kernel);

} // namespace tile::rocdl

#endif
