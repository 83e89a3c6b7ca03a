//===- Npy.cpp - NumPy's .npy files ---------------------------------------===//
//
// A magic string, a version, the header's length, a Python dictionary literal
// with the keys descr, fortran_order and shape, and then the data.
//
//===----------------------------------------------------------------------===//

#include "compiler/run/Array.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace tile {
namespace {

constexpr StringLiteral magic = "\x93NUMPY";

struct NpyHeader {
  std::optional<StringRef> descr;
  std::optional<bool> isFortran;
  std::optional<SmallVector<int64_t>> shape;
};

class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : text(text) {}

  std::optional<NpyHeader> parse() {
    NpyHeader header;
    if (!take("{"))
      return std::nullopt;
    while (!take("}")) {
      std::optional<StringRef> key = string();
      if (!key || !take(":"))
        return std::nullopt;
      if (key == "descr")
        header.descr = string();
      else if (key == "fortran_order")
        header.isFortran = boolean();
      else if (key == "shape")
        header.shape = tuple();
      if (!take(",") && !text.starts_with("}"))
        return std::nullopt;
    }
    return header.descr && header.isFortran && header.shape ? std::optional(header) : std::nullopt;
  }

private:
  bool take(StringRef token) {
    text = text.ltrim();
    return text.consume_front(token);
  }

  std::optional<StringRef> string() {
    for (StringRef quote : {"'", "\""})
      if (take(quote)) {
        StringRef value;
        std::tie(value, text) = text.split(quote);
        return value;
      }
    return std::nullopt;
  }

  std::optional<bool> boolean() {
    if (take("True"))
      return true;
    return take("False") ? std::optional(false) : std::nullopt;
  }

  std::optional<SmallVector<int64_t>> tuple() {
    SmallVector<int64_t> sizes;
    if (!take("("))
      return std::nullopt;
    while (!take(")")) {
      if (text.consumeInteger(10, sizes.emplace_back()))
        return std::nullopt;
      take("L"); // Python 2 marked long integers.
      if (!take(",") && !text.starts_with(")"))
        return std::nullopt;
    }
    return sizes;
  }

  StringRef text;
};

/// `descr` has lost its byte order. Extension types such as bfloat16 are saved as void, all
/// but `f8e5m2`.
std::optional<tile_dtype> dtypeOf(StringRef descr) {
  unsigned bytes = 0;
  if (descr.empty() || descr.drop_front().getAsInteger(10, bytes) || bytes > 8 ||
      !isPowerOf2_32(bytes))
    return std::nullopt;
  char kind = descr.front();
  if (kind == 'b' && bytes == 1)
    return TILE_BOOL;
  if (kind == 'f' && bytes > 1)
    return tile_make_dtype(TILE_CODE_FLOAT, bytes * 8, 1);
  if (kind == 'f')
    return TILE_F8E5M2;
  if (kind == 'V')
    return tile_make_dtype(unnamedTypeCode, bytes * 8, 1);
  if (kind == 'i' || kind == 'u')
    return tile_make_dtype(kind == 'i' ? TILE_CODE_INT : TILE_CODE_UINT, bytes * 8, 1);
  return std::nullopt;
}

/// Takes everything before the data off `file`.
Expected<NpyHeader> takeHeader(StringRef &file) {
  if (file.starts_with("PK"))
    return createStringError("it is an archive, such as .npz or .pt, and not a .npy file");
  if (!file.consume_front(magic))
    return createStringError("it is not a .npy file");
  if (file.size() < 6)
    return createStringError("it is truncated in its header");
  int version = static_cast<uint8_t>(file.front());
  if (version < 1 || version > 3)
    return createStringError("it has the unknown .npy version " + Twine(version));
  size_t length = version == 1 ? support::endian::read16le(file.data() + 2)
                               : support::endian::read32le(file.data() + 2);
  file = file.drop_front(version == 1 ? 4 : 6);
  if (length > file.size())
    return createStringError("it is truncated in its header");
  std::optional<NpyHeader> header = HeaderParser(file.take_front(length)).parse();
  if (!header)
    return createStringError("its header does not describe a plain array");
  file = file.drop_front(length);
  return *header;
}

} // namespace

Expected<Array> parseNpy(StringRef file) {
  Expected<NpyHeader> header = takeHeader(file);
  if (!header)
    return header.takeError();
  std::optional<tile_dtype> dtype = dtypeOf(header->descr->ltrim("<>|="));
  if (!dtype)
    return createStringError("its type '" + *header->descr + "' is none of the language's");
  Array array{*dtype, *header->shape, static_cast<int64_t>(header->shape->size()) - 1, {}};
  std::optional<int64_t> bytes = byteCount(array.shape, array.itemBytes());
  if (!bytes)
    return createStringError("its shape is negative or too large");
  if (file.size() < static_cast<size_t>(*bytes))
    return createStringError(formatv(
        "it is truncated: its shape needs {0} bytes of data, but it has {1}", *bytes, file.size()));
  // NumPy reads the first of several arrays that were saved to one file.
  if (StringRef rest = file.drop_front(*bytes); !rest.empty() && !rest.starts_with(magic))
    return createStringError(formatv(
        "it is damaged: its shape needs {0} bytes of data, but it has {1}", *bytes, file.size()));
  file = file.take_front(*bytes);

  if (*header->isFortran && array.rank() > 1) {
    SmallVector<int64_t> strides{1};
    for (int64_t size : ArrayRef(array.shape).drop_back())
      strides.push_back(strides.back() * size);
    array.unitAxis = 0;
    gatherItems(array, file, strides);
  } else {
    array.bytes = file;
  }
  if (header->descr->starts_with(">"))
    for (auto item = array.bytes.begin(); item != array.bytes.end(); item += array.itemBytes())
      std::reverse(item, item + array.itemBytes());
  return array;
}

std::string printNpy(Array array) {
  array.setUnitAxis(array.rank() - 1);
  char kind = 'u';
  if (array.dtype.code == TILE_CODE_BOOL)
    kind = 'b';
  else if (array.dtype.code == TILE_CODE_FLOAT)
    kind = 'f';
  else if (array.dtype.code == TILE_CODE_INT && array.dtype.bits >= 8)
    kind = 'i';
  std::string header = "{'descr': '";
  raw_string_ostream stream(header);
  stream << (array.itemBytes() == 1 ? '|' : '<') << kind << array.itemBytes()
         << "', 'fortran_order': False, 'shape': (";
  interleaveComma(array.shape, stream);
  stream << (array.rank() == 1 ? ",), }" : "), }");

  // The data starts on a multiple of 64 bytes.
  std::string start = magic.str() + std::string("\1\0\0\0", 4);
  header.resize(alignTo(start.size() + header.size() + 1, 64) - start.size(), ' ');
  header.back() = '\n';
  support::endian::write16le(&start[magic.size() + 2], header.size());
  return start + header + array.bytes;
}

} // namespace tile
