//===- Evaluator.h - Checks a syntax tree and emits its ops ---------------===//
//
// Types and axes depend on constants and on the arguments of helpers, so one walk
// folds constants, inlines calls, checks types and emits ops. It stops at the
// first error.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_FRONTEND_EVALUATOR_H
#define COMPILER_FRONTEND_EVALUATOR_H

#include "compiler/frontend/Builtins.h"
#include "compiler/frontend/Meanings.h"
#include "compiler/frontend/Scope.h"

#include "llvm/ADT/StringMap.h"

namespace tile::frontend {

class Place;

/// A file and the names at its top.
struct Module {
  SourceFile file;
  llvm::StringMap<Object> names;
};

/// The value that `-D` gives a constant.
struct Override {
  Expr value;
  bool isUsed = false;
};

/// What every function of a compilation shares.
struct Session {
  explicit Session(mlir::MLIRContext *context) : emitter(context) {}

  /// Records what an expression or a parameter stands for, and counts the work of copying that.
  void note(mlir::Location place, llvm::StringRef source, const Object &object);
  void countCopy(const Object &object);
  bool isOutOfSteps() const;
  LogicalResult checkSteps();

  Emitter emitter;
  llvm::MapVector<llvm::StringRef, Override> overrides;
  /// The functions being compiled, outermost first.
  llvm::SmallVector<const Function *> active;
  llvm::DenseSet<const Function *> everActive;
  /// The argument from which each named size is read.
  llvm::DenseMap<mlir::Value, llvm::StringRef> sizeSources;
  /// Null unless an editor wants them.
  Meanings *meanings = nullptr;
  /// How many `for` and `while` loops have been compiled.
  unsigned loops = 0;
  size_t steps = 0;
  unsigned depth = 0;
};

/// Compiles one call of a function, or the top of a file.
class Evaluator {
public:
  Evaluator(Session &session, Module &module)
      : session(session), e(session.emitter), module(module) {}

  FailureOr<Object> evaluate(const Expr &expr);
  /// What `-D` gives the constant `target`, or else `value`.
  FailureOr<Object> overridden(const Expr &target, const Object &value);
  /// Compiles the body, whose parameters are in `scope`, and gives what it returns.
  FailureOr<Object> run(const Function &function);
  /// Refuses calls in which `condition` fails, and learns from it. With `selects` it is a
  /// variant's condition.
  LogicalResult require(const Expr &condition, bool selects, llvm::StringRef message = "");
  /// What a name means, or nothing if it is not defined.
  std::optional<Object> lookUp(llvm::StringRef name) const;

  /// The one check that a helper can have without arguments.
  void warnOfUndefinedNames(const Function &helper);

  Scope scope;

private:
  /// The statements left to run: those of this block, then those after it.
  struct Remainder {
    llvm::ArrayRef<Stmt> statements;
    const Remainder *next = nullptr;
  };
  /// Gives the result of a block that reaches its end or a `continue`.
  using BlockEnd = llvm::function_ref<FailureOr<Object>()>;
  /// Whether some statements have left their trip or their call, and with what.
  struct Ending {
    static Ending exitWith(Object result) { return {Constant::ofBool(true), std::move(result)}; }
    bool is(bool known) const {
      return exits.is<Constant>() && exits.as<Constant>()->isTrue() == known;
    }

    /// A `bool` constant or scalar.
    Object exits = Constant::ofBool(false);
    Object result;
  };
  /// Compiles one side of a run-time condition.
  using Branch = llvm::function_ref<FailureOr<Ending>(bool holds)>;
  struct Span;
  class Carried;

  /// Counts a step and a level of nesting, and locates ops and errors, while it lives.
  class Visit {
  public:
    Visit(Session &session, mlir::Location location);
    Visit(const Visit &) = delete;
    Visit &operator=(const Visit &) = delete;
    ~Visit();
    LogicalResult checkLimits() const;

  private:
    Session &session;
    mlir::Location outer;
  };

  // Names.cpp
  FailureOr<Object> evaluateName(const Expr &expr);
  std::string describeUndefined(llvm::StringRef name) const;
  /// Fails with advice for the likes of `tl.load`.
  LogicalResult refuseForeignLibrary(const Expr &expr);

  // Expressions.cpp
  FailureOr<Object> evaluateByKind(const Expr &expr);
  FailureOr<std::vector<Object>> evaluateAll(llvm::ArrayRef<Expr> exprs);
  FailureOr<Object> evaluateTuple(const Expr &expr);
  FailureOr<Object> evaluateBinary(const Expr &expr);
  FailureOr<Object> applyOperator(Operator op, const Object &a, const Object &b);
  FailureOr<Object> evaluateChain(const Expr &chain, size_t link, const Object &left);
  FailureOr<Object> evaluateAttribute(const Expr &expr);
  FailureOr<Object> evaluateSubscript(const Expr &expr);
  FailureOr<std::vector<Object>> evaluateIndices(const Expr &subscript);
  FailureOr<Place> evaluatePlace(const Expr &expr);

  // Calls.cpp
  FailureOr<Object> evaluateCall(const Expr &call);
  FailureOr<Arguments> evaluateArguments(llvm::ArrayRef<Expr> arguments);
  FailureOr<Object> callAtomic(const Expr &call, Combiner combiner);
  FailureOr<Object> callHelper(const Helper &helper, Arguments arguments);
  /// Whether `expr` calls the language's own `name`, which nothing here hides.
  bool callsSyntax(const Expr &expr, llvm::StringRef name) const;

  // Statements.cpp
  FailureOr<Object> runBlock(llvm::ArrayRef<Stmt> body, BlockEnd end);
  /// With `isLast`, to reach the end of the remainder is to exit.
  FailureOr<Ending> runStatements(Remainder remainder, BlockEnd end, bool isLast);
  /// The same on the paths where `before` has not exited, nesting deeper at each possible exit.
  FailureOr<Ending> runAfter(const Ending &before, Remainder remainder, BlockEnd end, bool isLast);
  LogicalResult runStatement(const Stmt &stmt);
  LogicalResult runForEffect(const Expr &expr);
  LogicalResult assign(const Expr &target, const Object &value);
  LogicalResult update(const Stmt &stmt);

  // Branches.cpp
  /// A `bool` constant or scalar.
  FailureOr<Object> evaluateCondition(const Expr &expr);
  FailureOr<Object> evaluateConditional(const Expr &expr);
  FailureOr<Object> shortCircuit(Operator op, const Object &left, BlockEnd right);
  /// Compiles both branches, and merges their endings and the variables that they assign.
  FailureOr<Ending> runBranches(mlir::Value condition, Branch branch);

  // Loops.cpp
  LogicalResult runFor(const Stmt &stmt);
  LogicalResult runGrid(const Stmt &stmt);
  LogicalResult runWhile(const Stmt &stmt);
  FailureOr<Span> evaluateSpan(const Expr &expr, mlir::NamedAttrList &hints);
  LogicalResult addHint(const Expr &keyword, bool onGrid, mlir::NamedAttrList &hints);
  /// Compiles a loop's body, and returns the values that it carries to the next trip.
  FailureOr<llvm::SmallVector<mlir::Value>> runTrip(const Stmt &loop, const Carried &carried);

  // Requirements.cpp
  LogicalResult runAssert(const Stmt &stmt);
  FailureOr<bool> requireUnitStride(const Expr &condition, bool selects, llvm::StringRef message);
  /// Gives whether the host makes the check. If not, the kernel does, and nothing follows from it.
  FailureOr<bool> emitRequire(const Expr &condition, const Object &holds, bool selects,
                              llvm::StringRef message);
  LogicalResult requireOfTile(const Expr &condition, const Object &tile, llvm::StringRef message);
  LogicalResult learn(const Expr &left, Operator op, const Expr &right);

  Session &session;
  Emitter &e;
  Module &module;
  /// Whether a serial loop of this call is being compiled.
  bool isInLoop = false;
};

/// The numbers in `object`, in order.
void forEachNumber(Object &object, llvm::function_ref<void(Object &)> visit);

/// Whether both are numbers, or tuples of them, with the same types and axes.
bool haveSameType(Emitter &e, const Object &a, const Object &b);

/// Source text on one line, and without the braces that `tile.require` would fill in.
std::string asMessage(llvm::StringRef text);

/// Adds each variant of an exported function to the module at the emitter's insertion point.
LogicalResult emitExportedFunction(Session &session, Module &module, const Function &function);

} // namespace tile::frontend

#endif
