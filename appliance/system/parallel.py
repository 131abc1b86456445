"""Spread a long job over every core."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from appliance.system.orphans import die_with_parent

Item = TypeVar("Item")
Result = TypeVar("Result")

_work: Callable[..., Any]


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`work` on each item, in order. It is sent to each process once, so it may carry large arrays."""
    cores = len(os.sched_getaffinity(0))
    pool = ProcessPoolExecutor(cores, multiprocessing.get_context("spawn"), _receive, (work, os.getpid()))
    try:
        # The processes start here and inherit the mask, so that Ctrl-C reaches only this one.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            results = pool.map(_run, items, chunksize=min(len(items) // (8 * cores) + 1, 16))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        yield from results
    finally:
        pool.shutdown(cancel_futures=True)


def _receive(work: Callable[..., object], parent: int) -> None:
    global _work
    _work = work
    die_with_parent()
    if os.getppid() != parent:  # it died while this process was starting
        os._exit(1)
    threadpool_limits(1)


def _run(item: object) -> Any:
    return _work(item)
