//===- MutantsTest.cpp - Break compiled kernels, and see the simulator notice ===//
//
// Each test compiles a real kernel, checks that it is clean and right, and then runs one copy of it
// for each kind of barrier, wait and fence, with that kind removed or weakened.
//
//===----------------------------------------------------------------------===//

#include "compiler/run/LoadedProgram.h"
#include "runtime/tile.h"
#include "test/simulator/Fixture.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/Regex.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace tile {
namespace {

/// Its tied results keep their values, and a wait that gives a result succeeds at once.
void drop(CallInst &call) {
  if (call.getType()->isVoidTy()) {
    call.eraseFromParent();
  } else if (call.getType()->isIntegerTy(1)) {
    call.replaceAllUsesWith(ConstantInt::getTrue(call.getType()));
    call.eraseFromParent();
  } else {
    StringRef constraints = cast<InlineAsm>(call.getCalledOperand())->getConstraintString();
    call.setCalledOperand(InlineAsm::get(call.getFunctionType(), "", constraints, true));
  }
}

/// Lets one more group stay unfinished.
void weaken(CallInst &call) {
  auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand());
  if (!assembly) {
    auto *pending = cast<ConstantInt>(call.getArgOperand(0));
    call.setArgOperand(0, ConstantInt::get(pending->getType(), pending->getValue() + 1));
    return;
  }
  std::string text = assembly->getAsmString().str();
  ++text[text.find_last_of("0123456789")];
  call.setCalledOperand(
      InlineAsm::get(call.getFunctionType(), text, assembly->getConstraintString(), true));
}

/// The arrival or the copy reaches only the first block of its cluster.
void narrow(CallInst &call) {
  auto *assembly = cast<InlineAsm>(call.getCalledOperand());
  std::string text = assembly->getAsmString().rsplit(',').first.str();
  text += assembly->getAsmString().starts_with("mapa") ? ", 0;" : ", 1;";
  call.setCalledOperand(
      InlineAsm::get(call.getFunctionType(), text, assembly->getConstraintString(), true));
}

struct Mutation {
  const char *instructions; ///< A pattern for their intrinsic's name, their assembly or `fence`.
  const char *fault;        ///< A pattern for the report.
  void (*change)(CallInst &) = drop;
  bool oneAtATime = false; ///< Each such instruction of the fast version makes a mutant.
};

/// Reading too early shows as uninitialised memory if the reader happens to run first.
constexpr const char *race = "race on shared memory|uninitialised";

class Mutants : public testing::Test {
protected:
  static constexpr int64_t m = 136, n = 72, k = 328;

  void check(const char *target, const char *function, ArrayRef<Mutation> mutations) {
    Options options;
    options.command = Options::Command::Run;
    options.input = std::string(INPUTS) + function + ".tile";
    options.targets = {target};
    options.simulate = true;
    Compilation compilation(options, errs());
    LLVMContext context;
    FailureOr<HostCode> code = compilation.compile(context);
    std::unique_ptr<LoadedProgram> program = LoadedProgram::load(compilation);
    ASSERT_TRUE(succeeded(code) && program);
    ASSERT_EQ(run(*program, function), "");
    ASSERT_NO_FATAL_FAILURE(expectProduct());

    for (const Mutation &mutation : mutations) {
      SCOPED_TRACE(mutation.instructions);
      for (size_t which = 0, count = 1; which < count; ++which) {
        std::unique_ptr<Module> mutant = CloneModule(*code->simulatedKernels);
        count = apply(mutation, *mutant, which);
        ASSERT_EQ(toString(program->simulator()->load(*mutant)), "");
        std::string fault = run(*program, function);
        EXPECT_TRUE(Regex(mutation.fault).match(fault)) << which << ": " << fault;
        EXPECT_TRUE(reports(fault, options.input + ":"));
      }
    }
  }

private:
  /// Makes mutant number `which`, and returns how many there are.
  static size_t apply(const Mutation &mutation, Module &module, size_t which) {
    size_t found = 0;
    Regex pattern(mutation.instructions);
    for (Function &function : module) {
      if (mutation.oneAtATime && !function.getName().ends_with("_fast"))
        continue;
      for (Instruction &instruction : make_early_inc_range(instructions(function))) {
        auto *call = dyn_cast<CallInst>(&instruction);
        if (isa<FenceInst>(instruction) && pattern.match("fence"))
          instruction.eraseFromParent();
        if (!call)
          continue;
        auto *assembly = dyn_cast<InlineAsm>(call->getCalledOperand());
        if (pattern.match(assembly ? assembly->getAsmString()
                                   : call->getCalledOperand()->getName()) &&
            (!mutation.oneAtATime || found++ == which))
          mutation.change(*call);
      }
    }
    return found;
  }

  static std::vector<_Float16> smallIntegers(int64_t count) {
    std::vector<_Float16> values(count);
    for (int64_t index = 0; index < count; ++index)
      values[index] = index * index % 103 % 5 - 2;
    return values;
  }

  std::string run(LoadedProgram &program, const char *function) {
    static constexpr int64_t shapes[][2] = {{m, k}, {k, n}, {m, n}};
    auto tensor = [](std::vector<_Float16> &data, const int64_t *shape) {
      return tile_contiguous(data.data(), tile_cpu(), TILE_F16, 2, shape);
    };
    tile_tensor tensors[] = {tensor(a, shapes[0]), tensor(b, shapes[1]), tensor(c, shapes[2])};
    using Export = tile_status(tile_tensor *, tile_tensor *, tile_tensor *, const tile_call *);
    auto *call = reinterpret_cast<Export *>(program.lookup(function));
    tile_call options{.size = sizeof(tile_call),
                      .workspace = workspace.data(),
                      .workspace_bytes = workspace.size()};
    return call(&tensors[0], &tensors[1], &tensors[2], &options) == TILE_OK ? ""
                                                                            : tile_last_error();
  }

  void expectProduct() const {
    std::vector<float> left(a.begin(), a.end()), right(b.begin(), b.end());
    for (int64_t index = 0; index < m * n; ++index) {
      float sum = 0;
      for (int64_t step = 0; step < k; ++step)
        sum += left[index / n * k + step] * right[step * n + index % n];
      ASSERT_EQ(float(c[index]), sum) << index;
    }
  }

  std::vector<_Float16> a = smallIntegers(m * k), b = smallIntegers(k * n),
                        c = smallIntegers(m * n);
  alignas(256) std::array<char, size_t{1} << 17> workspace = {};
};

TEST_F(Mutants, AsyncCopiesOnSm80) {
  check("sm_80", "streamed",
        {{"barrier.cta", race},
         {"cp.async.commit", "write by a cp.async"},
         {"cp.async.wait", "write by a cp.async"},
         {"cp.async.wait", "write by a cp.async", weaken}});
}

TEST_F(Mutants, ThreadStoresOnSm80) { check("sm_80", "computed", {{"barrier.cta", race}}); }

TEST_F(Mutants, TensorCopiesOnSm90) {
  check("sm_90a", "streamed",
        {{"barrier.cta", race},
         {"mbarrier.init.shared", "uninitialised mbarrier"},
         {"fence.mbarrier_init", "no fence.mbarrier_init"},
         {"expect_tx", "deadlock"},
         {"try_wait", "write by a TMA load"},
         {"fence.proxy", "missing proxy fence"},
         {"bulk.commit", "TMA store|the block exits"},
         {"bulk.wait", "TMA store|the block exits"},
         {"bulk.wait", "TMA store|the block exits", weaken},
         {"griddepcontrol", "earlier kernels"}});
}

TEST_F(Mutants, WarpgroupMultipliesOnSm90) {
  const char *unfinished = "read by a wgmma|result of an asynchronous";
  check("sm_90a", "streamed",
        {{"wgmma.fence", "no wgmma.fence"},
         {"wgmma.commit", unfinished},
         {"wgmma.wait_group.sync.aligned 0", unfinished},
         {"wgmma.wait_group.sync.aligned 1", "read by a wgmma"},
         {"wgmma.wait_group.sync.aligned 1", "read by a wgmma", weaken}});
}

TEST_F(Mutants, ThreadStoresOnSm90) {
  check("sm_90a", "computed",
        {{"barrier.cta", race}, {"fence.proxy", "missing proxy fence.*wgmma"}});
}

/// The waits include the producer's last ones, which keep its block alive.
TEST_F(Mutants, Clusters) {
  check("sm_90a", "clustered",
        {{"barrier.cluster", "uninitialised mbarrier"},
         {"fence.mbarrier_init", "uninitialised mbarrier|no fence.mbarrier_init"},
         {"mapa", "deadlock|overrun", narrow},
         {"multicast", "deadlock", narrow},
         {"try_wait", "race|uninitialised|overrun|exit", drop, true}});
  check("sm_100a", "clustered", {{"tcgen05.commit.*multicast", "deadlock", narrow}});
}

TEST_F(Mutants, IssuingWarpOnSm100) {
  check("sm_100a", "persistent",
        {{"tcgen05.commit", "deadlock"},
         {"mbarrier.arrive.shared", "deadlock"},
         {"try_wait", "race|uninitialised|overrun"},
         {"wait::ld", "no wait orders this tcgen05.mma"},
         {"fence::before", "no tcgen05.fence::before_thread_sync"},
         {"fence::after", "no tcgen05.fence::after_thread_sync"},
         {"tcgen05.alloc", "uninitialised memory"},
         {"tcgen05.dealloc", "leak"}});
}

TEST_F(Mutants, AccumulatorStoresOnSm100) {
  check("sm_100a", "rescaled",
        {{"barrier.cta", "race|uninitialised"},
         {"tcgen05.commit", "deadlock"},
         {"wait::st", "no wait orders this tcgen05.mma"},
         {"wait::ld", "no wait orders this tcgen05.st"},
         {"fence::before", "no tcgen05.fence::before_thread_sync"},
         {"fence::after", "no tcgen05.fence::after_thread_sync"}});
}

TEST_F(Mutants, BlockScalesOnSm100) {
  check("sm_100a", "scaled",
        {{"tcgen05.cp", "uninitialised memory"},
         {"fence.proxy", "missing proxy fence.*tcgen05.cp"},
         {"bar.warp.sync", race}});
}

/// Each commit and each wait on a signal is needed by itself.
TEST_F(Mutants, EachSignalOnSm100) {
  for (const char *function : {"persistent", "rescaled"})
    check("sm_100a", function,
          {{"tcgen05.commit|try_wait", "deadlock|race|uninitialised|overrun", drop, true}});
}

TEST_F(Mutants, BarriersOnAmd) {
  check("gfx942", "computed", {{"s.barrier", race}, {"^fence$", race}});
  // Beside loads into LDS, waits take the place of fences.
  check("gfx950", "streamed",
        {{"s.barrier", race}, {"s.waitcnt", race}, {"s.waitcnt", race, weaken}});
}

} // namespace
} // namespace tile
