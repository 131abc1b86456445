"""One worker process, as the daemon sees it."""

import asyncio
import os
import pickle
import struct
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import TypeVar

from appliance.daemon.worker.jobs import Job
from appliance.daemon.worker.scan_buffer import ScanBuffer
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal

LENGTH = struct.Struct("<I")  # comes before each result

# The arrays are small, so more threads would only take cores from the scanner and the lock.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
# Memory that one scan frees is kept for the next, which then meets no page faults.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(16 << 20), "MALLOC_TRIM_THRESHOLD_": str(32 << 20)}

T = TypeVar("T")


class Process:
    """A handle on the worker process, which takes one job at a time."""

    def __init__(self, child: asyncio.subprocess.Process, buffer: ScanBuffer) -> None:
        self._child = child
        self._buffer = buffer
        self._killed_for: str | None = None

    @property
    def alive(self) -> bool:
        return self._killed_for is None and self._child.returncode is None

    async def do(self, job: Job[T], deadline_s: float, scans: Sequence[RawScan] = ()) -> T:
        """Raises `Refusal` if the job raises, or if the process dies or is killed for being too slow."""
        if not self.alive:
            raise Refusal(Reason.WORKER_FAULT, await self.ended())
        try:
            async with asyncio.timeout(deadline_s):
                result = await self._exchange(job, scans)
        except TimeoutError:
            self.kill(f"it gave no answer in {deadline_s:g} s")
            raise Refusal(Reason.WORKER_FAULT, await self.ended()) from None
        except (asyncio.IncompleteReadError, ConnectionError):
            raise Refusal(Reason.WORKER_FAULT, await self.ended()) from None
        except BaseException:
            self.kill("a job was abandoned")  # or its result would be taken for the next job's
            raise
        if self.alive:  # or the buffer may be gone already
            self._buffer.trim()
        if isinstance(result, Refusal):
            raise result
        return result

    def kill(self, why: str) -> None:
        if self.alive:
            self._killed_for = why
            with suppress(ProcessLookupError):
                self._child.kill()

    async def ended(self) -> str:
        """Wait for the end, and say what caused it."""
        status = await self._child.wait()
        return f"the worker ended: {self._killed_for or f'exit status {status}'}"

    async def _exchange(self, job: Job[T], scans: Sequence[RawScan]) -> T | Refusal:
        jobs, results = self._child.stdin, self._child.stdout
        assert jobs is not None
        assert results is not None
        jobs.write(pickle.dumps((job, self._buffer.put(scans))))
        (length,) = LENGTH.unpack(await results.readexactly(LENGTH.size))
        result: T | Refusal = pickle.loads(await results.readexactly(length))
        return result


@asynccontextmanager
async def spawn(cache: Path) -> AsyncIterator[Process]:
    """Start a worker process. Compiled code goes to `cache` if the installation is read-only."""
    with closing(ScanBuffer.create()) as buffer:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "appliance.daemon.worker.worker_main", str(buffer.fd)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            pass_fds=[buffer.fd],
            env={"XDG_CACHE_HOME": str(cache), **os.environ, **_ONE_THREAD, **_KEEP_MEMORY},
            start_new_session=True,  # Ctrl-C is for the daemon
        )
        process = Process(child, buffer)
        try:
            yield process
        finally:
            process.kill("it was no longer needed")
            await process.ended()
