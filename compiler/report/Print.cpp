//===- Print.cpp - Reports as text and as JSON ----------------------------===//

#include "compiler/report/Report.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace tile::report {
namespace {

using Opcodes = std::map<std::string, int64_t>;

int64_t countOf(const Opcodes &opcodes) { return sum_of(make_second_range(opcodes)); }

struct Totals {
  int64_t read = 0, written = 0, fullWidth = 0, cycles = 0, conflictCycles = 0;

  explicit Totals(const Traffic &traffic) {
    for (const auto &[access, counts] : traffic.accesses) {
      cycles += counts.cycles;
      conflictCycles += counts.conflictCycles;
      if (access.tensor.empty())
        continue;
      (access.isWrite ? written : read) += counts.bytes;
      fullWidth += access.width >= Traffic::fullWidth ? counts.bytes : 0;
    }
  }
};

double ratio(int64_t part, int64_t whole, double ifNone) {
  return whole == 0 ? ifNone : static_cast<double>(part) / static_cast<double>(whole);
}

//===----------------------------------------------------------------------===//
// Text
//===----------------------------------------------------------------------===//

void printRow(raw_ostream &out, StringRef title, const Twine &text) {
  out << formatv("  {0,-15} {1}\n", title, text.str());
}

void printResources(const KernelReport &kernel, raw_ostream &out) {
  constexpr StringLiteral unknown = "unknown without ptxas";
  std::string registers = unknown.str(), spills = unknown.str();
  if (const std::optional<Resources> &resources = kernel.resources) {
    registers = formatv("{0} a thread", resources->registers);
    spills =
        resources->spillBytes ? formatv("{0} bytes a thread", resources->spillBytes).str() : "none";
    if (int64_t scalars = resources->scalarRegisters.value_or(0))
      registers += formatv(", and {0} scalar", scalars);
    if (int64_t scalars = resources->scalarSpills.value_or(0))
      spills += formatv("; {0} scalar registers are kept in vector lanes", scalars);
    if (resources->stackBytes)
      spills += formatv("; a stack of {0} bytes", resources->stackBytes);
  }
  printRow(out, "threads", Twine(kernel.version.threads));
  printRow(out, "registers", registers);
  printRow(out, "spills", spills);
  printRow(out, "shared memory", Twine(kernel.version.sharedBytes) + " bytes");
  const Occupancy &occupancy = kernel.occupancy;
  printRow(out, "occupancy",
           formatv("{0}{1} block{2} ({3} warps) a processor, limited by {4}",
                   kernel.resources ? "" : "at most ", occupancy.blocks,
                   occupancy.blocks == 1 ? "" : "s", occupancy.warps, occupancy.limit));
}

void printMix(const KernelReport &kernel, raw_ostream &out) {
  constexpr size_t mostOpcodes = 3;
  int64_t total = sum_of(map_range(make_second_range(kernel.mix.opcodes), countOf));
  printRow(out, kernel.hasLoop ? "main loop" : "no loop", Twine(total) + " instructions");
  for (const auto &[kind, opcodes] : kernel.mix.opcodes) {
    SmallVector<std::pair<StringRef, int64_t>> commonest(opcodes.begin(), opcodes.end());
    stable_sort(commonest, [](auto lhs, auto rhs) { return lhs.second > rhs.second; });
    out << formatv("    {0,-13}{1,6}  ", nameOf(kind), countOf(opcodes));
    interleaveComma(ArrayRef(commonest).take_front(mostOpcodes), out,
                    [&](auto entry) { out << entry.second << ' ' << entry.first; });
    out << (commonest.size() > mostOpcodes ? ", ...\n" : "\n");
  }
  if (auto matrix = kernel.mix.opcodes.find(Kind::Matrix);
      kernel.mix.matrixBesideLoads && matrix != kernel.mix.opcodes.end())
    printRow(out, "overlap",
             formatv("{0} of {1} matrix instructions start with loads in flight",
                     *kernel.mix.matrixBesideLoads, countOf(matrix->second)));
}

void printTraffic(const Traffic &traffic, raw_ostream &out) {
  Totals totals(traffic);
  auto printAccesses = [&](bool global) {
    for (const auto &[access, counts] : traffic.accesses) {
      if (access.tensor.empty() == global)
        continue;
      out << formatv("    {0,-5} {1,10} bytes, {2,2} at a time", access.isWrite ? "write" : "read",
                     counts.bytes, access.width);
      if (global)
        out << formatv(", of {0}", access.tensor);
      else
        out << formatv(", {0:P0} extra", ratio(counts.conflictCycles, counts.cycles, 0));
      out << (access.location.empty() ? "" : ", at ") << access.location << '\n';
    }
  };
  printRow(out, "simulated",
           formatv("{0} launch{1}, {2} block{3}", traffic.launches,
                   traffic.launches == 1 ? "" : "es", traffic.blocks,
                   traffic.blocks == 1 ? "" : "s"));
  printRow(out, "global memory",
           formatv("{0} bytes read and {1} written, {2:P1} of them at full width", totals.read,
                   totals.written, ratio(totals.fullWidth, totals.read + totals.written, 1)));
  printAccesses(true);
  printRow(out, "bank conflicts",
           formatv("add {0} cycles to {1} ({2:P1})", totals.conflictCycles, totals.cycles,
                   ratio(totals.conflictCycles, totals.cycles, 0)));
  printAccesses(false);
}

//===----------------------------------------------------------------------===//
// JSON
//===----------------------------------------------------------------------===//

json::Object describe(const Mix &mix) {
  json::Object counts, opcodes;
  for (const auto &[kind, own] : mix.opcodes) {
    counts[nameOf(kind)] = countOf(own);
    for (const auto &[opcode, count] : own)
      opcodes[opcode] = opcodes.getInteger(opcode).value_or(0) + count;
  }
  return json::Object{{"kinds", std::move(counts)},
                      {"opcodes", std::move(opcodes)},
                      {"matrix_beside_loads", mix.matrixBesideLoads}};
}

/// A path need not be UTF-8.
std::string asText(StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

json::Object describe(const Traffic &traffic) {
  json::Array global, shared;
  for (const auto &[access, counts] : traffic.accesses) {
    json::Object entry{{"location", asText(access.location)},
                       {"write", access.isWrite},
                       {"width", access.width},
                       {"bytes", counts.bytes}};
    if (access.tensor.empty()) {
      entry["cycles"] = counts.cycles;
      entry["conflict_cycles"] = counts.conflictCycles;
    } else {
      entry["tensor"] = access.tensor;
    }
    (access.tensor.empty() ? shared : global).push_back(std::move(entry));
  }
  Totals totals(traffic);
  return json::Object{{"launches", traffic.launches},
                      {"blocks", traffic.blocks},
                      {"bytes_read", totals.read},
                      {"bytes_written", totals.written},
                      {"full_width_bytes", totals.fullWidth},
                      {"shared_cycles", totals.cycles},
                      {"conflict_cycles", totals.conflictCycles},
                      {"global_accesses", std::move(global)},
                      {"shared_accesses", std::move(shared)}};
}

json::Object describe(const KernelReport &kernel) {
  Resources resources = kernel.resources.value_or(Resources());
  auto ifKnown = [&](int64_t number) {
    return kernel.resources ? json::Value(number) : json::Value(nullptr);
  };
  return json::Object{
      {"name", kernel.version.symbol},
      {"target", kernel.target},
      {"location", asText(kernel.location)},
      {"threads", kernel.version.threads},
      {"shared_bytes", kernel.version.sharedBytes},
      {"registers", ifKnown(resources.registers)},
      {"spill_bytes", ifKnown(resources.spillBytes)},
      {"stack_bytes", ifKnown(resources.stackBytes)},
      {"scalar_registers", resources.scalarRegisters},
      {"scalar_spills", resources.scalarSpills},
      {"occupancy", json::Object{{"blocks", kernel.occupancy.blocks},
                                 {"warps", kernel.occupancy.warps},
                                 {"limit", kernel.occupancy.limit}}},
      {"has_loop", kernel.hasLoop},
      {"mix", describe(kernel.mix)},
      {"traffic", kernel.traffic ? json::Value(describe(*kernel.traffic)) : json::Value(nullptr)}};
}

} // namespace

void printText(ArrayRef<KernelReport> kernels, raw_ostream &out) {
  auto print = [&](const KernelReport &kernel) {
    out << formatv("{0} for {1}, at {2}\n", kernel.version.symbol, kernel.target, kernel.location);
    printResources(kernel, out);
    printMix(kernel, out);
    if (kernel.traffic)
      printTraffic(*kernel.traffic, out);
  };
  interleave(kernels, out, print, "\n");
}

void printJson(ArrayRef<KernelReport> kernels, raw_ostream &out) {
  json::Array all;
  for (const KernelReport &kernel : kernels)
    all.push_back(describe(kernel));
  out << formatv("{0:2}\n", json::Value(json::Object{{"kernels", std::move(all)}}));
}

void printTrafficJson(const std::map<std::string, Traffic> &kernels, raw_ostream &out) {
  json::Object all;
  for (const auto &[symbol, traffic] : kernels)
    all[symbol] = describe(traffic);
  out << json::Value(std::move(all));
}

} // namespace tile::report
