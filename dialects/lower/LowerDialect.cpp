//===- LowerDialect.cpp - Registration, syntax and generated definitions --===//

#include "dialects/lower/Lower.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;
using namespace tile::lower;

#include "dialects/lower/LowerDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/lower/LowerAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/lower/LowerTypes.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/lower/LowerOps.cpp.inc"

namespace {
struct LayoutAliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attribute, raw_ostream &out) const override {
    if (!isa<LayoutAttr>(attribute))
      return AliasResult::NoAlias;
    out << "layout";
    return AliasResult::FinalAlias;
  }
};
} // namespace

void LowerDialect::initialize() {
  addAttributes<LayoutAttr>();
  addTypes<BufferType, RingType>();
  addInterfaces<LayoutAliases>();
  addOperations<
#define GET_OP_LIST
#include "dialects/lower/LowerOps.cpp.inc"
      >();
}

Attribute LayoutAttr::parse(AsmParser &parser, Type /*type*/) {
  SmallVector<Bit> bits;
  auto parseBit = [&]() -> ParseResult {
    Bit &bit = bits.emplace_back();
    if (succeeded(parser.parseOptionalKeyword("none")))
      return success();
    uint32_t step = 0;
    if (parser.parseInteger(bit.axis) || parser.parseColon() || parser.parseInteger(step))
      return failure();
    if (bit.axis < 0 || !llvm::isPowerOf2_32(step))
      return parser.emitError(parser.getCurrentLocation(), "expected an axis and a power of two");
    bit.shift = llvm::countr_zero(step);
    if (llvm::count(bits, bit) > 1)
      return parser.emitError(parser.getCurrentLocation(), "two bits take the same step");
    return success();
  };
  if (parser.parseLess() ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseBit) ||
      parser.parseGreater())
    return {};
  return get(parser.getContext(), bits);
}

void LayoutAttr::print(AsmPrinter &printer) const {
  printer << "<[";
  llvm::interleaveComma(getBits(), printer, [&](Bit bit) {
    if (bit.isCopy())
      printer << "none";
    else
      printer << bit.axis << ':' << bit.step();
  });
  printer << "]>";
}

LogicalResult RingOp::verify() {
  if (getBuffers().empty())
    return emitOpError("needs a buffer");
  for (Value buffer : getBuffers())
    if (bufferType(buffer).getSlots() != getDepth())
      return emitOpError("has buffers of ")
             << getDepth() << " and of " << bufferType(buffer).getSlots() << " slots";
  return success();
}

Layout tile::layoutOf(Value tile) { return layoutIn(tileType(tile)); }

Layout tile::layoutIn(RankedTensorType type) {
  return Layout(cast<LayoutAttr>(type.getEncoding()).getBits());
}

RankedTensorType tile::withLayout(RankedTensorType type, const Layout &layout) {
  return type.cloneWithEncoding(LayoutAttr::get(type.getContext(), layout.bits));
}

RankedTensorType tile::accessedTile(AccessOp access) {
  if (auto warm = dyn_cast<WarmOp>(*access))
    return cast<RankedTensorType>(warm.getTile());
  Type first =
      isa<LoadOp>(access) ? access->getResult(0).getType() : access->getOperand(0).getType();
  if (auto buffer = dyn_cast<BufferType>(first))
    return buffer.getTile();
  return cast<RankedTensorType>(first);
}

Value tile::createOpenBuffer(OpBuilder &builder, Location loc, RankedTensorType tile) {
  auto type = BufferType::get(builder.getContext(), tile.dropEncoding(), 1, -1, 0);
  return AllocOp::create(builder, loc, type, IntegerAttr());
}
