#ifndef TILE_BASE_TD
#define TILE_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::tile";
  let summary = "Programs over tiles of tensors in memory";
  let description = [{
    A tile is a builtin tensor of static shape, of rank 0 or more. Arithmetic on
    tiles and scalars is `arith` and `math`, on operands of one shape; control
    flow is `scf.for`, `scf.while` and `scf.if`. Sizes and indices are `i64`.
    Integers are signless, except as the elements of a view.

    A tile always has its full shape. Where the source's tile is shorter, the
    rest holds unspecified values (never poison): accesses carry the valid
    extents, and `tile.mask` puts neutral elements in before a reduction or dot.

    Exported functions and kernels are `func.func` ops with the attributes that
    `Attributes.h` lists.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"
  ];
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let hasCanonicalizer = 1;
}

class Tile_Op<string mnemonic, list<Trait> traits = []> : Op<Tile_Dialect, mnemonic, traits>;

def Tile_View : TypeDef<Tile_Dialect, "View"> {
  let mnemonic = "view";
  let summary = "view of a tensor in memory";
  let description = [{
    A pointer with a size and a stride per axis: `!tile.view<?x64xf16>`. Unsigned
    elements are `ui8` and so on; `i1` takes a byte. An absent optional tensor has
    sizes of 0 at run time, whatever its type says.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape, "::mlir::Type":$elementType);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    int64_t getRank() const { return static_cast<int64_t>(getShape().size()); }
  }];
}

def Tile_Tile : StaticShapeTensorOf<[AnySignlessInteger, AnyFloat]>;
def Tile_Scalar : AnyTypeOf<[AnySignlessInteger, AnyFloat]>;
def Tile_ScalarOrTile : AnyTypeOf<[Tile_Scalar, Tile_Tile]>;
def Tile_Index : AnyTypeOf<[I64, StaticShapeTensorOf<[I64]>]>;

class Tile_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::tile";
}

def Tile_Combiner : Tile_Enum<"Combiner", "how two elements combine", [
  I32EnumAttrCase<"Add", 0, "add">,
  I32EnumAttrCase<"Max", 1, "max">,
  I32EnumAttrCase<"Min", 2, "min">,
  I32EnumAttrCase<"MaxUnsigned", 3, "maxu">,
  I32EnumAttrCase<"MinUnsigned", 4, "minu">
]>;

def Tile_Activation : Tile_Enum<"Activation", "a gate's function", [
  I32EnumAttrCase<"Sigmoid", 0, "sigmoid">,
  I32EnumAttrCase<"Silu", 1, "silu">,
  I32EnumAttrCase<"Gelu", 2, "gelu">,
  I32EnumAttrCase<"Exp", 3, "exp">
]>;

def Tile_Precision : Tile_Enum<"Precision", "how f32 operands are multiplied", [
  I32EnumAttrCase<"Split", 0, "split">,
  I32EnumAttrCase<"F32", 1, "f32">,
  I32EnumAttrCase<"TF32", 2, "tf32">
]>;

#endif
