//===- Worker.cpp - A process that a bad candidate may take with it -------===//

#include "compiler/measure/Worker.h"

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tile::measure {
namespace {

struct Shared {
  Activity activity;
  std::array<char, 1200> reason{};
};

bool isWorker = false;

Shared &shared() {
  static void *const memory =
      mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    fail("cannot map memory");
  return *static_cast<Shared *>(memory);
}

} // namespace

Activity &activity() { return shared().activity; }

void fail(const std::string &reason) {
  if (isWorker)
    std::snprintf(shared().reason.data(), shared().reason.size(), "%s", reason.c_str());
  else
    std::fprintf(stderr, "measure: error: %s\n", reason.c_str());
  std::fflush(nullptr);
  _exit(1);
}

std::optional<std::string> runInWorker(const std::function<void()> &work) {
  shared() = {};
  std::fflush(nullptr);
  pid_t child = fork();
  if (child == 0) {
    isWorker = true;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    work();
    std::fflush(nullptr);
    _exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0)
    fail(std::string("cannot start a process: ") + std::strerror(errno));
  if (WIFSIGNALED(status))
    return WTERMSIG(status) == SIGALRM ? "it did not finish"
                                       : std::string("it crashed: ") + strsignal(WTERMSIG(status));
  return status == 0 ? std::nullopt : std::optional<std::string>(shared().reason.data());
}

} // namespace tile::measure
