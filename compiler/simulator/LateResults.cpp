//===- LateResults.cpp - Catch uses of registers that are still being written ===//

#include "compiler/simulator/LateResults.h"

#include "compiler/simulator/Block.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace tile::sim {
namespace {

class Tickets {
public:
  Tickets(SiteBuilder &builder, ArrayRef<LateCall> calls);

  bool isLate(Value *value) const { return late.contains(value); }
  /// Zero for a value that is never late.
  Value *of(Value *value);

private:
  Value *derive(Instruction &move);

  SiteBuilder &builder;
  SetVector<Value *> late;
  DenseMap<Value *, WeakTrackingVH> tickets;
};

} // namespace

/// Whether `value` only renames registers.
static bool isMove(const Value *value) {
  return isa<PHINode, SelectInst, FreezeInst, BitCastInst, ExtractElementInst, InsertElementInst,
             ShuffleVectorInst, ExtractValueInst, InsertValueInst>(value);
}

Tickets::Tickets(SiteBuilder &builder, ArrayRef<LateCall> calls) : builder(builder) {
  for (const LateCall &call : calls) {
    builder.SetInsertPoint(call.call->getNextNode());
    Value *ticket = builder.loadSlot(ticketOperand.slot, builder.getInt32Ty());
    for (Value *result : call.results) {
      late.insert(result);
      tickets[result] = ticket;
    }
  }
  for (size_t next = 0; next < late.size(); ++next)
    for (User *user : late[next]->users())
      if (isMove(user))
        late.insert(user);

  SmallVector<std::pair<PHINode *, PHINode *>> phis;
  for (Value *value : late) {
    if (auto *phi = dyn_cast<PHINode>(value)) {
      builder.SetInsertPoint(phi);
      phis.emplace_back(phi, builder.CreatePHI(builder.getInt32Ty(), phi->getNumIncomingValues()));
      tickets[phi] = phis.back().second;
    }
  }
  SetVector<BasicBlock *> joins;
  for (auto [phi, ticket] : phis) {
    for (auto [value, block] : zip(phi->incoming_values(), phi->blocks()))
      ticket->addIncoming(of(value), block);
    joins.insert(phi->getParent());
  }
  // The registers of one accumulator travel together, so one ticket does for all.
  for (BasicBlock *block : joins) {
    SmallPtrSet<PHINode *, 8> duplicates;
    EliminateDuplicatePHINodes(block, duplicates);
    for (PHINode *duplicate : duplicates) {
      late.remove(duplicate);
      duplicate->eraseFromParent();
    }
  }
}

Value *Tickets::of(Value *value) {
  if (!isLate(value))
    return builder.getInt32(0);
  if (Value *known = tickets.lookup(value))
    return known;
  Value *ticket = derive(*cast<Instruction>(value));
  tickets[value] = ticket;
  return ticket;
}

Value *Tickets::derive(Instruction &move) {
  auto *select = dyn_cast<SelectInst>(&move);
  if (select && !select->getCondition()->getType()->isVectorTy()) {
    Value *ifTrue = of(select->getTrueValue());
    Value *ifFalse = of(select->getFalseValue());
    builder.SetInsertPoint(select);
    return builder.CreateSelect(select->getCondition(), ifTrue, ifFalse);
  }
  Value *latest = nullptr;
  for (Value *source : move.operands()) {
    if (!isLate(source))
      continue;
    Value *ticket = of(source);
    builder.SetInsertPoint(&move);
    latest = !latest || latest == ticket
                 ? ticket
                 : builder.CreateSelect(builder.CreateICmpUGT(ticket, latest), ticket, latest);
  }
  return latest;
}

static void requireFinished(Thread &thread) {
  if (thread.value(ticketOperand) > thread.finishedTicket)
    thread.fail("missing wait: the result of an asynchronous matrix multiply is used before a wait "
                "has finished its group");
}

void checkLateResults(SiteBuilder &builder, ArrayRef<LateCall> calls) {
  if (calls.empty())
    return;
  Tickets tickets(builder, calls);
  DenseSet<Instruction *> accumulating;
  for (const LateCall &call : calls)
    accumulating.insert_range(call.accumulators);

  for (BasicBlock &block : *calls.front().call->getFunction()) {
    SmallPtrSet<Value *, 8> checked;
    for (Instruction &user : block) {
      if (isMove(&user) || accumulating.contains(&user))
        continue;
      for (Value *operand : user.operands()) {
        if (!tickets.isLate(operand) || !checked.insert(tickets.of(operand)).second)
          continue;
        Site &site = builder.startSite(user, user.getOpcodeName());
        site.model = requireFinished;
        builder.storeSlot(ticketOperand.slot, tickets.of(operand));
        builder.execute(site);
      }
    }
  }

  for (const LateCall &call : calls) {
    SetVector<Value *> incoming;
    for (StoreInst *store : call.accumulators)
      incoming.insert(tickets.of(store->getValueOperand()));
    builder.SetInsertPoint(call.call);
    Value *oldest = incoming.empty() ? builder.getInt32(0) : incoming.pop_back_val();
    for (Value *ticket : incoming)
      oldest = builder.CreateSelect(builder.CreateICmpULT(ticket, oldest), ticket, oldest);
    builder.storeSlot(ticketOperand.slot, oldest);
  }
}

} // namespace tile::sim
