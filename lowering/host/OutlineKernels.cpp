//===- OutlineKernels.cpp - Turn each grid into a kernel and its launch ---===//
//
// A kernel recomputes what it can read off its views (sizes, strides, presence)
// and constants, so that later stages see how a bound relates to a tensor.
// Every other host value becomes an argument.
//
// Expects:  grids are not nested, and the host holds no tile but constants.
// Ensures:  no `tile.grid` is left, no kernel holds `tile.processors`, and no
//           two new kernels differ only in names and locations.
// Leaves:   host values that only kernels used, for the canonicaliser.
//
//===----------------------------------------------------------------------===//

#include "dialects/tile/Attributes.h"
#include "dialects/tile/Facts.h"
#include "dialects/tile/Tile.h"
#include "lowering/host/Passes.h"
#include "lowering/host/SizeClasses.h"
#include "lowering/host/SizeLike.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace tile;

namespace {

/// What a grid's body takes from the host.
struct Captures {
  SetVector<Value> arguments;
  SetVector<Operation *> recomputed; ///< Definitions come before their uses.

  void add(Value value) {
    Operation *op = value.getDefiningOp();
    if (!op || !(op->hasTrait<OpTrait::ConstantLike>() ||
                 isa<DimOp, StrideOp, PresentOp, AssumeMultipleOp>(op))) {
      arguments.insert(value);
      return;
    }
    if (recomputed.contains(op))
      return;
    for (Value operand : op->getOperands())
      add(operand);
    recomputed.insert(op);
  }
};

/// Whether a launch stands before `op` on every path. The runtime copes if that one has no trips.
bool followsLaunch(Operation *op) {
  for (; !isa<func::FuncOp>(op); op = op->getParentOp())
    for (Operation *earlier = op->getPrevNode(); earlier; earlier = earlier->getPrevNode())
      if (isa<LaunchOp>(earlier))
        return true;
  return false;
}

DictionaryAttr describeArgument(Value value, func::FuncOp host, SizeClasses &sizes, bool isLater) {
  Builder b(host.getContext());
  NamedAttrList attributes;
  auto parameter = dyn_cast<BlockArgument>(value);
  if (!isa<ViewType>(value.getType())) {
    int64_t multiple = value.getType().isInteger(64) ? knownMultiple(value) : 1;
    if (multiple > 1)
      attributes.set(attr::multipleOf, b.getI64IntegerAttr(multiple));
    if (std::optional<int64_t> sign = signIfSizeLike(value))
      attributes.set(attr::sizeLike, b.getI64IntegerAttr(*sign));
  } else if (parameter && parameter.getOwner() == &host.front()) {
    for (StringRef name : {attr::name, attr::unitAxis, attr::optional})
      if (Attribute kept = host.getArgAttr(parameter.getArgNumber(), name))
        attributes.set(name, kept);
    auto access = host.getArgAttrOfType<StringAttr>(parameter.getArgNumber(), attr::access);
    if (isLater && access && access == "in")
      attributes.set(attr::settled, b.getUnitAttr());
  } else if (auto scratch = value.getDefiningOp<ScratchOp>()) {
    attributes.set(attr::scratch, b.getUnitAttr());
    if (Attribute name = scratch->getAttr(attr::name))
      attributes.set(attr::name, name);
  } else {
    // Control flow chose this view, and may have chosen an absent one.
    attributes.set(attr::optional, b.getUnitAttr());
  }
  SmallVector<int64_t> classes;
  if (auto view = dyn_cast<ViewType>(value.getType()))
    for (int64_t axis : llvm::seq(view.getRank()))
      classes.push_back(sizes.classOf(value, axis));
  else if (value.getType().isInteger(64))
    classes.push_back(sizes.classOf(value, -1));
  if (!classes.empty())
    attributes.set(attr::sizeClasses, b.getDenseI64ArrayAttr(classes));
  return attributes.getDictionary(b.getContext());
}

/// Moves the body of `grid` into a new function that has no name and no parent yet.
OwningOpRef<func::FuncOp> extractKernel(GridOp grid, const Captures &captures, SizeClasses &sizes) {
  OpBuilder b(grid.getContext());
  auto host = grid->getParentOfType<func::FuncOp>();
  auto rank = static_cast<int64_t>(grid.getExtents().size());
  SmallVector<Type> types(rank, b.getI64Type());
  SmallVector<DictionaryAttr> attributes(rank, b.getDictionaryAttr({}));
  sizes.restartNumbering();
  bool isLater = followsLaunch(grid);
  for (Value value : captures.arguments) {
    types.push_back(value.getType());
    attributes.push_back(describeArgument(value, host, sizes, isLater));
  }
  auto kernel = func::FuncOp::create(grid.getLoc(), "", b.getFunctionType(types, {}),
                                     ArrayRef<NamedAttribute>{}, attributes);
  kernel->setAttr(attr::kernel, b.getI64IntegerAttr(rank));
  if (DictionaryAttr hints = grid.getHintsAttr())
    kernel->setAttr(attr::hints, hints);

  kernel.getBody().takeBody(grid.getRegion());
  Block &body = kernel.front();
  IRMapping inside;
  for (Value value : captures.arguments)
    inside.map(value, body.addArgument(value.getType(), value.getLoc()));
  b.setInsertionPointToStart(&body);
  for (Operation *op : captures.recomputed)
    b.clone(*op, inside);
  kernel.walk([&](Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      operand.set(inside.lookupOrDefault(operand.get()));
  });
  b.setInsertionPointToEnd(&body);
  func::ReturnOp::create(b, grid.getLoc());
  return kernel;
}

/// Everything about a kernel but its body and its names, as one attribute.
Attribute interfaceOf(func::FuncOp kernel) {
  Builder b(kernel.getContext());
  Attribute hints = kernel->getAttr(attr::hints);
  SmallVector<Attribute> parts{kernel.getFunctionTypeAttr(), kernel->getAttr(attr::kernel),
                               hints ? hints : b.getUnitAttr()};
  for (unsigned i = 0; i < kernel.getNumArguments(); ++i) {
    NamedAttrList attributes(kernel.getArgAttrDict(i));
    attributes.erase(attr::name);
    parts.push_back(attributes.getDictionary(b.getContext()));
  }
  // A failed assert names its line.
  kernel.walk([&](AssertOp op) { parts.push_back(LocationAttr(op.getLoc())); });
  return b.getArrayAttr(parts);
}

llvm::hash_code hashOfBody(func::FuncOp kernel) {
  llvm::hash_code hash(0);
  kernel.getBody().walk([&](Operation *op) {
    hash = llvm::hash_combine(
        hash, OperationEquivalence::computeHash(op, OperationEquivalence::ignoreHashValue,
                                                OperationEquivalence::ignoreHashValue,
                                                OperationEquivalence::IgnoreLocations));
  });
  return hash;
}

/// The module's kernels, each kept once.
class KernelSet {
public:
  explicit KernelSet(ModuleOp module) : symbols(module) {}

  func::FuncOp intern(OwningOpRef<func::FuncOp> kernel, func::FuncOp host) {
    SmallVector<func::FuncOp> &similar = kernels[{interfaceOf(*kernel), hashOfBody(*kernel)}];
    for (func::FuncOp other : similar)
      if (OperationEquivalence::isRegionEquivalentTo(&other.getBody(), &kernel->getBody(),
                                                     OperationEquivalence::IgnoreLocations))
        return other;
    kernel->setSymName(freshName(host));
    similar.push_back(kernel.release());
    symbols.insert(similar.back(), host->getIterator());
    return similar.back();
  }

private:
  /// An identifier in C and PTX alike, so that a profiler shows the export's name.
  std::string freshName(func::FuncOp host) {
    auto exported = host->getAttrOfType<StringAttr>(attr::exported);
    std::string stem = (exported ? exported.getValue() : host.getSymName()).str();
    std::ranges::replace_if(stem, [](char c) { return !llvm::isAlnum(c); }, '_');
    if (stem.empty() || llvm::isDigit(stem.front()))
      stem.insert(0, "_");
    std::string name;
    do
      name = stem + "_" + std::to_string(counts[stem]++);
    while (symbols.lookup(name));
    return name;
  }

  SymbolTable symbols;
  DenseMap<std::pair<Attribute, llvm::hash_code>, SmallVector<func::FuncOp>> kernels;
  llvm::StringMap<unsigned> counts;
};

void outline(GridOp grid, SizeClasses &sizes, KernelSet &kernels) {
  OpBuilder b(grid);
  Value processors;
  grid.walk([&](ProcessorsOp op) {
    if (!processors)
      processors = ProcessorsOp::create(b, op.getLoc(), b.getI64Type());
    op.replaceAllUsesWith(processors);
    op.erase();
  });

  Captures captures;
  visitUsedValuesDefinedAbove(grid.getRegion(), grid.getRegion(),
                              [&](OpOperand *use) { captures.add(use->get()); });
  func::FuncOp kernel =
      kernels.intern(extractKernel(grid, captures, sizes), grid->getParentOfType<func::FuncOp>());
  LaunchOp::create(b, grid.getLoc(), kernel.getSymName(), grid.getExtents(),
                   captures.arguments.getArrayRef());
  grid.erase();
}

struct OutlineKernels : PassWrapper<OutlineKernels, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(OutlineKernels)

  StringRef getArgument() const override { return "tile-outline-kernels"; }
  StringRef getDescription() const override { return "Turn each grid into a kernel and a launch"; }

  void runOnOperation() override {
    KernelSet kernels(getOperation());
    for (func::FuncOp host : llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      SmallVector<GridOp> grids;
      host.walk([&](GridOp grid) { grids.push_back(grid); });
      SizeClasses sizes(host);
      for (GridOp grid : grids)
        outline(grid, sizes, kernels);
    }
  }
};

} // namespace

std::unique_ptr<Pass> tile::createOutlineKernelsPass() {
  return std::make_unique<OutlineKernels>();
}
