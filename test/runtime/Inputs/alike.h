// Whether the runtime's own declaration of a driver's function passes what the vendor's does.

#ifndef TEST_RUNTIME_INPUTS_ALIKE_H
#define TEST_RUNTIME_INPUTS_ALIKE_H

#include <type_traits>

template <typename Ours, typename Theirs>
constexpr bool passesAlike() {
  if constexpr (std::is_void_v<std::remove_pointer_t<Ours>>)
    return std::is_pointer_v<Theirs>;
  else if constexpr (std::is_pointer_v<Ours>)
    return sizeof(std::remove_pointer_t<Ours>) == sizeof(std::remove_pointer_t<Theirs>) &&
           std::is_pointer_v<Theirs>;
  else
    return sizeof(Ours) == sizeof(Theirs) && !std::is_pointer_v<Theirs>;
}

template <typename... Ours>
struct Parameters {
  template <typename Result, typename... Theirs>
  static constexpr bool match(Result (*)(Theirs...)) {
    return sizeof(Result) == sizeof(int) && (passesAlike<Ours, Theirs>() && ...);
  }
};

#endif
