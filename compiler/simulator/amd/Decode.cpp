//===- Decode.cpp - From AMDGPU intrinsics to models ----------------------===//

#include "compiler/simulator/amd/Models.h"

using namespace llvm;

namespace tile::sim::amd {

/// The back end accepts some of these for the wrong chip, and emits words that it cannot run.
static bool lacks(Chip chip, StringRef name) {
  static const Pattern onlyGfx942("mfma.f32.[0-9x]+.xf32");
  static const Pattern onlyGfx950(
      "(mfma.f32.(16x16x32|32x32x16).b?f16|mfma.i32.(16x16x64|32x32x32).i8|permlane(16|32).swap|"
      "fdot2c?.f32.bf16|(mfma.scale.|cvt.scalef32.|ds.read.tr)[a-z0-9.]+)");
  static const Pattern neither("(permlanex?16|permlane64|(wmma|s.wait).[a-z0-9.]+)");
  SmallVector<StringRef> groups;
  return (chip == Chip::Gfx942 ? onlyGfx950 : onlyGfx942).match(name, groups) ||
         neither.match(name, groups);
}

static Error decode(Chip chip, const TargetCall &call, Site &site) {
  if (call.isAssembly) {
    site.passesThrough = true;
    return call.text.trim().empty() ? Error::success()
                                    : createStringError("there is no model of it");
  }
  StringRef name = call.text;
  name.consume_front("llvm.amdgcn.");
  site.name = name;
  if (lacks(chip, name))
    return createStringError(Twine(chip == Chip::Gfx942 ? "gfx942" : "gfx950") +
                             " lacks this instruction");
  site.operands.assign(call.values.begin(), call.values.end());
  static const ModelTable models{arithmeticModels(), conversionModels(), threadModels(),
                                 laneModels(),       accessModels(),     matrixModels()};
  return models.bind(site);
}

static constexpr uint32_t gfx942WideReads[] = {0x00F0000F, 0x000F00F0, 0xF0000F00, 0x0F00F000};
static constexpr uint32_t gfx950WideReads[] = {0x0FF0F00F, 0xF00F0FF0};

template <Chip Which>
static constexpr InstructionSet instructions{
    .warpSize = waveSize,
    .maxThreads = 1024,
    .maxSharedBytes = (Which == Chip::Gfx942 ? 64 : 160) * 1024,
    .decode = [](const TargetCall &call, Site &site) { return decode(Which, call, site); },
    .startBlock = [](Block &block) -> std::unique_ptr<BlockState> {
      return std::make_unique<State>(block, Which);
    },
    .release = release,
    .readBanks =
        Which == Chip::Gfx942 ? BankRule{32, gfx942WideReads} : BankRule{64, gfx950WideReads}};

const InstructionSet &instructionSet(Chip chip) {
  return chip == Chip::Gfx942 ? instructions<Chip::Gfx942> : instructions<Chip::Gfx950>;
}

} // namespace tile::sim::amd
