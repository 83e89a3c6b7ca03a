"""Runs jobs in worker processes, so that one that crashes or hangs takes no other with it."""

import multiprocessing
import signal
import time
from multiprocessing.connection import wait


class Worker:
    def __init__(self, perform):
        context = multiprocessing.get_context("fork")
        self.pipe, its_end = context.Pipe()
        self.process = context.Process(target=self._serve, args=(its_end, perform), daemon=True)
        self.process.start()
        its_end.close()

    def _serve(self, pipe, perform):
        self.pipe.close()
        while True:
            pipe.send(perform(pipe.recv()))

    def start(self, job):
        self.job, self.started = job, time.monotonic()
        self.pipe.send(job)

    def outcome(self):
        try:
            return self.pipe.recv()
        except EOFError:
            self.process.join()
            code = self.process.exitcode
            return f"crashed: {signal.strsignal(-code) if code < 0 else f'exit status {code}'}"

    def stop(self):
        self.process.kill()


def run_jobs(perform, count, processes, timeout):
    """Yields (job, seconds, failure) for jobs 0 to count - 1, as each ends.

    `perform(job)` returns None, or why the job failed. A worker is replaced after a failure,
    which may have left its GPU context unusable. With no processes, jobs run in this one.
    """
    if processes == 0:
        for job in range(count):
            started = time.monotonic()
            failure = perform(job)
            yield job, time.monotonic() - started, failure
        return

    waiting, idle, busy = list(reversed(range(count))), [], []
    while waiting or busy:
        while waiting and len(busy) < processes:
            busy.append(idle.pop() if idle else Worker(perform))
            busy[-1].start(waiting.pop())
        ready = wait([worker.pipe for worker in busy], timeout=1)
        for worker in list(busy):
            seconds = time.monotonic() - worker.started
            if worker.pipe not in ready and seconds < timeout:
                continue
            failure = worker.outcome() if worker.pipe in ready else "timed out"
            busy.remove(worker)
            if failure:
                worker.stop()
            else:
                idle.append(worker)
            yield worker.job, seconds, failure
    for worker in idle:
        worker.stop()
