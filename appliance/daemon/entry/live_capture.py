"""Scans for an enrolment. A capture takes one person's frames, and leaves everyone else's to the door."""

import asyncio
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from appliance.access.entry.attempt import risk_per_frame
from appliance.access.entry.events import CaptureAnswered, OfferToCapture
from appliance.daemon.settings import Settings
from appliance.daemon.worker.jobs import Appraise, Job, Recognise, Vet
from appliance.daemon.worker.manager import Worker
from appliance.protocol.messages import SCANS_IN_A_TURN, CaptureScans, Frame, Portraits
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal
from appliance.recognition.verdict import Portrait

_APART_S = 0.7  # least time between scans: closer frames have the same errors, and add little
_DONE_SHOWN_S = 2.0
_NOT_ENROLLED = (Reason.NO_MATCH, Reason.NOBODY_ENROLLED)

T = TypeVar("T")


@dataclass(frozen=True)
class _Taken:
    """An accepted scan. A fused turn of the head `counts_as` several."""

    portrait: Portrait
    approach: str
    counts_as: int


@dataclass
class _Capture:
    """The state of one running capture."""

    order: CaptureScans
    owner: int | None  # the enrolled person whose new scans these are
    since_s: float
    taken: list[_Taken] = field(default_factory=list)
    refusal: Refusal = field(default_factory=lambda: Refusal(Reason.TIMED_OUT))
    done: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def missing(self) -> int:
        return max(self.order.count - sum(each.counts_as for each in self.taken), 0)


class LiveCapture:
    """The collector of enrolment scans from the door's own scanner."""

    def __init__(self, settings: Settings, worker: Worker, clock: Callable[[], float]) -> None:
        self._settings = settings
        self._worker = worker
        self._clock = clock
        self._running: _Capture | None = None
        self._ended_s = self._completed_s = -math.inf

    @property
    def is_capturing(self) -> bool:
        return self._running is not None and not self._running.done.is_set()

    def progress(self, turned: float) -> float | None:
        """A capture's progress from 0 to 1, given the head turn's. It is 1 just after the last scan."""
        if self._running and (missing := self._running.missing):
            left = missing - turned * min(SCANS_IN_A_TURN, missing)
            return min(round(1 - left / self._running.order.count, 2), 0.99)
        return 1.0 if self._clock() < self._completed_s + _DONE_SHOWN_S else None

    async def capture(self, order: CaptureScans, owner: int | None) -> Portraits:
        """Run a capture until done or timed out, ending any earlier one.

        Raises `Refusal` if no frame was good enough.
        """
        if self._running:
            self._running.done.set()
        running = self._running = _Capture(order, owner, self._clock())
        self._completed_s = -math.inf
        try:
            async with asyncio.timeout(order.timeout_s if order.count else 0):
                await running.done.wait()
        except TimeoutError:
            pass
        finally:
            if self._running is running:
                self._running, self._ended_s = None, self._clock()
        if order.count and not running.taken:
            raise running.refusal
        return Portraits([each.portrait for each in running.taken], running.missing)

    def claims(self, captured_s: float) -> bool:
        """Whether a frame belongs to a capture. That includes one taken during it that arrives later."""
        return self._running is not None or -math.inf < captured_s <= self._ended_s

    async def take(
        self, offer: OfferToCapture, header: Frame, scan: RawScan, is_repeat: bool
    ) -> CaptureAnswered:
        """Says what to tell the person who is being enrolled, or leaves someone else's frame to the door."""
        running, frame, was_theirs = self._running, offer.frame, offer.is_being_enrolled
        is_theirs, is_preview = was_theirs, header.fused == "moment" and not header.last
        if not (running and self.is_capturing):
            return CaptureAnswered(Reason.ENROLLING, is_theirs)
        try:
            # After a very short turn of the head, the final scan can be the same as the one sent just before.
            if is_repeat and not (was_theirs and header.fused == "turn"):
                raise Refusal(Reason.REPEATED)
            if await self._is_enrolled_as_another(running, scan):
                running.taken = [each for each in running.taken if each.approach != frame.approach]
                running.refusal = Refusal(Reason.ALREADY_ENROLLED, "the door served them as usual")
                return CaptureAnswered(None, is_theirs)
            is_theirs = True
            if is_preview:
                running.refusal = Refusal(Reason.TIMED_OUT, "the turn of the head was not finished")
            else:
                portrait = await self._portrait(running, scan)
                if frame.captured_s >= running.since_s:
                    running.since_s = frame.captured_s + _APART_S
                    counts_as = SCANS_IN_A_TURN if header.fused == "turn" else 1
                    self._add(running, _Taken(portrait, frame.approach, counts_as))
        except Refusal as refusal:
            if refusal.reason is Reason.SCANS_DISAGREE and not was_theirs:
                return CaptureAnswered(None, False)
            if not (is_preview and was_theirs):  # in mid-turn, a poor scan is to be expected
                running.refusal = refusal
                return CaptureAnswered(refusal.reason, is_theirs)
        return CaptureAnswered(Reason.ENROLLING, is_theirs)

    async def _is_enrolled_as_another(self, running: _Capture, scan: RawScan) -> bool:
        """Raises `Refusal` if the scan shows no face that can be compared."""
        if not running.order.skip_enrolled:
            return False
        verdict = await self._do(Recognise(self._risk(), None, self._settings.config.scanner.zone), [scan])
        if verdict.reason is Reason.GRANTED:
            return verdict.person != running.owner
        if verdict.reason is Reason.AMBIGUOUS:
            return running.owner is None
        if verdict.reason not in _NOT_ENROLLED:
            raise Refusal(verdict.reason, verdict.detail)
        return False

    async def _portrait(self, running: _Capture, scan: RawScan) -> Portrait:
        """Raises `Refusal` if it is too poor, or shows another face than the first that was taken."""
        portrait = await self._do(Appraise(self._settings.config.scanner.zone, None), [scan])
        if running.taken:
            surfaces = (running.taken[0].portrait.surface, portrait.surface)
            if reason := (await self._do(Vet(self._risk(), None, False, surfaces))).refusal:
                raise Refusal(reason)
        return portrait

    def _add(self, running: _Capture, taken: _Taken) -> None:
        running.taken.append(taken)
        if not running.missing:
            self._completed_s = self._clock()
            running.done.set()

    def _risk(self) -> float:
        config = self._settings.config
        return risk_per_frame(config.door, config.attempt)

    async def _do(self, job: Job[T], scans: Sequence[RawScan] = ()) -> T:
        config = self._settings.config
        async with self._worker.turn(config.attempt.max_age_s) as process:
            return await process.do(job, config.worker.deadline_s, scans)
