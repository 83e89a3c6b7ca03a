//===- CNames.cpp - Which names a C or C++ header can use -----------------===//

#include "lowering/host/CNames.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

/// Keywords, lower-case macros of the standard headers and of GNU C, and the names in tile.h.
static constexpr llvm::StringLiteral takenNames =
    "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char class "
    "co_await co_return co_yield compl complex concept const const_cast consteval constexpr "
    "constinit continue decltype default delete do double dynamic_cast else enum errno explicit "
    "export extern false float for friend goto if imaginary inline int linux long mutable "
    "namespace new noexcept noreturn not not_eq nullptr offsetof operator or or_eq private "
    "protected public register reinterpret_cast requires restrict return short signed sizeof "
    "static static_assert static_cast std stderr stdin stdout struct switch template this "
    "thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned "
    "using virtual void volatile while xor xor_eq I EOF INFINITY NAN NULL "
    "char8_t char16_t char32_t wchar_t size_t ptrdiff_t intptr_t uintptr_t int8_t int16_t int32_t "
    "int64_t uint8_t uint16_t uint32_t uint64_t "
    "tile_call tile_contiguous tile_cpu tile_cuda tile_device tile_dtype tile_last_error tile_rocm "
    "tile_last_error_text tile_make_call tile_make_dtype tile_status tile_strided tile_tensor";

bool tile::isFreeInC(StringRef name) {
  if (name.empty() || llvm::isDigit(name.front()) ||
      !llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; }))
    return false;
  bool isImplementations =
      name.starts_with("__") || (name.size() > 1 && name[0] == '_' && llvm::isUpper(name[1]));
  bool isLimitMacro = (name.ends_with("_MAX") || name.ends_with("_MIN")) &&
                      (name.contains("INT") || name.starts_with("SIZE"));
  return !isImplementations && !isLimitMacro && !name.starts_with("TILE_") &&
         !name.starts_with("tile_rt_") && !name.starts_with("tile_signature_") &&
         !name.starts_with("tile_packed_") &&
         !llvm::is_contained(llvm::split(takenNames, ' '), name);
}
