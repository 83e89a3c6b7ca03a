//===- Decode.cpp - From intrinsics and inline PTX to models --------------===//
//
// An intrinsic is first respelt as the PTX instruction that it stands for, so that both forms of an
// instruction reach the same model.
//
//===----------------------------------------------------------------------===//

#include "compiler/simulator/nvidia/Models.h"
#include "compiler/simulator/nvidia/Nvidia.h"
#include "compiler/simulator/nvidia/State.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace tile::sim::nvidia {
namespace {

struct Respelling {
  Pattern intrinsic;
  StringRef ptx; ///< A final dot takes the result's type after it.
};

} // namespace

/// Intrinsics that are not listed have their instruction's name.
static std::string spellInPtx(const TargetCall &call) {
  static const Respelling respellings[] = {
      {Pattern("read.ptx.sreg.([a-z.]+)"), "mov.%\\1"},
      {Pattern("barrier.cta.([a-z.]+).(all|count)"), "barrier.cta.\\1"},
      {Pattern("shfl.sync.([a-z]+).[if]32"), "shfl.sync.\\1.b32"},
      {Pattern("prmt"), "prmt.b32"},
      {Pattern("idp4a.([su]).([su])"), "dp4a.\\g<1>32.\\g<2>32"},
      {Pattern("([a-z0-9]+.(approx|full)(.ftz)?)(.f)?"), "\\1."},
      {Pattern("(div|rcp|sqrt).rn(.ftz)?.f"), "\\1.rn\\2."},
      {Pattern("(e[245]m[123]x2).to.f16x2.rn"), "cvt.rn.f16x2.\\1"},
      {Pattern("ff.to.(e[45]m[23]x2).rn"), "cvt.rn.satfinite.\\1.f32"},
      {Pattern("ff.to.e2m1x2.rn.satfinite"), "cvt.rn.satfinite.e2m1x2.f32"},
      {Pattern("f16x2.to.(e[45]m[23]x2).rn"), "cvt.rn.satfinite.\\1.f16x2"},
      {Pattern("ff2(b?f16x2).(r[nz])"), "cvt.\\2.\\1.f32"},
      {Pattern("f2tf32.(rna|rn|rz)"), "cvt.\\1.tf32.f32"},
      {Pattern("mma.(m16n8k[0-9]+).row.col.f32.f32"),
       "mma.sync.aligned.\\1.row.col.f32.f16.f16.f32"},
      {Pattern("mma.(m16n8k[0-9]+).row.col.(bf16|tf32)"),
       "mma.sync.aligned.\\1.row.col.f32.\\2.\\2.f32"},
      {Pattern("mma.m16n8k32.row.col.([su]8)"),
       "mma.sync.aligned.m16n8k32.row.col.s32.\\1.\\1.s32"},
      {Pattern("mma.m16n8k32.row.col.([su]8.[su]8)"),
       "mma.sync.aligned.m16n8k32.row.col.s32.\\1.s32"},
      {Pattern("mma.(m16n8k32.row.col.f32.[a-z0-9.]+)"), "mma.sync.aligned.\\1"},
      {Pattern("cp.(async|async.bulk).(commit|wait).group(.read)?"), "cp.\\1.\\2_group\\3"},
      {Pattern("fence.proxy.async.shared_cta"), "fence.proxy.async.shared::cta"},
      {Pattern("griddepcontrol.launch.dependents"), "griddepcontrol.launch_dependents"},
  };
  StringRef name = call.text;
  name.consume_front("llvm.nvvm.");
  SmallVector<StringRef> groups;
  for (const Respelling &respelling : respellings) {
    if (respelling.intrinsic.match(name, groups)) {
      std::string ptx = respelling.intrinsic.substitute(respelling.ptx, name);
      return ptx.back() == '.' ? ptx + call.resultType.str() : ptx;
    }
  }
  return name.str();
}

static void parseIntrinsic(const TargetCall &call, Site &site) {
  site.name = spellInPtx(call);
  site.operands.assign(call.values.begin(), call.values.end());
  // The intrinsic takes the mask of lanes first, and the instruction last.
  if (StringRef(site.name).starts_with("shfl.")) {
    Operand *mask = site.operands.begin() + call.resultCount;
    std::rotate(mask, mask + 1, site.operands.end());
  }
}

/// Reads `$3`, `$3+16`, `-1`, `0x1f` or `_`.
static std::optional<Operand> parseOperand(StringRef &text, const TargetCall &call) {
  if (text.consume_front("_"))
    return discardedOperand;
  Operand operand = Operand::immediate(0);
  if (text.consume_front("$")) {
    unsigned number = 0;
    if (text.consumeInteger(10, number) || number >= call.values.size())
      return std::nullopt;
    operand = call.values[number];
    text = text.ltrim();
    if (!text.consume_front("+"))
      return operand;
    text = text.ltrim();
  }
  int64_t constant = 0;
  if (text.consumeInteger(0, constant))
    return std::nullopt;
  operand.constant += constant;
  return operand;
}

static Error parseAssembly(const TargetCall &call, Site &site) {
  StringRef text = call.text.trim();
  if (text.consume_front("@")) {
    std::optional<Operand> predicate = parseOperand(text, call);
    if (!predicate)
      return createStringError("its predicate is not an operand");
    site.predicate = *predicate;
  }
  text = text.ltrim().rtrim(';');
  StringRef mnemonic = text.take_until(isSpace);
  text = text.drop_front(mnemonic.size());
  for (StringRef punctuation = " \t\n,{}[]|"; !(text = text.ltrim(punctuation)).empty();) {
    std::optional<Operand> operand = parseOperand(text, call);
    if (!operand)
      return createStringError("it is not a single instruction with numbered operands");
    site.operands.push_back(*operand);
  }

  SmallVector<StringRef> parts;
  for (StringRef part : split(mnemonic, '.')) {
    if (part == "L2::cache_hint" && !site.operands.empty())
      site.operands.pop_back();
    if (part != "nc" && !part.starts_with("L1::") && !part.starts_with("L2::"))
      parts.push_back(part);
  }
  site.name = join(parts, ".");
  return Error::success();
}

static Error decode(const TargetCall &call, Site &site) {
  if (any_of(call.values, [](const Operand &value) { return value.bytes > sizeof(uint64_t); }))
    return createStringError("an operand is wider than 64 bits");
  if (!call.isAssembly) {
    parseIntrinsic(call, site);
  } else if (call.text.trim().empty()) {
    site.passesThrough = true;
    return Error::success();
  } else if (Error error = parseAssembly(call, site)) {
    return error;
  }
  static const ModelTable models{arithmeticModels(),  threadModels(),          clusterModels(),
                                 accessModels(),      mbarrierModels(),        tensorCopyModels(),
                                 warpMatrixModels(),  warpgroupMatrixModels(), tensorAccessModels(),
                                 tensorMatrixModels()};
  return models.bind(site);
}

const InstructionSet &instructionSet() {
  static const InstructionSet instructions{
      .warpSize = warpSize,
      .maxThreads = 1024,
      .maxSharedBytes = 227 * 1024,
      .decode = decode,
      .startBlock = [](Block &block) -> std::unique_ptr<BlockState> {
        return std::make_unique<State>(block);
      }};
  return instructions;
}

} // namespace tile::sim::nvidia
