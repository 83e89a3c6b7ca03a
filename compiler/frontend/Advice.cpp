//===- Advice.cpp - What the author of a wrong name may have meant --------===//

#include "compiler/frontend/Advice.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <array>

using namespace llvm;

namespace tile::frontend {
namespace {

struct Habit {
  StringLiteral names; ///< Separated by spaces.
  StringLiteral advice;
};

constexpr auto habits = std::to_array<Habit>({
    {"load", "a subscript loads, as in x[m, n], with no pointers and no mask"},
    {"store", "an assignment stores, as in y[m, n] = value, with no pointers and no mask"},
    {"program_id num_programs",
     "the variables of a grid loop number its trips, as in 'for m in grid(tiles(M, 128)):'"},
    {"mask other boundary_check padding_option",
     "no mask is needed at an edge: the last tile is shorter, and a load outside its tensor gives "
     "zero; where() chooses between values"},
    {"make_block_ptr make_tensor_descriptor advance data_ptr",
     "there are no pointers: subscript the tensor with tile indices, as in x[m, k]"},
    {"constexpr", "a constant stands at the top of the file, or in @variant(NAME=value)"},
    {"jit", "@export marks a function that C can call, and a helper needs no decorator"},
    {"autotune heuristics Config", "give a constant its alternatives with NAME = tune(64, 128)"},
    {"num_warps", "that hint is grid(..., warps=N)"},
    {"num_stages", "that hint is tiles(..., stages=N), on the inner loop"},
    {"to astype cast", "a type converts, as in f16(x)"},
    {"trans transpose", "x.T transposes, and permute() reorders axes"},
    {"expand_dims unsqueeze", "x[:, None] adds an axis"},
    {"broadcast_to", "operators broadcast axes of size 1 by themselves"},
    {"zeros_like", "write zeros(x.dtype, x.shape)"},
    {"static_range", "write range()"},
    {"static_assert device_assert", "write 'assert condition'"},
    {"static_print device_print", "write print()"},
    {"multiple_of max_contiguous assume", "'assert K % 16 == 0' tells the compiler a fact"},
    {"debug_barrier", "the compiler places the barriers"},
    {"keep_dims keepdim", "that is spelt keepdims"},
    {"dim", "that is spelt axis"},
    {"allow_tf32 input_precision", "write precision=\"tf32\" or precision=\"f32\""},
    {"matmul", "write dot(a, b), or a @ b"},
    {"acc", "write acc += dot(a, b)"},
    {"ceil", "write -floor(-x), or cdiv(a, b) for a quotient"},
    {"isnan", "write x != x"},
    {"isinf", "write abs(x) == inf"},
    {"relu", "write maximum(x, 0)"},
    {"cat concatenate", "write concat(a, b, axis=0)"},
    {"view", "reshape() regroups axes, and bitcast() changes the type"},
    {"float", "the float types are f16, bf16, f32 and f64, and infinity is inf"},
    {"int", "the integer types are i8 to i64 and u8 to u64"},
    {"float16 half", "that type is f16"},
    {"bfloat16", "that type is bf16"},
    {"float32", "that type is f32"},
    {"float64 double", "that type is f64"},
    {"float8e4nv float8_e4m3fn", "that type is f8e4m3"},
    {"float8e5 float8_e5m2", "that type is f8e5m2"},
    {"int1", "that type is bool"},
    {"int8 int16 int32 int64", "the signed types are i8, i16, i32 and i64"},
    {"uint8 uint16 uint32 uint64", "the unsigned types are u8, u16, u32 and u64"},
});

} // namespace

std::string suggestNearest(StringRef wrong, ArrayRef<StringRef> known) {
  // Two letters may have changed places, but little is left of a short name after two edits.
  unsigned farthest = wrong.size() < 3 ? 0 : (wrong.size() + 2) / 3;
  std::tuple<unsigned, unsigned, StringRef> best = {farthest + 1, 0, ""};
  for (StringRef name : known)
    if (unsigned edits = wrong.edit_distance_insensitive(name, true, farthest + 1);
        edits <= farthest && name != wrong)
      best = std::min(best, {edits, wrong.edit_distance(name), name});
  StringRef nearest = std::get<StringRef>(best);
  return nearest.empty() ? "" : "; did you mean '" + nearest.str() + "'?";
}

std::string adviseOnHabit(StringRef name) {
  for (const Habit &habit : habits)
    if (is_contained(split(habit.names, ' '), name))
      return "; " + habit.advice.str();
  return "";
}

std::string advise(StringRef wrong, ArrayRef<StringRef> known) {
  std::string advice = adviseOnHabit(wrong);
  return advice.empty() ? suggestNearest(wrong, known) : advice;
}

bool isForeignLibrary(StringRef name) {
  return is_contained({"tl", "triton", "libdevice", "torch", "np", "numpy", "math"}, name);
}

} // namespace tile::frontend
