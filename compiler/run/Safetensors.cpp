//===- Safetensors.cpp - Read one tensor of a .safetensors file -----------===//
//
// The header's length, a JSON object that gives each tensor's dtype, shape and
// data_offsets, and then the data.
//
//===----------------------------------------------------------------------===//

#include "compiler/run/Array.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace tile {

static std::optional<tile_dtype> dtypeOf(StringRef name) {
  return StringSwitch<std::optional<tile_dtype>>(name)
      .Case("BOOL", TILE_BOOL)
      .Case("I8", TILE_I8)
      .Case("I16", TILE_I16)
      .Case("I32", TILE_I32)
      .Case("I64", TILE_I64)
      .Case("U8", TILE_U8)
      .Case("U16", TILE_U16)
      .Case("U32", TILE_U32)
      .Case("U64", TILE_U64)
      .Case("F16", TILE_F16)
      .Case("BF16", TILE_BF16)
      .Case("F32", TILE_F32)
      .Case("F64", TILE_F64)
      .Case("F8_E4M3", TILE_F8E4M3)
      .Case("F8_E4M3FNUZ", TILE_F8E4M3FNUZ)
      .Case("F8_E5M2", TILE_F8E5M2)
      .Case("F8_E8M0", TILE_F8E8M0)
      .Case("F4", tile_make_dtype(TILE_CODE_F4E2M1, 4, 2))
      .Default(std::nullopt);
}

/// LLVM's JSON parser recurses without a limit. A real header nests three deep.
static bool nestsTooDeep(StringRef text) {
  int depth = 0;
  bool inString = false;
  for (size_t i = 0; i < text.size() && depth <= 16; ++i) {
    if (inString && text[i] == '\\')
      ++i;
    else if (text[i] == '"')
      inString = !inString;
    else if (!inString)
      depth += (text[i] == '[' || text[i] == '{') - (text[i] == ']' || text[i] == '}');
  }
  return depth > 16;
}

static Expected<Array> readEntry(const json::Value &entry, StringRef data) {
  std::string typeName;
  std::vector<int64_t> shape;
  std::vector<int64_t> offsets;
  json::Path::Root root;
  json::ObjectMapper fields(entry, root);
  if (!fields || !fields.map("dtype", typeName) || !fields.map("shape", shape) ||
      !fields.map("data_offsets", offsets) || offsets.size() != 2 || offsets[0] < 0 ||
      offsets[1] < offsets[0])
    return createStringError("the tensor's entry in its header is malformed");
  std::optional<tile_dtype> dtype = dtypeOf(typeName);
  if (!dtype)
    return createStringError("its type '" + typeName + "' is none of the language's");
  if (dtype->lanes == 2) {
    if (shape.empty() || shape.back() % 2 != 0)
      return createStringError("the rows of its four-bit tensor are not whole bytes");
    shape.back() /= 2;
  }
  Array array{*dtype, to_vector(shape), static_cast<int64_t>(shape.size()) - 1, {}};
  if (byteCount(array.shape, array.itemBytes()) != offsets[1] - offsets[0])
    return createStringError("the tensor's shape does not match its offsets");
  if (static_cast<size_t>(offsets[1]) > data.size())
    return createStringError("it is truncated: the tensor ends at byte " + Twine(offsets[1]) +
                             " of the data, which has " + Twine(data.size()));
  array.bytes = data.slice(offsets[0], offsets[1]);
  return array;
}

Expected<Array> parseSafetensors(StringRef file, StringRef key, bool isExact) {
  if (file.size() < 8 || support::endian::read64le(file.data()) > file.size() - 8)
    return createStringError("it is truncated in its header, or is not a .safetensors file");
  StringRef text = file.substr(8, support::endian::read64le(file.data()));
  std::optional<json::Value> header =
      nestsTooDeep(text) ? std::nullopt : expectedToOptional(json::parse(text));
  json::Object *tensors = header ? header->getAsObject() : nullptr;
  if (!tensors)
    return createStringError("its header is not a JSON object of tensors");
  tensors->erase("__metadata__");

  const json::Value *entry = tensors->get(key);
  if (!entry && !isExact && tensors->size() == 1)
    entry = &tensors->begin()->second;
  if (entry)
    return readEntry(*entry, file.drop_front(8 + text.size()));
  SmallVector<StringRef> names(make_first_range(*tensors));
  sort(names);
  constexpr size_t mostListed = 8;
  return createStringError("it has no tensor '" + key + "'; choose one with FILE:KEY from: " +
                           join(ArrayRef(names).take_front(mostListed), ", ") +
                           (names.size() > mostListed ? ", ..." : ""));
}

} // namespace tile
