//===- Fixture.h - Run small kernels that are written in LLVM IR ----------===//
//
// A test gives the body of a kernel, in which these are defined:
//
//     %in, %out     global buffers of 64 KiB; `in` is read-only
//     @zeros        16 bytes of the module's own
//     %map          a tensor map parameter
//     %tid, %first  the thread's number, and whether it is 0
//     %smem         the address of the shared array @shared, as an integer
//     %my.in, %my.out, %my.shared, %next.shared
//                   the thread's own word of each, and that of thread `tid ^ 1`
//
// `ptx "text" (arguments)` stands for inline assembly with no result, and `barrier` for a barrier
// of the whole block.
//
//===----------------------------------------------------------------------===//

#ifndef TEST_SIMULATOR_FIXTURE_H
#define TEST_SIMULATOR_FIXTURE_H

#include "compiler/simulator/Simulator.h"

#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <vector>

namespace tile {

class Simulation : public testing::Test {
protected:
  static constexpr size_t bufferBytes = 65536;

  struct alignas(128) Buffer {
    std::array<char, bufferBytes> bytes = {};

    template <typename T>
    void set(size_t index, T value) {
      std::memcpy(&bytes.at(index * sizeof(T)), &value, sizeof(T));
    }
    template <typename T>
    T get(size_t index) const {
      T value;
      std::memcpy(&value, &bytes.at(index * sizeof(T)), sizeof(T));
      return value;
    }
  };

  /// The fault, or an empty string. Line `n` of the body is at `test.tile:n:1`.
  std::string run(const std::string &body);
  /// Sets `%map` to a dense tensor that starts at `buffer`, or returns why not.
  std::string encodeMap(Buffer &buffer, unsigned elementBytes, const std::vector<uint64_t> &sizes,
                        const std::vector<uint32_t> &box, unsigned swizzleBytes = 0);

  std::string chip; ///< Of an AMD kernel, which has no `%map`, `ptx` or `barrier`.
  unsigned blocks = 1;
  unsigned clusterBlocks = 1;
  unsigned threads = 64;
  unsigned sharedBytes = 32768;
  bool overlapsEarlier = false;
  Traffic traffic; ///< Of the last run.
  Buffer in, out;
  alignas(64) std::array<char, 128> map = {};
};

/// `body` with every line that contains `text` left blank.
std::string without(const std::string &body, const std::string &text);
/// `body` with `to` in place of each `from`.
std::string replaced(std::string body, const std::string &from, const std::string &to);
/// `count` copies of `pattern`, with `#` counting from 0.
std::string repeated(size_t count, const std::string &pattern, const std::string &separator = "\n");

testing::AssertionResult reports(const std::string &fault, const std::string &expected);

} // namespace tile

#endif
