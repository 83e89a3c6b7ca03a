//===- Debugging.cpp - A kernel's `print` and `assert` --------------------===//

#include "compiler/simulator/Debugging.h"

#include "compiler/simulator/Block.h"
#include "runtime/Debugging.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

#include <map>

using namespace llvm;

namespace tile::sim {

/// The tile that is about to be printed, by the rank of each block that runs at the time.
using Elements = std::shared_ptr<std::map<unsigned, std::vector<int64_t>>>;

static ArrayRef<int64_t> operandsOf(const Thread &thread, size_t count) {
  return {reinterpret_cast<const int64_t *>(thread.frame + firstFreeSlot), count};
}

static std::string fillIn(StringRef message, ArrayRef<int64_t> values) {
  std::string text = message.str();
  for (auto [number, value] : enumerate(values)) {
    std::string mark = "{" + std::to_string(number) + "}";
    for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at))
      text.replace(at, mark.size(), std::to_string(value));
  }
  return text;
}

/// Empty if `assembly` is a chip's own.
static Model modelOf(StringRef assembly, size_t count, const Elements &elements) {
  if (assembly == "tile.element")
    return [elements](Thread &thread) {
      ArrayRef<int64_t> operands = operandsOf(thread, 2);
      std::vector<int64_t> &own = (*elements)[thread.block.rank];
      own.resize(std::max<size_t>(own.size(), operands[0] + 1));
      own[operands[0]] = operands[1];
    };
  if (assembly.consume_front("tile.print "))
    return [elements, count, text = assembly.str()](Thread &thread) {
      ArrayRef<int64_t> operands = operandsOf(thread, count);
      std::vector<int64_t> &own = (*elements)[thread.block.rank];
      own.resize(std::max<size_t>(own.size(), 1));
      tile_rt_print(text.c_str(), operands[0], std::ssize(operands) / 2, operands.data() + 1,
                    own.data());
    };
  if (assembly.consume_front("tile.fail "))
    // The message outlives the thread's stack, which a fault abandons.
    return [count, text = assembly.str(), message = std::string()](Thread &thread) mutable {
      message = fillIn(text, operandsOf(thread, count));
      thread.fail(message);
    };
  return nullptr;
}

void rewriteDebugCalls(SiteBuilder &builder, Function &function) {
  Elements elements = std::make_shared<Elements::element_type>();
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (!call || !call->isInlineAsm())
      continue;
    StringRef assembly = cast<InlineAsm>(call->getCalledOperand())->getAsmString();
    Model model = modelOf(assembly, call->arg_size(), elements);
    if (!model)
      continue;
    Site &site = builder.startSite(*call, assembly.starts_with("tile.fail") ? "assert" : "print");
    site.model = std::move(model);
    for (auto [number, operand] : enumerate(call->args()))
      builder.storeSlot(firstFreeSlot + number, builder.CreateZExt(operand, builder.getInt64Ty()));
    builder.execute(site);
    call->eraseFromParent();
  }
}

} // namespace tile::sim
