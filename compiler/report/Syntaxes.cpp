//===- Syntaxes.cpp - What each vendor's instructions and messages mean ---===//

#include "compiler/report/Listing.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/MsgPackDocument.h"

using namespace llvm;

namespace tile::report {
namespace {

/// An opcode is of the first rule's kind that it starts with, and of which it has the `part`.
struct Rule {
  StringLiteral start;
  Kind kind;
  StringLiteral part = "";
};

Kind classifyBy(ArrayRef<Rule> rules, StringRef opcode) {
  for (const Rule &rule : rules)
    if (opcode.starts_with(rule.start) && opcode.contains(rule.part))
      return rule.kind;
  return Kind::Vector;
}

/// The number that ends just before `unit`.
int64_t numberBefore(StringRef text, StringRef unit) {
  int64_t number = 0;
  StringRef before = text.split(unit).first;
  before.substr(before.find_last_not_of("0123456789") + 1).getAsInteger(10, number);
  return number;
}

//===----------------------------------------------------------------------===//
// PTX
//===----------------------------------------------------------------------===//

constexpr Rule ptxRules[] = {
    {"mma.", Kind::Matrix},
    {"", Kind::Matrix, "mma_async"},
    {"tcgen05.mma", Kind::Matrix},
    {"", Kind::Wait, "wait"},
    {"", Kind::Barrier, "commit"},
    {"", Kind::Barrier, "fence"},
    {"bar", Kind::Barrier},
    {"mbarrier", Kind::Barrier},
    {"cp.", Kind::Copy},
    {"ld.", Kind::GlobalLoad, ".global"},
    {"st.", Kind::GlobalStore, ".global"},
    {"atom.", Kind::GlobalStore},
    {"red.", Kind::GlobalStore},
    {"ld.", Kind::SharedRead, ".shared"},
    {"ldmatrix", Kind::SharedRead},
    {"st.", Kind::SharedWrite, ".shared"},
    {"stmatrix", Kind::SharedWrite},
    {"", Kind::Spill, ".local"},
    {"shfl", Kind::Shuffle},
    {"redux", Kind::Shuffle},
    {"bra", Kind::Branch},
    {"ret", Kind::Branch},
};

constexpr StringLiteral ptxJumps[] = {"bra", "bra.uni", "ret", "exit", "trap"};

constexpr Syntax ptx = {
    .name = "ptx",
    .comment = "//",
    .kernelAt = [](StringRef line) { return line.split(".entry ").second.split('(').first; },
    .classify = [](StringRef opcode, StringRef) { return classifyBy(ptxRules, opcode); },
    .jumps = ptxJumps,
    .pendingAfter = nullptr,
    .readResources = nullptr};

//===----------------------------------------------------------------------===//
// AMDGCN
//===----------------------------------------------------------------------===//

constexpr Rule amdgcnRules[] = {
    {"v_mfma", Kind::Matrix},
    {"global_load_lds", Kind::Copy},
    {"global_load", Kind::GlobalLoad},
    {"buffer_load", Kind::GlobalLoad},
    {"global_", Kind::GlobalStore},
    {"buffer_store", Kind::GlobalStore},
    {"buffer_atomic", Kind::GlobalStore},
    {"scratch_", Kind::Spill},
    {"", Kind::Shuffle, "permute"},
    {"", Kind::Shuffle, "_dpp"},
    {"v_permlane", Kind::Shuffle},
    {"ds_swizzle", Kind::Shuffle},
    {"ds_read", Kind::SharedRead},
    {"ds_", Kind::SharedWrite},
    {"s_barrier", Kind::Barrier},
    {"s_waitcnt", Kind::Wait},
    {"s_nop", Kind::Wait},
    {"s_", Kind::Branch, "branch"},
    {"s_endpgm", Kind::Branch},
    {"s_", Kind::Scalar},
};

constexpr StringLiteral amdgcnJumps[] = {"s_branch", "s_endpgm"};

StringRef amdgcnKernelAt(StringRef line) {
  return !line.starts_with(".") && line.consume_back(":") && !line.contains(' ') ? line : "";
}

Kind classifyAmdgcn(StringRef opcode, StringRef operands) {
  return operands.ends_with(" lds") ? Kind::Copy : classifyBy(amdgcnRules, opcode);
}

std::optional<size_t> amdgcnPendingAfter(const Instruction &wait) {
  size_t count = 0;
  if (wait.operands.split("vmcnt(").second.split(')').first.getAsInteger(10, count))
    return std::nullopt;
  return count;
}

StringMap<Resources> readAmdgcnResources(StringRef assembly) {
  StringMap<Resources> kernels;
  msgpack::Document metadata;
  if (!metadata.fromYAML(
          assembly.split(".amdgpu_metadata\n").second.split("\t.end_amdgpu_metadata").first))
    return kernels;
  for (msgpack::DocNode &kernel :
       metadata.getRoot().getMap(true)["amdhsa.kernels"].getArray(true)) {
    auto number = [&](StringRef key) {
      return static_cast<int64_t>(kernel.getMap()[key].getUInt());
    };
    kernels[kernel.getMap()[".name"].toString()] = {
        number(".vgpr_count"), 4 * number(".vgpr_spill_count"),
        number(".private_segment_fixed_size"), number(".sgpr_count"), number(".sgpr_spill_count")};
  }
  return kernels;
}

constexpr Syntax amdgcn = {.name = "amdgcn",
                           .comment = ";",
                           .kernelAt = amdgcnKernelAt,
                           .classify = classifyAmdgcn,
                           .jumps = amdgcnJumps,
                           .pendingAfter = amdgcnPendingAfter,
                           .readResources = readAmdgcnResources};

} // namespace

const Syntax &syntaxNamed(StringRef name) { return name == amdgcn.name ? amdgcn : ptx; }

StringMap<Resources> readPtxasResources(ArrayRef<std::string> notices) {
  StringMap<Resources> kernels;
  Resources *current = nullptr;
  for (StringRef notice : notices) {
    if (notice.consume_front("Function properties for ")) {
      current = &kernels[notice];
    } else if (current && notice.contains(" bytes stack frame")) {
      current->stackBytes = numberBefore(notice, " bytes stack frame");
      current->spillBytes = numberBefore(notice, " bytes spill stores");
    } else if (current && notice.starts_with("Used ")) {
      current->registers = numberBefore(notice, " registers");
    }
  }
  return kernels;
}

} // namespace tile::report
