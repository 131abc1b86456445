"""Scans for an enrolment. A capture takes one person's frames, and leaves everyone else's to the door."""

import asyncio
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from appliance.access.attempts import risk_per_frame
from appliance.daemon.jobs import Appraise, Job, Recognise, Vet
from appliance.daemon.settings import Settings
from appliance.daemon.worker import WAIT_AT_START_S, Worker
from appliance.protocol.messages import SCANS_IN_A_TURN, CaptureScans, Frame, Portraits
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal
from appliance.verdict import ANYWHERE, Portrait

_APART_S = 0.7  # frames of one moment share their faults, and add little
_DONE_SHOWN_S = 2.0
_NOT_ENROLLED = (Reason.NO_MATCH, Reason.NOBODY_ENROLLED)

T = TypeVar("T")


@dataclass(eq=False)
class Visitor:
    """Whoever is in one of the scanner's attempts."""

    is_sitter: bool = False  # they have been taken for the person who is to be enrolled


@dataclass(frozen=True)
class _Taken:
    portrait: Portrait
    visitor: Visitor
    counts_as: int


@dataclass
class _Sitting:
    order: CaptureScans
    owner: int | None  # the enrolled person whose new scans these are
    since_s: float
    taken: list[_Taken] = field(default_factory=list)
    refusal: Refusal = field(default_factory=lambda: Refusal(Reason.TIMED_OUT))
    done: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def missing(self) -> int:
        return max(self.order.count - sum(each.counts_as for each in self.taken), 0)


class Studio:
    def __init__(self, settings: Settings, worker: Worker, clock: Callable[[], float]) -> None:
        self._settings = settings
        self._worker = worker
        self._clock = clock
        self._sitting: _Sitting | None = None
        self._ended_s = self._completed_s = -math.inf

    @property
    def is_capturing(self) -> bool:
        return self._sitting is not None and not self._sitting.done.is_set()

    def progress(self, turned: float) -> float | None:
        """Of a capture, given how far a turn of the head has come. It is 1 just after the last scan."""
        if self._sitting and (missing := self._sitting.missing):
            left = missing - turned * min(SCANS_IN_A_TURN, missing)
            return min(round(1 - left / self._sitting.order.count, 2), 0.99)
        return 1.0 if self._clock() < self._completed_s + _DONE_SHOWN_S else None

    async def capture(self, order: CaptureScans, owner: int | None) -> Portraits:
        """It ends by itself, and ends any that went before. Raises `Refusal` if no frame was good enough."""
        if self._sitting:
            self._sitting.done.set()
        sitting = self._sitting = _Sitting(order, owner, self._clock())
        self._completed_s = -math.inf
        try:
            await asyncio.wait_for(sitting.done.wait(), order.timeout_s if order.count else 0)
        except TimeoutError:
            pass
        finally:
            if self._sitting is sitting:
                self._sitting, self._ended_s = None, self._clock()
        if order.count and not sitting.taken:
            raise sitting.refusal
        return Portraits([each.portrait for each in sitting.taken], sitting.missing)

    async def appraise(self, scan: RawScan, owner: int | None = None) -> Portraits:
        return Portraits([await self._do(Appraise(ANYWHERE, owner), [scan], WAIT_AT_START_S)])

    def claims(self, captured_s: float) -> bool:
        """Also a frame that was captured during a sitting, and comes after it."""
        return self._sitting is not None or -math.inf < captured_s <= self._ended_s

    async def take(
        self, visitor: Visitor, frame: Frame, scan: RawScan, captured_s: float, *, repeated: bool
    ) -> Reason | None:
        """Returns what to tell the sitter, or `None` if this is someone else, whom the door is to judge."""
        sitting, is_preview = self._sitting, frame.fused == "moment" and not frame.last
        if not (sitting and self.is_capturing):
            return Reason.ENROLLING
        was_sitter = visitor.is_sitter
        try:
            if repeated and not (was_sitter and frame.fused == "turn"):  # a brief turn may equal its preview
                raise Refusal(Reason.REPEATED)
            if await self._is_enrolled_as_another(sitting, scan):
                sitting.taken = [each for each in sitting.taken if each.visitor is not visitor]
                sitting.refusal = Refusal(Reason.ALREADY_ENROLLED, "the door served them as usual")
                return None
            visitor.is_sitter = True
            if is_preview:
                sitting.refusal = Refusal(Reason.TIMED_OUT, "the turn of the head was not finished")
            else:
                portrait = await self._portrait(sitting, scan)
                if captured_s >= sitting.since_s:
                    sitting.since_s = captured_s + _APART_S
                    self._add(
                        sitting, _Taken(portrait, visitor, SCANS_IN_A_TURN if frame.fused == "turn" else 1)
                    )
        except Refusal as refusal:
            if refusal.reason is Reason.SCANS_DISAGREE and not was_sitter:
                visitor.is_sitter = False
                return None
            if not (is_preview and was_sitter):  # in mid-turn, a poor scan is to be expected
                sitting.refusal = refusal
                return refusal.reason
        return Reason.ENROLLING

    async def _is_enrolled_as_another(self, sitting: _Sitting, scan: RawScan) -> bool:
        """Raises `Refusal` if the scan shows no face that can be compared."""
        if not sitting.order.skip_enrolled:
            return False
        verdict = await self._do(Recognise(self._risk(), None, self._settings.config.scanner.zone), [scan])
        if verdict.reason is Reason.GRANTED:
            return verdict.person != sitting.owner
        if verdict.reason is Reason.AMBIGUOUS:
            return sitting.owner is None
        if verdict.reason not in _NOT_ENROLLED:
            raise Refusal(verdict.reason, verdict.detail)
        return False

    async def _portrait(self, sitting: _Sitting, scan: RawScan) -> Portrait:
        """Raises `Refusal` if it is too poor, or shows another face than the first that was taken."""
        portrait = await self._do(Appraise(self._settings.config.scanner.zone, None), [scan])
        if sitting.taken:
            surfaces = (sitting.taken[0].portrait.surface, portrait.surface)
            if reason := (await self._do(Vet(self._risk(), None, False, surfaces))).refusal:
                raise Refusal(reason)
        return portrait

    def _add(self, sitting: _Sitting, taken: _Taken) -> None:
        sitting.taken.append(taken)
        if not sitting.missing:
            self._completed_s = self._clock()
            sitting.done.set()

    def _risk(self) -> float:
        config = self._settings.config
        return risk_per_frame(config.door.risk, config.attempt.max_scored)

    async def _do(self, job: Job[T], scans: Sequence[RawScan] = (), wait_s: float | None = None) -> T:
        config = self._settings.config
        async with self._worker.turn(wait_s or config.attempt.max_age_s) as process:
            return await process.do(job, config.worker.deadline_s, scans)
