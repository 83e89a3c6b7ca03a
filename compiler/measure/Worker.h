//===- Worker.h - A process that a bad candidate may take with it ---------===//
//
// A fault leaves a GPU's context unusable, and a kernel may never end. So all
// measuring happens in a child, which says in shared memory what it is doing.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_MEASURE_WORKER_H
#define COMPILER_MEASURE_WORKER_H

#include <functional>
#include <optional>
#include <string>

namespace tile::measure {

/// What the last worker was doing. Negative for nothing.
struct Activity {
  int shape = -1;
  int candidate = -1;
};

Activity &activity();

/// Runs `work` in a child process. Returns why it did not finish, if it did not.
std::optional<std::string> runInWorker(const std::function<void()> &work);

/// Ends the worker with this reason, or else the program.
[[noreturn]] void fail(const std::string &reason);

} // namespace tile::measure

#endif
