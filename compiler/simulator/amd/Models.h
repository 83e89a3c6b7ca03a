//===- Models.h - The AMDGPU intrinsics that have a model -----------------===//
//
// Models follow the CDNA3 and CDNA4 ISA guides and share nothing with the compiler's own tables, or
// one mistake would pass in both. Patterns match an intrinsic's name less `llvm.amdgcn.`, and
// operands are its results, then its arguments.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_SIMULATOR_AMD_MODELS_H
#define COMPILER_SIMULATOR_AMD_MODELS_H

#include "compiler/simulator/Block.h"
#include "compiler/simulator/ModelTable.h"
#include "compiler/simulator/Numbers.h"
#include "compiler/simulator/amd/Amd.h"

#include <map>

namespace tile::sim::amd {

constexpr unsigned waveSize = 64;

llvm::ArrayRef<ModelEntry> arithmeticModels();
llvm::ArrayRef<ModelEntry> conversionModels();
llvm::ArrayRef<ModelEntry> threadModels();
llvm::ArrayRef<ModelEntry> laneModels();
llvm::ArrayRef<ModelEntry> accessModels();
llvm::ArrayRef<ModelEntry> matrixModels();

/// Waits for the thread's own accesses and for all its loads into LDS.
void release(Thread &thread);

struct ThreadState {
  /// The last of the thread's own ticks whose accesses it has waited for.
  uint32_t settledTick = 0;
  Stamp lastLdsLoad;
};

/// A raw buffer's descriptor.
struct Buffer {
  uint64_t base;
  uint32_t bytes;

  auto operator<=>(const Buffer &) const = default;
};

struct State final : BlockState {
  State(Block &block, Chip chip) : chip(chip), threads(block.launch.threads) {}
  /// A wave does not end before its memory operations have.
  void checkExit(Block &) override {}

  static State &of(const Thread &thread) { return static_cast<State &>(thread.block.state()); }
  static ThreadState &own(const Thread &thread) { return of(thread).threads[thread.index]; }

  Chip chip;
  std::vector<ThreadState> threads;
  /// A descriptor is wider than a host pointer, so kernels hold its position here, from 1.
  std::vector<Buffer> buffers;
  std::map<Buffer, uint64_t> bufferHandles;
};

/// A format as an intrinsic's name spells it. The two chips mean different things by `fp8`.
class ChipFormat {
public:
  explicit ChipFormat(llvm::StringRef name);
  Format in(const Thread &thread) const {
    return State::of(thread).chip == Chip::Gfx942 ? onGfx942 : onGfx950;
  }

private:
  Format onGfx942, onGfx950;
};

} // namespace tile::sim::amd

#endif
