//===- History.cpp - The accesses that a later one could race with --------===//

#include "compiler/simulator/History.h"

#include "llvm/ADT/STLExtras.h"

#include <tuple>

namespace tile::sim {

void Cell::dropRepeatedReads() {
  // Whoever is ordered after an agent's latest read is ordered after its earlier ones.
  llvm::sort(reads, [](const Record &a, const Record &b) {
    return std::tie(a.agent, a.bytes, b.tick) < std::tie(b.agent, b.bytes, a.tick);
  });
  auto repeats = [](const Record &a, const Record &b) {
    return a.agent == b.agent && a.bytes == b.bytes;
  };
  reads.erase(llvm::unique(reads, repeats), reads.end());
  reads.reserve(2 * reads.size());
}

void History::clear() {
  pages.clear();
  lastNumber = noPage;
}

void History::turnTo(uint64_t number) {
  Page *&page = pages[number];
  if (!page) {
    if (storage.size() < pages.size())
      storage.push_back(std::make_unique<Page>());
    page = storage[pages.size() - 1].get();
    for (Cell &cell : *page) {
      cell.writes.clear();
      cell.reads.clear();
    }
  }
  lastNumber = number;
  lastPage = page;
}

} // namespace tile::sim
