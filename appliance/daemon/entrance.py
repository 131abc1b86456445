"""The scanner's side and the kiosk's: from the frames of an attempt to one event and at most one unlock."""

import asyncio
import secrets
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from appliance.access.attempts import Attempt
from appliance.access.freshness import believed_s, captured_s, require_fresh
from appliance.access.identity import tidy_badge
from appliance.access.passing import PassersBy
from appliance.access.pins import tidy_pin
from appliance.access.rate import Rate
from appliance.access.rules import Claim
from appliance.daemon.camera_reports import CameraReports
from appliance.daemon.gate import Gate, decision
from appliance.daemon.repeats import RecentFrames
from appliance.daemon.settings import Settings
from appliance.daemon.stream import Stream
from appliance.daemon.studio import Studio, Visitor
from appliance.protocol.messages import (
    Begin,
    Begun,
    CameraReport,
    Decision,
    End,
    Frame,
    Reply,
    ScannerRequest,
)
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal
from appliance.verdict import Verdict

BEGINS_PER_S, BEGINS_AT_ONCE = 100, 500
_REMEMBERED_APPROACHES = 8192  # more than can be open


@dataclass(eq=False)
class _Case:
    """One attempt: a scanner's own, or a kiosk's claim."""

    claim: Claim
    attempt: Attempt
    since_s: float
    until_s: float
    person: int | None = None  # whom a kiosk claimed
    passing_by: bool = False
    closed: asyncio.Future[Decision] = field(default_factory=asyncio.Future)


@dataclass
class _Approach:
    """Someone in the scanner's view. Once its own case is closed, its frames can still serve a claim."""

    case: _Case
    newest: Frame | None = None
    visitor: Visitor = field(default_factory=Visitor)
    in_order: asyncio.Lock = field(default_factory=asyncio.Lock)


def claim_of(badge: str | None, pin: str | None, name: str | None = None, *, opens: bool = True) -> Claim:
    """Raises `Refusal`."""
    return Claim(
        None if badge is None else tidy_badge(badge), name, None if pin is None else tidy_pin(pin), opens
    )


class Entrance:
    def __init__(
        self,
        settings: Settings,
        gate: Gate,
        studio: Studio,
        reports: CameraReports,
        recent: RecentFrames,
        stream: Stream,
        clock: Callable[[], float],
    ) -> None:
        self.last_frame_s: float | None = None
        self.passers_by = PassersBy()
        self.stretched = gate.stretched
        self._settings = settings
        self._gate = gate
        self._studio = studio
        self._reports = reports
        self._recent = recent
        self._stream = stream
        self._clock = clock
        self._begins = Rate(BEGINS_PER_S, BEGINS_AT_ONCE)
        self._approaches: OrderedDict[str, _Approach] = OrderedDict()
        self._claimed: _Case | None = None
        self._timeouts: asyncio.Queue[_Case] = asyncio.Queue()
        self._one_at_a_time = asyncio.Lock()

    async def answer(self, request: ScannerRequest, scans: Sequence[RawScan]) -> Reply:
        match request:
            case Begin():
                return self._begin(request)
            case Frame():
                return await self._take(request, scans[0])
            case End():
                return await self._end(request)
            case CameraReport():
                return self._reports.take(request)

    async def settle(self, claim: Claim, timeout_s: float, sent_s: float) -> Decision:
        """A kiosk's claim. It takes the place of any that is waiting, and gets one answer."""
        case = self._case(claim, timeout_s)
        fresh_until_s = believed_s(sent_s, case.since_s) + self._settings.config.attempt.max_age_s
        async with self._one_at_a_time:
            if self._claimed:
                await self._deny(self._claimed, Reason.SUPERSEDED)
            self._claimed = case
            await self._settle_without_face(case, fresh_until_s)
        await asyncio.wait([case.closed], timeout=case.until_s - self._clock())
        async with self._one_at_a_time:
            await self._deny(case, Reason.TIMED_OUT)
        return case.closed.result()

    async def run(self) -> None:
        """Deny each of the scanner's attempts that runs out of time, and at the stop all that are open."""
        try:
            while case := await self._timeouts.get():
                if not case.closed.done():
                    await asyncio.sleep(case.until_s - self._clock())
                    async with self._one_at_a_time:
                        await self._time_out(case)
        finally:
            for case in filter(None, [*(each.case for each in self._approaches.values()), self._claimed]):
                await self._deny(case)

    async def _time_out(self, case: _Case) -> None:
        """Someone who only waits outside the zone has not begun to use their time."""
        if case.passing_by and not case.attempt.compared and case.claim == Claim():
            case.passing_by, case.until_s = False, self._clock() + self._settings.config.attempt.timeout_s
            self._timeouts.put_nowait(case)
        else:
            await self._deny(case)

    def _case(self, claim: Claim, timeout_s: float) -> _Case:
        now_s = self._clock()
        if not self._begins.allows(now_s):
            raise Refusal(Reason.BUSY)
        return _Case(claim, Attempt(self._settings.config.attempt.max_scored), now_s, now_s + timeout_s)

    def _begin(self, request: Begin) -> Begun:
        case = self._case(claim_of(request.badge, request.pin), self._settings.config.attempt.timeout_s)
        self._approaches[token := secrets.token_hex(16)] = _Approach(case)
        if len(self._approaches) > _REMEMBERED_APPROACHES:
            self._approaches.popitem(last=False)
        self._timeouts.put_nowait(case)
        return Begun(token)

    async def _end(self, request: End) -> Decision:
        if approach := self._approaches.pop(request.attempt, None):
            async with approach.in_order, self._one_at_a_time:
                await self._deny(approach.case)
        return decision(Reason.ATTEMPT_OVER, over=True)

    async def _settle_without_face(self, case: _Case, fresh_until_s: float) -> None:
        """Close the case if no face could change its outcome."""
        person = None
        try:
            require_fresh(fresh_until_s, self._clock())
            person = await self._gate.claimant(case.claim)
            case.person = person.id if person else None
            await self._gate.require_ready(case.claim, person, first_try=True)
        except Refusal as refusal:
            if refusal.reason is Reason.PIN_NEEDED:  # a prompt, and no failure
                self._close(case, decision(refusal.reason, over=True))
            else:
                case.attempt = case.attempt.after(Verdict(refusal.reason, case.person, None, refusal.detail))
                await self._deny(case)
            return
        if person and not person.scans:
            self._close(
                case, await self._gate.admit(case.claim, Verdict(Reason.GRANTED, person.id), fresh_until_s)
            )

    async def _take(self, frame: Frame, scan: RawScan) -> Decision:
        received_s, repeated = self._clock(), self._recent.repeats(scan.vertices)
        self.last_frame_s = received_s
        if not (approach := self._approaches.get(frame.attempt)):
            return decision(Reason.ATTEMPT_OVER, over=True)
        approach.newest = frame
        taken_s = captured_s(approach.case.since_s, frame.captured_after_s, received_s)
        async with approach.in_order:
            case = self._case_for(approach)
            if not (case.claim.names_someone or case.attempt.compared) and (
                hold_s := self._gate.tries.hold_s()
            ):
                await asyncio.sleep(hold_s)
            async with self._one_at_a_time:
                if diverted := await self._divert(approach, frame, scan, taken_s, repeated):
                    return diverted
                case = self._case_for(approach)
                if case.closed.done():
                    return decision(Reason.ATTEMPT_OVER, over=True)
                if approach.newest is not frame:
                    return decision(Reason.SUPERSEDED, over=False)
                if case is not approach.case:
                    await self._give_way(approach.case)
                    if taken_s < case.since_s:
                        return decision(Reason.BEFORE_CLAIM, over=frame.last)
                reason = await self._judge(case, scan, taken_s, repeated)
                if case.attempt.over or (frame.last and (case is approach.case or case.attempt.compared)):
                    await self._deny(case)
        if case.closed.done() and case.closed.result().person:
            return case.closed.result()
        result = decision(reason, over=frame.last or case.closed.done())
        if not case.closed.done() and reason is not Reason.PASSING_BY:
            self._stream.publish(decision(reason, over=False))
        return result

    async def _divert(
        self, approach: _Approach, frame: Frame, scan: RawScan, taken_s: float, repeated: bool
    ) -> Decision | None:
        """Offer the frame to a capture. `None` if it is for the door, as with any badge or PIN."""
        case = approach.case
        if not self._studio.claims(taken_s) or self._claimed or case.claim != Claim():
            if approach.visitor.is_sitter:  # whose approach opens nothing afterwards, either
                await self._give_way(case)
            return None
        if approach.newest is not frame:
            return decision(Reason.SUPERSEDED, over=False)
        if not (reason := await self._studio.take(approach.visitor, frame, scan, taken_s, repeated=repeated)):
            return None
        if approach.visitor.is_sitter:  # a match would have gone to the door, so the attempt's risk covers it
            case.attempt = case.attempt.less_one_try()
            if case.attempt.over:
                await self._give_way(case)
        case.passing_by |= reason is Reason.PASSING_BY
        has_guidance = reason is Reason.ENROLLING and (frame.fused or not self._studio.is_capturing)
        if not (has_guidance or reason is Reason.PASSING_BY):
            self._stream.publish(decision(reason, over=False))
        return decision(reason, over=frame.last)

    def _case_for(self, approach: _Approach) -> _Case:
        return self._claimed or approach.case

    async def _judge(self, case: _Case, scan: RawScan, taken_s: float, repeated: bool) -> Reason:
        until_s = taken_s + self._settings.config.attempt.max_age_s
        if case is self._claimed:
            until_s = min(until_s, case.until_s)
        person, first_try = None, not case.attempt.compared
        try:
            person = await self._gate.claimant(case.claim)
            await self._gate.require_ready(case.claim, person, first_try=first_try)
            if repeated:
                raise Refusal(Reason.REPEATED)
            verdict = await self._gate.compare(scan, person, until_s, first_try=first_try)
        except Refusal as refusal:
            verdict = Verdict(refusal.reason, person.id if person else None, None, refusal.detail)
        self.passers_by.saw(verdict, self._settings.config.scanner.zone, case)
        if verdict.reason is not Reason.GRANTED:
            case.attempt = case.attempt.after(verdict)
            case.passing_by |= verdict.reason is Reason.PASSING_BY
            return verdict.reason
        case.attempt = Attempt(0, over=True)  # the gate logs it from here on, even if the daemon is stopping
        self._close(case, await self._gate.admit(case.claim, verdict, until_s, scan))
        return case.closed.result().reason

    async def _give_way(self, case: _Case) -> None:
        """A claim has taken over. What went before is worth an event only if a face was compared."""
        if not case.attempt.compared:
            case.attempt = Attempt(0, over=True)
        await self._deny(case)

    async def _deny(self, case: _Case, otherwise: Reason | None = None) -> None:
        """Close the case, if it is open. With no frame judged and no `otherwise`, it leaves no event."""
        if case.closed.done():
            return
        if outcome := case.attempt.outcome or (otherwise and Verdict(otherwise, case.person)):
            case.attempt = Attempt(0, outcome, over=True)
            self._close(case, decision(outcome.reason, over=True))
            await self._gate.log_denial(outcome)
        else:
            case.closed.set_result(decision(Reason.ATTEMPT_OVER, over=True))

    def _close(self, case: _Case, result: Decision) -> None:
        if not case.closed.done():
            case.closed.set_result(result)
        if case is self._claimed:
            self._claimed = None
        self._stream.publish(result)
