"""Starts the real daemon and its worker by forking a process that has loaded them. It saves 1.6 s a test.

A test of how the processes start, or of what they load, asks for `make_site(forked=False)`.
"""

import ctypes
import gc
import multiprocessing
import os
import signal
import subprocess
import sys

_PR_SET_NAME = 15
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.preloaded"])


class ForkedDaemon:
    """As much of `Popen` as the tests use."""

    def __init__(self, arguments):
        ours, theirs = _context.Pipe(duplex=False)
        self._process = _context.Process(target=_serve, args=[arguments, dict(os.environ), theirs])
        self._process.start()
        theirs.close()
        self.pid, self.kill, self.terminate = self._process.pid, self._process.kill, self._process.terminate
        with ours:
            self.stderr = os.fdopen(os.dup(ours.fileno()), errors="replace")

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)


def _serve(arguments, environment, journal):
    from appliance.cli import main

    os.environ.clear()
    os.environ.update(environment)
    os.dup2(journal.fileno(), 2)
    journal.close()
    subprocess.Popen = _ForkingPopen
    main(arguments)


class _ForkingPopen(subprocess.Popen):
    def _execute_child(self, args, *rest):
        if "appliance.daemon.worker.worker_main" not in args:
            return super()._execute_child(args, *rest)
        pipes = rest[9:15]  # both ends of stdin, stdout and stderr
        self.pid = os.fork()
        if not self.pid:
            _work(pipes[0], pipes[3], int(args[-1]))
        self._child_created = True
        return self._close_pipe_fds(*pipes)


def _work(jobs, results, buffer):
    from appliance.daemon.worker.worker_main import main

    try:
        gc.freeze()  # so that none of the daemon's objects closes a descriptor that is now ours
        os.setsid()
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        os.dup2(jobs, 0)
        os.dup2(results, 1)
        os.closerange(3, buffer)
        os.closerange(buffer + 1, 4096)
        sys.stdin = os.fdopen(0)
        ctypes.CDLL(None).prctl(_PR_SET_NAME, b"worker_main")
        main(buffer)
    finally:
        os._exit(1)
