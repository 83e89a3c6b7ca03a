//===- SharedMatrix.cpp - A matrix in shared memory, by its descriptor ----===//

#include "compiler/simulator/nvidia/SharedMatrix.h"

#include "compiler/simulator/Memory.h"

#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tile::sim::nvidia {

SharedMatrix SharedMatrix::forWgmma(const Thread &thread, uint64_t bits, bool isMnMajor) {
  if (bits & 0x3FFF'C000'C000'C000)
    thread.fail(formatv("the matrix descriptor {0:x} sets reserved bits or a base offset", bits));
  auto field = [&](unsigned position) { return uint32_t(bits >> position & 0x3FFF) << 4; };
  return {field(0), field(16), field(32), bits >> 62 ? 256U >> (bits >> 62) : 16, isMnMajor};
}

SharedMatrix SharedMatrix::forTcgen05(const Thread &thread, uint64_t bits, bool isMnMajor) {
  constexpr uint64_t version = uint64_t(1) << 46;
  if ((bits >> 46 & 7) != 1)
    thread.fail(formatv("the matrix descriptor {0:x} must have 1 in bits 46 to 48", bits));
  if (bits >> 61 & 1)
    thread.fail(formatv("cannot simulate swizzle mode {0} of a matrix descriptor", bits >> 61));
  return forWgmma(thread, bits - version, isMnMajor);
}

uint32_t SharedMatrix::kMajorAddress(uint32_t row, uint32_t kByte) const {
  uint32_t alongK = width == 16 ? kByte / 16 * leadingOffset : kByte;
  return swizzled(start + row % 8 * width + row / 8 * strideOffset + alongK, width);
}

uint32_t SharedMatrix::mnMajorAddress(uint32_t rowByte, uint32_t k) const {
  uint32_t perBox = width == 16 ? strideOffset : leadingOffset;
  uint32_t perEightK = width == 16 ? leadingOffset : strideOffset;
  return swizzled(start + rowByte % width + rowByte / width * perBox + k % 8 * width +
                      k / 8 * perEightK,
                  width);
}

void SharedMatrix::readRows(const Thread &reader, Stamp stamp, Format format, size_t first,
                            size_t count, bool kFirst, float *values) const {
  std::array<uint32_t, maxN * wordsAlongK> words;
  uint32_t *next = words.data();
  auto append = [&](uint32_t address) {
    std::memcpy(next, reader.block.memory.read(reader, {Space::Shared, address, 16}, stamp), 16);
    next += 4;
  };
  size_t k = kOf(format);
  if (isMnMajor) {
    size_t bytes = widthOf(format) / 8;
    for (size_t step = 0; step < k; ++step)
      for (size_t byte = first * bytes; byte < (first + count) * bytes; byte += 16)
        append(mnMajorAddress(byte, step));
  } else {
    for (size_t row = first; row < first + count; ++row)
      for (uint32_t kByte : {0, 16})
        append(kMajorAddress(row, kByte));
  }
  if (isMnMajor == kFirst)
    return decode(format, {words.data(), next}, values);
  std::array<float, maxN * maxK> stored;
  decode(format, {words.data(), next}, stored.data());
  transpose(stored.data(), kFirst ? count : k, kFirst ? k : count, values);
}

} // namespace tile::sim::nvidia
