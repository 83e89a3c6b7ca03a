//===- Tables.cpp - The runtime's tables and the exported functions -------===//
//
// Each record below lists the fields of the struct of runtime/Program.h that it
// names, and the compiler checks the count.
//
//===----------------------------------------------------------------------===//

#include "lowering/host/Tables.h"

#include "runtime/Program.h"

#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace tile {
namespace {

class TableWriter {
public:
  TableWriter(Module &module, const Signatures &signatures)
      : module(module), signatures(signatures), b(module.getContext()) {}

  void write(ArrayRef<Image> images) {
    for (auto [index, kernel] : enumerate(signatures.kernels))
      define(kernelTableSymbol(kernel.name), kernelRecord(kernel, index));
    Constant *imageRecords = array(
        images, [&](const Image &image) { return imageRecord(image); },
        /*isMutable=*/true);
    Constant *program = define(programSymbol, record<tile_rt_program>(images.size(), imageRecords));
    for (const Export &entry : signatures.exports) {
      Constant *variants =
          array(entry.variants, [&](const Variant &variant) { return variantRecord(variant); });
      Constant *function =
          define(functionTableSymbol(entry.name),
                 record<tile_rt_function>(text(entry.name), program, entry.parameters().size(),
                                          entry.variants.size(), variants));
      addCall(entry, "", "tile_rt_call", function, {b.getPtrTy()});
      addCall(entry, "_workspace", "tile_rt_workspace", function, {b.getPtrTy(), b.getPtrTy()});
      addLoad(entry, function);
    }
  }

private:
  /// A field that is a struct itself.
  template <typename Struct>
  struct Nested {
    Constant *value;
  };

  Constant *field(int64_t number) { return b.getInt64(number); }
  Constant *field(Constant *pointer) { return pointer; }
  template <typename Struct>
  Constant *field(Nested<Struct> nested) {
    return nested.value;
  }

  template <typename Field>
  static constexpr size_t fieldBytes = sizeof(int64_t);
  template <typename Struct>
  static constexpr size_t fieldBytes<Nested<Struct>> = sizeof(Struct);

  template <typename Struct, typename... Fields>
  Constant *record(Fields... fields) {
    static_assert((fieldBytes<Fields> + ...) == sizeof(Struct), "see runtime/Program.h");
    return ConstantStruct::getAnon({field(fields)...});
  }

  Constant *null() { return ConstantPointerNull::get(b.getPtrTy()); }

  GlobalVariable *global(Constant *value, bool isMutable = false) {
    auto *variable = new GlobalVariable(module, value->getType(), !isMutable,
                                        GlobalValue::PrivateLinkage, value, "tile.table");
    variable->setAlignment(Align(8));
    return variable;
  }

  Constant *zeros(size_t bytes, size_t alignment) {
    if (bytes == 0)
      return null();
    GlobalVariable *variable =
        global(Constant::getNullValue(ArrayType::get(b.getInt8Ty(), bytes)), /*isMutable=*/true);
    variable->setAlignment(Align(alignment));
    return variable;
  }

  /// Takes the place of any declaration of `name`.
  Constant *define(StringRef name, Constant *value) {
    GlobalVariable *variable = global(value);
    if (GlobalVariable *declaration = module.getNamedGlobal(name)) {
      declaration->replaceAllUsesWith(variable);
      declaration->eraseFromParent();
    }
    variable->setName(name);
    variable->setLinkage(GlobalValue::ExternalLinkage);
    return variable;
  }

  /// Equal strings have one address.
  Constant *text(StringRef string) {
    Constant *&known = texts[string];
    if (!known)
      known = global(ConstantDataArray::getString(module.getContext(), string));
    return known;
  }

  template <typename Range, typename Make>
  Constant *array(const Range &items, Make make, bool isMutable = false) {
    SmallVector<Constant *> elements;
    for (const auto &item : items)
      elements.push_back(make(item));
    return elements.empty() ? null() : global(ConstantStruct::getAnon(elements), isMutable);
  }

  template <typename Range>
  Constant *numbers(const Range &items) {
    return array(items, [&](int64_t number) { return field(number); });
  }

  Nested<tile_rt_view> viewRecord(int64_t word, mlir::Type type) {
    auto view = dyn_cast<ViewType>(type);
    return {record<tile_rt_view>(word, view ? view.getRank() : -1, view ? storedBits(view) : 0)};
  }

  static int64_t wordOf(const KernelSignature &kernel, size_t argument) {
    int64_t word = 1 + kernel.gridRank;
    for (mlir::Type type : ArrayRef(kernel.arguments).take_front(argument))
      word += wordCount(type);
    return word;
  }

  Nested<tile_rt_view> viewRecord(const KernelSignature &kernel, size_t argument) {
    return viewRecord(wordOf(kernel, argument), kernel.arguments[argument]);
  }

  Constant *kernelRecord(const KernelSignature &kernel, int64_t index) {
    SmallVector<size_t> views;
    for (auto [argument, type] : enumerate(kernel.arguments))
      if (isa<ViewType>(type))
        views.push_back(argument);
    Constant *records = array(views, [&](size_t view) { return viewRecord(kernel, view).value; });
    return record<tile_rt_kernel>(text(kernel.name), index, kernel.gridRank,
                                  wordOf(kernel, kernel.arguments.size()), views.size(), records);
  }

  static bool areAlike(const KernelSignature &kernel, TensorMap first, const TensorMap &second) {
    mlir::Type type = kernel.arguments[std::exchange(first.argument, second.argument)];
    return first == second && type == kernel.arguments[second.argument];
  }

  Constant *versionRecord(const KernelSignature &kernel, const KernelVersion &version,
                          bool isLinked, Constant *code) {
    // Describing a tensor map checks its view's rows too.
    auto rows = llvm::filter_to_vector(version.requirements, [&](const RowRequirement &row) {
      return llvm::none_of(version.tensorMaps, [&](const TensorMap &map) {
        return map.argument == row.argument && map.axes.front() == row.unitAxis &&
               row.alignment <= TILE_RT_MAP_ROW_ALIGNMENT;
      });
    });
    Constant *requirements = array(rows, [&](const RowRequirement &row) {
      return record<tile_rt_requirement>(viewRecord(kernel, row.argument), row.unitAxis,
                                         row.alignment);
    });
    Constant *multiples = array(version.multiples, [&](const MultipleRequirement &multiple) {
      // A view's sizes follow its pointer.
      return record<tile_rt_multiple>(wordOf(kernel, multiple.argument) + 1 + multiple.axis,
                                      multiple.factor);
    });
    Constant *strides = array(version.strides, [&](const StrideRequirement &stride) {
      return record<tile_rt_stride>(viewRecord(kernel, stride.argument), stride.axis,
                                    stride.largest);
    });
    Constant *ranges = array(version.ranges, [&](const RangeRequirement &range) {
      int64_t first = range.argument == RangeRequirement::grid ? 0 : wordOf(kernel, range.argument);
      return record<tile_rt_range>(first + 1 + range.axis, range.least, range.most);
    });
    Constant *maps = array(version.tensorMaps, [&](const TensorMap &map) {
      Constant *axes = numbers(map.axes);
      bool isLikePrevious = &map != version.tensorMaps.begin() && areAlike(kernel, (&map)[-1], map);
      return record<tile_rt_map>(viewRecord(kernel, map.argument), axes, numbers(map.box),
                                 map.swizzleBytes, map.boxesPerCopy, int64_t{isLikePrevious});
    });
    Constant *blanks = zeros(version.tensorMaps.size() * TILE_RT_MAP_BYTES, TILE_RT_MAP_BYTES);
    Constant *handle = isLinked ? module.getFunction(version.symbol) : null();
    return record<tile_rt_version>(
        handle, code, null(), null(), int64_t{0}, int64_t{0}, blanks, text(version.symbol),
        wordOf(kernel, kernel.arguments.size()), version.threads, version.sharedBytes,
        static_cast<int64_t>(version.overlap), version.persistentBlocks, version.clusterBlocks,
        version.clusterAxis, std::numeric_limits<int64_t>::max(), rows.size(), requirements,
        version.multiples.size(), multiples, version.tensorMaps.size(), maps,
        version.strides.size(), strides, version.ranges.size(), ranges, version.mostTrips);
  }

  Constant *imageRecord(const Image &image) {
    SmallVector<Constant *> versions;
    SmallVector<int64_t> starts{0};
    for (const KernelSignature &kernel : signatures.kernels) {
      auto found = image.code.find(kernel.name);
      Constant *code = found == image.code.end() ? null() : text(found->second);
      for (const KernelVersion &version : image.kernels.lookup(kernel.name))
        versions.push_back(
            versionRecord(kernel, version, image.isLinked, std::exchange(code, null())));
      starts.push_back(static_cast<int64_t>(versions.size()));
    }
    Constant *target = text(image.target);
    Constant *driver = module.getOrInsertGlobal(image.driverSymbol, b.getInt8Ty());
    Constant *startTable = numbers(starts);
    Constant *versionTable = array(versions, std::identity(), /*isMutable=*/true);
    Nested<decltype(tile_rt_image::loaded_contexts)> contexts{
        Constant::getNullValue(ArrayType::get(b.getInt64Ty(), TILE_RT_CONTEXTS))};
    return record<tile_rt_image>(target, driver, image.firstArchitecture, image.lastArchitecture,
                                 startTable, versions.size(), versionTable, null(), int64_t{0},
                                 int64_t{0}, int64_t{0}, contexts);
  }

  Constant *variantRecord(const Variant &variant) {
    int64_t words = 0;
    Constant *parameters = array(variant.parameters, [&](const Parameter &parameter) {
      Nested<tile_rt_view> view = viewRecord(words, parameter.type());
      words += wordCount(parameter.type());
      Constant *sizes = parameter.view ? numbers(parameter.view.getShape()) : null();
      return record<tile_rt_parameter>(text(parameter.name), view, parameter.dtype.code, sizes,
                                       parameter.unitAxis, parameter.optional, parameter.written);
    });
    SmallVector<int64_t> sizeWords;
    for (const SizeSource &size : sizeSources(variant)) {
      // A view's sizes follow its pointer.
      int64_t &word = sizeWords.emplace_back(1 + size.axis);
      for (const Parameter &parameter : ArrayRef(variant.parameters).take_front(size.parameter))
        word += wordCount(parameter.type());
    }
    Constant *sizeTable = variant.tunings.empty() ? null() : numbers(sizeWords);
    Constant *tunings = array(variant.tunings, [&](const TunedShape &shape) {
      Constant *target = text(shape.target);
      return record<tile_rt_tuning>(module.getFunction(shape.symbol), target, numbers(shape.sizes));
    });
    return record<tile_rt_variant>(
        module.getFunction(variant.symbol), variant.target.empty() ? null() : text(variant.target),
        words, parameters, sizeWords.size(), sizeTable, variant.tunings.size(), tunings);
  }

  Type *typeInC(const Parameter &parameter) {
    if (parameter.view)
      return b.getPtrTy();
    tile_dtype passed = passedType(parameter.dtype);
    if (passed.code != TILE_CODE_FLOAT)
      return b.getIntNTy(passed.bits);
    return passed.bits == 64 ? b.getDoubleTy() : b.getFloatTy();
  }

  Function *beginFunction(const Twine &name, ArrayRef<Type *> parameters) {
    auto *function = Function::Create(FunctionType::get(b.getInt32Ty(), parameters, false),
                                      GlobalValue::ExternalLinkage, name, module);
    function->setDoesNotThrow();
    function->setUWTableKind(UWTableKind::Default);
    b.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
    return function;
  }

  void returnResultOf(StringRef callee, ArrayRef<Value *> arguments) {
    auto types = map_to_vector(arguments, [](Value *argument) { return argument->getType(); });
    auto *type = FunctionType::get(b.getInt32Ty(), types, false);
    b.CreateRet(b.CreateCall(module.getOrInsertFunction(callee, type), arguments));
  }

  /// Passes the export's parameters to `callee` as words, and the `trailing` ones as they are.
  void addCall(const Export &entry, StringRef suffix, StringRef callee, Constant *table,
               ArrayRef<Type *> trailing) {
    size_t count = entry.parameters().size();
    auto types = map_to_vector(entry.parameters(), [&](const Parameter &p) { return typeInC(p); });
    append_range(types, trailing);
    Function *function = beginFunction(entry.name + suffix, types);
    Value *words = b.CreateAlloca(ArrayType::get(b.getInt64Ty(), count + 1));
    SmallVector<Value *> arguments{table, words};
    for (Argument &argument : function->args()) {
      if (argument.getArgNo() >= count) {
        arguments.push_back(&argument);
        continue;
      }
      Type *bits = b.getIntNTy(module.getDataLayout().getTypeSizeInBits(argument.getType()));
      Value *word = b.CreateZExt(b.CreateBitOrPointerCast(&argument, bits), b.getInt64Ty());
      b.CreateStore(word, b.CreateConstGEP1_64(b.getInt64Ty(), words, argument.getArgNo()));
    }
    returnResultOf(callee, arguments);
  }

  void addLoad(const Export &entry, Constant *table) {
    // C passes a tile_device in one 64-bit register.
    Function *function = beginFunction(entry.name + "_load", b.getInt64Ty());
    returnResultOf("tile_rt_load", {table, function->getArg(0)});
  }

  Module &module;
  const Signatures &signatures;
  IRBuilder<> b;
  StringMap<Constant *> texts;
};

} // namespace

std::string functionTableSymbol(StringRef name) { return ("tile.function." + name).str(); }

void addTables(Module &host, const Signatures &signatures, ArrayRef<Image> images) {
  TableWriter(host, signatures).write(images);
}

} // namespace tile
