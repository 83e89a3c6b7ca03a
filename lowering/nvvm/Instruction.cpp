//===- Instruction.cpp - One PTX instruction as inline assembly -----------===//

#include "lowering/nvvm/Instruction.h"

using namespace mlir;
using namespace tile;

static StringRef constraintFor(Type type) {
  if (type.isF32())
    return "f";
  if (type.isInteger(1))
    return "b";
  if (type.isInteger(16))
    return "h";
  return type.isInteger(32) ? "r" : "l";
}

static std::string braced(ArrayRef<std::string> names) {
  return "{" + llvm::join(names, ", ") + "}";
}

std::string Instruction::output(Type type) {
  outputs.push_back(type);
  return "$" + std::to_string(outputs.size() - 1);
}

std::string Instruction::updates(ValueRange initial) {
  SmallVector<std::string> names;
  for (Value value : initial) {
    tied.emplace_back(outputs.size(), value);
    names.push_back(output(value.getType()));
  }
  return braced(names);
}

std::string Instruction::input(Value value) {
  if (auto pointer = dyn_cast<LLVM::LLVMPointerType>(value.getType()))
    value = LLVM::PtrToIntOp::create(
        b, b.getIntegerType(pointer.getAddressSpace() == sharedSpace ? 32 : 64), value);
  operands.push_back(value);
  return "$" + std::to_string(outputs.size() + operands.size() - 1);
}

std::string Instruction::inputs(ValueRange values) {
  SmallVector<std::string> names;
  for (Value value : values)
    names.push_back(input(value));
  return braced(names);
}

Values Instruction::create(const Twine &text, bool hasEffects) {
  SmallVector<std::string> constraints;
  for (Type type : outputs)
    constraints.push_back(("=" + constraintFor(type)).str());
  for (Value operand : operands)
    constraints.push_back(constraintFor(operand.getType()).str());
  for (auto [index, value] : tied) {
    constraints.push_back(std::to_string(index));
    operands.push_back(value);
  }
  if (hasEffects)
    constraints.push_back("~{memory}");

  Type type = outputs.empty() ? Type() : outputs.front();
  if (outputs.size() > 1)
    type = LLVM::LLVMStructType::getLiteral(b.getContext(), outputs);
  auto call = LLVM::InlineAsmOp::create(b, type, operands, text.str(), llvm::join(constraints, ","),
                                        hasEffects, false, LLVM::TailCallKind::None,
                                        LLVM::AsmDialectAttr(), ArrayAttr());
  if (outputs.size() <= 1)
    return call.getResults();
  Values results;
  for (int64_t index : llvm::seq(std::ssize(outputs)))
    results.push_back(LLVM::ExtractValueOp::create(b, call.getRes(), index));
  return results;
}
