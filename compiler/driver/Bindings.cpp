//===- Bindings.cpp - What other languages call an export through ---------===//

#include "compiler/driver/Bindings.h"

#include "compiler/driver/Header.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace tile {

static constexpr StringLiteral signaturePrefix = "tile_signature_";
static constexpr StringLiteral packedPrefix = "tile_packed_";
static constexpr StringLiteral tvmFfiPrefix = "__tvm_ffi_";

/// Grows only when a reader of the old format would go wrong; new fields need no new number.
static constexpr int signatureFormat = 1;

static json::Object describe(const Parameter &parameter, const Variant &variant) {
  json::Object fields{{"name", parameter.name}, {"type", typeName(parameter.dtype)}};
  if (!parameter.view)
    return fields;
  json::Array fixed;
  for (int64_t size : parameter.view.getShape())
    fixed.push_back(mlir::ShapedType::isDynamic(size) ? json::Value(nullptr) : size);
  fields["shape"] = json::Array(shapeText(parameter, variant));
  fields["fixed"] = std::move(fixed);
  fields["access"] = !parameter.written ? "in" : parameter.read ? "inout" : "out";
  fields["optional"] = parameter.optional;
  if (parameter.unitAxis >= 0)
    fields["unit_axis"] = parameter.unitAxis;
  return fields;
}

static std::string describe(const Export &entry, ArrayRef<std::string> targets) {
  json::Array variants;
  for (const Variant &variant : entry.variants) {
    json::Array parameters;
    for (const Parameter &parameter : variant.parameters)
      parameters.push_back(describe(parameter, variant));
    if (json::Value value(std::move(parameters)); !is_contained(variants, value))
      variants.push_back(std::move(value));
  }
  json::Object fields{{"format", signatureFormat},
                      {"name", entry.name},
                      {"doc", json::isUTF8(entry.doc) ? entry.doc : json::fixUTF8(entry.doc)},
                      {"targets", json::Array(targets)},
                      {"variants", std::move(variants)}};
  std::string text;
  raw_string_ostream(text) << json::Value(std::move(fields));
  return text;
}

/// Defines `name`, which returns the status that `body` computes.
static void addForwarder(Module &host, const Twine &name, ArrayRef<Type *> parameters,
                         function_ref<Value *(IRBuilder<> &, Function &)> body) {
  IRBuilder<> b(host.getContext());
  auto *function = Function::Create(FunctionType::get(b.getInt32Ty(), parameters, false),
                                    GlobalValue::ExternalLinkage, name, host);
  function->setDoesNotThrow();
  function->setUWTableKind(UWTableKind::Default);
  b.SetInsertPoint(BasicBlock::Create(host.getContext(), "", function));
  b.CreateRet(body(b, *function));
}

static Value *callRuntime(IRBuilder<> &b, StringRef name, ArrayRef<Value *> arguments) {
  auto types = map_to_vector(arguments, [](Value *argument) { return argument->getType(); });
  auto *type = FunctionType::get(b.getInt32Ty(), types, false);
  return b.CreateCall(b.GetInsertBlock()->getModule()->getOrInsertFunction(name, type), arguments);
}

static void addPacked(Module &host, const Export &entry, Value *table) {
  Type *pointer = table->getType();
  addForwarder(host, packedPrefix + entry.name, {pointer, pointer, pointer},
               [&](IRBuilder<> &b, Function &f) {
                 auto *query = BasicBlock::Create(host.getContext(), "", &f);
                 auto *call = BasicBlock::Create(host.getContext(), "", &f);
                 b.CreateCondBr(b.CreateIsNull(f.getArg(2)), call, query);
                 b.SetInsertPoint(query);
                 b.CreateRet(callRuntime(b, "tile_rt_workspace",
                                         {table, f.getArg(0), f.getArg(1), f.getArg(2)}));
                 b.SetInsertPoint(call);
                 return callRuntime(b, "tile_rt_call", {table, f.getArg(0), f.getArg(1)});
               });
}

static void addTvmFfi(Module &host, const Export &entry, Value *table) {
  SmallVector<uint32_t> dtypes;
  for (const Parameter &parameter : entry.parameters())
    dtypes.push_back(bit_cast<uint32_t>(parameter.dtype));
  Constant *array = ConstantDataArray::get(host.getContext(), dtypes);
  auto *types = new GlobalVariable(host, array->getType(), /*isConstant=*/true,
                                   GlobalValue::PrivateLinkage, array, "tile.table");
  Type *pointer = table->getType();
  for (bool isQuery : {false, true})
    addForwarder(host, tvmFfiPrefix + entry.name + (isQuery ? "_workspace" : ""),
                 {pointer, pointer, Type::getInt32Ty(host.getContext()), pointer},
                 [&](IRBuilder<> &b, Function &f) {
                   return callRuntime(
                       b, "tile_rt_tvm_ffi",
                       {table, types, b.getInt64(isQuery), f.getArg(1), f.getArg(2), f.getArg(3)});
                 });
}

void addBindings(HostCode &host, const Options &options) {
  Module &module = *host.module;
  for (const Export &entry : host.signatures.exports) {
    Constant *text =
        ConstantDataArray::getString(module.getContext(), describe(entry, options.targets));
    module.insertGlobalVariable(new GlobalVariable(text->getType(), /*isConstant=*/true,
                                                   GlobalValue::ExternalLinkage, text,
                                                   signaturePrefix + entry.name));
    Value *table = module.getNamedGlobal(functionTableSymbol(entry.name));
    addPacked(module, entry, table);
    if (options.tvmFfi)
      addTvmFfi(module, entry, table);
  }
  for (const GlobalValue &value : module.global_values())
    for (StringRef prefix : {signaturePrefix, packedPrefix, tvmFfiPrefix})
      if (value.getName().starts_with(prefix))
        host.visibleSymbols.push_back(value.getName().str());
}

} // namespace tile
