//===- LayoutRules.h - The layouts that each op accepts, and their cost ---===//

#ifndef LOWERING_GPU_LAYOUTS_LAYOUTRULES_H
#define LOWERING_GPU_LAYOUTS_LAYOUTRULES_H

#include "lowering/gpu/Kernel.h"

namespace tile {

/// An op on tiles, or one tile that control flow carries. Its ports are its inputs, then outputs.
struct Node {
  mlir::Operation *op;
  llvm::SmallVector<mlir::OpOperand *, 3> inputs;
  llvm::SmallVector<mlir::Value, 2> outputs;

  size_t ports() const { return inputs.size() + outputs.size(); }
  mlir::Value port(size_t index) const {
    return index < inputs.size() ? inputs[index]->get() : outputs[index - inputs.size()];
  }
};

/// A layout for each port of a node.
using Choice = llvm::SmallVector<Layout, 2>;

/// Costs are rough issue slots of one warp.
class LayoutRules {
public:
  explicit LayoutRules(const Kernel &kernel) : kernel(kernel) {}

  /// The choices that the node would make for itself, to be offered to the rest of the kernel.
  llvm::SmallVector<Choice> seeds(const Node &node) const;
  /// Some valid choice.
  Choice initial(const Node &node) const;
  /// The choice that has `layout` at `port`, if the node has one.
  std::optional<Choice> adapt(const Node &node, const Choice &current, size_t port,
                              const Layout &layout) const;
  int64_t cost(const Node &node, const Choice &choice) const;
  int64_t conversionCost(mlir::RankedTensorType type, const Layout &from, const Layout &to);

private:
  Layout plainLayout(Shape shape) const;
  llvm::SmallVector<Layout> accessLayouts(AccessOp access) const;
  llvm::SmallVector<Layout> rowLayouts(mlir::RankedTensorType tile, int inner,
                                       int64_t widest) const;
  bool accepts(const Node &node, const Layout &layout) const;
  int64_t accessCost(AccessOp access, const Layout &layout) const;
  int64_t reductionCost(const Layout &layout, Shape shape, int axis) const;
  int64_t dotCost(const Node &node, const Layout &accumulator) const;

  const Kernel &kernel;
  llvm::DenseMap<std::pair<mlir::Type, mlir::Type>, int64_t> conversionCosts;
};

/// Whether the reshape, slice or concat `op` only renames registers under `choice`.
bool staysInRegisters(mlir::Operation *op, const Choice &choice);

} // namespace tile

#endif
