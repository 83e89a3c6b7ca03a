//===- Listing.cpp - Instructions, branches and loops of assembly text ----===//

#include "compiler/report/Listing.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace llvm;

namespace tile::report {

StringRef nameOf(Kind kind) {
  static constexpr StringLiteral names[] = {
      "matrix",  "global_load", "copy",   "global_store", "shared_read", "shared_write", "spill",
      "shuffle", "vector",      "scalar", "barrier",      "wait",        "branch"};
  return names[static_cast<size_t>(kind)];
}

namespace {

class ListingReader {
public:
  explicit ListingReader(const Syntax &syntax) : syntax(syntax) {}

  /// Inline assembly may put several statements, labels and scopes on one line.
  void readLine(StringRef line) {
    for (StringRef statement : split(line, ';')) {
      statement = statement.ltrim(" \t{}");
      for (StringRef word = firstWord(statement); word.consume_back(":");
           word = firstWord(statement)) {
        labels[word].push_back(listing.size());
        statement = statement.drop_front(word.size() + 1).ltrim();
      }
      readStatement(statement);
    }
  }

  Listing finish() {
    for (auto [position, instruction] : enumerate(listing)) {
      erase(instruction.successors, listing.size());
      auto found = labels.find(instruction.operands);
      if (instruction.kind != Kind::Branch || found == labels.end())
        continue;
      // Each piece of inline assembly has its own copy of a label.
      size_t target = *min_element(found->second, [&](size_t lhs, size_t rhs) {
        return AbsoluteDifference(lhs, position) < AbsoluteDifference(rhs, position);
      });
      if (target < listing.size())
        instruction.successors.push_back(target);
    }
    return std::exchange(listing, {});
  }

private:
  static StringRef firstWord(StringRef text) { return text.take_until(isSpace); }

  void readStatement(StringRef statement) {
    bool isPredicated = statement.starts_with("@");
    if (isPredicated)
      statement = statement.drop_until(isSpace).ltrim();
    StringRef opcode = firstWord(statement), operands = statement.drop_front(opcode.size()).trim();
    if (opcode.empty() || !isLower(opcode.front()))
      return;
    Instruction &instruction =
        listing.emplace_back(Instruction{opcode, operands, syntax.classify(opcode, operands), {}});
    if (isPredicated || !is_contained(syntax.jumps, opcode))
      instruction.successors.push_back(listing.size());
  }

  const Syntax &syntax;
  Listing listing;
  StringMap<SmallVector<size_t, 1>> labels;
};

struct Search {
  std::vector<size_t> postOrder;
  /// By the instruction that they go back to.
  std::map<size_t, SmallVector<size_t>> backwardBranches;
};

Search searchDepthFirst(const Listing &listing) {
  Search search;
  BitVector isSeen(listing.size()), isOpen(listing.size());
  std::vector<std::pair<size_t, size_t>> path = {{0, 0}};
  isSeen[0] = isOpen[0] = true;
  while (!path.empty()) {
    auto [position, tried] = path.back();
    if (tried == listing[position].successors.size()) {
      isOpen[position] = false;
      search.postOrder.push_back(position);
      path.pop_back();
      continue;
    }
    size_t next = listing[position].successors[path.back().second++];
    if (isOpen[next]) {
      search.backwardBranches[next].push_back(position);
    } else if (!isSeen[next]) {
      isSeen[next] = isOpen[next] = true;
      path.emplace_back(next, 0);
    }
  }
  return search;
}

/// A loop is what reaches one of its backward branches without passing its head.
std::vector<BitVector> findLoops(const Listing &listing, const Search &search) {
  std::vector<SmallVector<size_t, 2>> predecessors(listing.size());
  for (size_t position : search.postOrder)
    for (size_t next : listing[position].successors)
      predecessors[next].push_back(position);
  std::vector<BitVector> loops;
  for (auto [head, pending] : search.backwardBranches) {
    BitVector &body = loops.emplace_back(listing.size());
    body.set(head);
    while (!pending.empty())
      if (size_t position = pending.pop_back_val(); !body[position]) {
        body.set(position);
        append_range(pending, predecessors[position]);
      }
  }
  return loops;
}

} // namespace

StringMap<Listing> readListings(StringRef assembly, const Syntax &syntax) {
  StringMap<ListingReader> readers;
  ListingReader *reader = nullptr;
  for (StringRef line : split(assembly, '\n')) {
    line = line.split(syntax.comment).first.rtrim();
    if (StringRef symbol = syntax.kernelAt(line); !symbol.empty())
      reader = &readers.try_emplace(symbol, syntax).first->second;
    else if (reader)
      reader->readLine(line);
  }
  StringMap<Listing> listings;
  for (auto &[symbol, each] : readers)
    listings[symbol] = each.finish();
  return listings;
}

std::vector<size_t> findMainLoop(const Listing &listing) {
  if (listing.empty())
    return {};
  Search search = searchDepthFirst(listing);
  std::vector<BitVector> loops = findLoops(listing, search);
  if (loops.empty())
    return {};
  auto importance = [&](const BitVector &loop) {
    BitVector own = loop;
    for (const BitVector &inner : loops)
      if (inner.count() < loop.count())
        own.reset(inner);
    auto count = [&](Kind kind) {
      return count_if(own.set_bits(), [&](size_t at) { return listing[at].kind == kind; });
    };
    return std::tuple(count(Kind::Matrix), count(Kind::GlobalLoad) + count(Kind::Copy),
                      own.count());
  };
  const BitVector &main = *max_element(loops, [&](const BitVector &lhs, const BitVector &rhs) {
    return importance(lhs) < importance(rhs);
  });
  std::vector<size_t> order;
  copy_if(reverse(search.postOrder), std::back_inserter(order),
          [&](size_t position) { return main[position]; });
  return order;
}

} // namespace tile::report
