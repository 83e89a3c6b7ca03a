//===- History.h - The accesses that a later one could race with ----------===//

#ifndef COMPILER_SIMULATOR_HISTORY_H
#define COMPILER_SIMULATOR_HISTORY_H

#include "compiler/simulator/Ordering.h"

#include "llvm/ADT/DenseMap.h"

#include <array>
#include <memory>

namespace tile::sim {

struct Site;

/// An access to some bytes of one cell.
struct Record {
  Agent agent;
  uint16_t bytes; ///< A bit for each.
  uint32_t tick;
  const Site *site;

  Stamp stamp() const { return {agent, tick}; }
};

/// For each of 16 aligned bytes, its last write and the reads since. A byte has several last writes
/// only if they may go in any order: atomic updates, or stores of one value.
struct Cell {
  static constexpr unsigned size = 16;

  llvm::SmallVector<Record, 1> writes;
  llvm::SmallVector<Record, 1> reads;

  void addRead(const Record &read) {
    if (!reads.empty() && reads.back().agent == read.agent && reads.back().bytes == read.bytes) {
      reads.back() = read;
      return;
    }
    if (reads.size() == reads.capacity() && reads.size() >= 16)
      dropRepeatedReads();
    reads.push_back(read);
  }

private:
  void dropRepeatedReads();
};

/// The cells of a sparsely used address space.
class History {
public:
  Cell &at(uint64_t address) {
    uint64_t number = address / Cell::size / cellsPerPage;
    if (number != lastNumber)
      turnTo(number);
    return (*lastPage)[address / Cell::size % cellsPerPage];
  }
  /// Forgets every access, but keeps the storage.
  void clear();

private:
  static constexpr unsigned cellsPerPage = 16;
  static constexpr uint64_t noPage = UINT64_MAX;
  using Page = std::array<Cell, cellsPerPage>;

  void turnTo(uint64_t number);

  llvm::DenseMap<uint64_t, Page *> pages;
  std::vector<std::unique_ptr<Page>> storage;
  uint64_t lastNumber = noPage;
  Page *lastPage = nullptr;
};

} // namespace tile::sim

#endif
