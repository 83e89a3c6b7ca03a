//===- Memory.h - Shared and global memory, with every access checked -----===//

#ifndef COMPILER_SIMULATOR_MEMORY_H
#define COMPILER_SIMULATOR_MEMORY_H

#include "compiler/simulator/Block.h"
#include "compiler/simulator/History.h"

namespace tile::sim {

enum class Space : uint8_t { Shared, Global };

/// A global address is a host address. A shared one is small, and counts from `Memory::sharedBase`.
struct Span {
  Space space;
  uint64_t address;
  uint64_t bytes;
  uint64_t alignment = 1;
  const Block *owner = nullptr; ///< Of shared memory, if that may not be the thread's own block.
};

class Meter;

class Memory {
public:
  /// Not zero, so that code which leaves out the array's address goes wrong here too.
  static constexpr uint64_t sharedBase = 1024;

  Meter *meter = nullptr; ///< Is told of each access, if there is one.

  void addBuffer(llvm::StringRef name, const void *address, uint64_t bytes, bool writable,
                 bool isTensor = true);
  void settleLastBuffer() { buffers.back().isSettled = true; }
  void clearBuffers();
  void dropLastBuffers(size_t count) { buffers.resize(buffers.size() - count); }
  void startCluster(unsigned blocks, unsigned sharedBytes);

  /// The access is ordered after what `thread` knows, and complete for those who know `stamp`.
  const char *read(const Thread &thread, Span span, Stamp stamp);
  void write(const Thread &thread, Span span, const void *data, Stamp stamp);
  /// Global memory, for an access that needs no order with any other. Only its place is checked.
  const char *peek(const Thread &thread, Span span);
  /// Checks an atomic update, and returns the bytes for the caller to carry it out on.
  char *update(const Thread &thread, Span span);

private:
  struct Buffer {
    std::string name;
    uint64_t begin, end;
    bool writable;
    bool mayChange; ///< It is writable, or overlaps a buffer that is.
    bool isTensor;
    bool isSettled = false;
  };
  struct SharedArray {
    std::vector<char> bytes;
    std::vector<Cell> history;
  };
  struct Access;

  Access locate(const Thread &thread, Span span, Stamp stamp, bool isWrite);
  Cell &cellAt(const Access &access, uint64_t address);
  const Buffer *findBuffer(Span span, bool isWrite);
  std::string describe(Space space, uint64_t address) const;
  [[noreturn]] void failRace(const Access &access, uint64_t cell, uint16_t bytes,
                             const Record &earlier, bool earlierIsWrite) const;
  void recordWrite(const Access &access, const char *data);

  std::vector<Buffer> buffers;
  size_t lastBuffer = 0;
  std::vector<SharedArray> shared; ///< By rank.
  History globalHistory;
};

} // namespace tile::sim

#endif
