"""Runs the entry's state machine: tells it each event, and carries out what it asks for, in order."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from appliance.access.entry import events as e
from appliance.access.entry.machine import step
from appliance.access.entry.state import State
from appliance.daemon.entry.admission import Admission
from appliance.daemon.entry.decision_counts import DecisionCounts
from appliance.daemon.entry.identification import Identification
from appliance.daemon.entry.live_capture import LiveCapture
from appliance.daemon.settings import Settings
from appliance.daemon.transport.event_stream import EventStream
from appliance.protocol.messages import Decision, Frame
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason


@dataclass(eq=False)
class PendingRequest:
    """A message that waits for its answer."""

    answer: asyncio.Future[Decision] = field(default_factory=asyncio.Future)


@dataclass(eq=False, kw_only=True)
class FrameRequest(PendingRequest):
    """A frame that waits for its answer, with its scan."""

    header: Frame
    scan: RawScan
    is_repeat: bool
    came_s: float = field(default_factory=time.monotonic)


class Runner:
    """The state machine's driver: it holds the state, feeds it events, and carries out its effects."""

    def __init__(
        self,
        settings: Settings,
        identification: Identification,
        admission: Admission,
        capture: LiveCapture,
        stream: EventStream,
        clock: Callable[[], float],
    ) -> None:
        self.state = State()
        self.counts = DecisionCounts()
        self._denial_id: int | None = None
        self._settings = settings
        self._identification = identification
        self._admission = admission
        self._capture = capture
        self._stream = stream
        self._clock = clock
        self._effects: asyncio.Queue[e.Effect] = asyncio.Queue()
        self._timer: asyncio.TimerHandle | None = None

    def tell(self, event: e.Event) -> None:
        config, now_s = self._settings.config, self._clock()
        self.state, effects = step(self.state, event, now_s, config.attempt, config.door.mode)
        for effect in effects:
            self._effects.put_nowait(effect)
        if self._timer:
            self._timer.cancel()
        if (due_s := self.state.next_change_s(now_s)) < math.inf:
            self._timer = asyncio.get_running_loop().call_later(due_s - now_s, self.tell, e.TimePassed())

    async def run(self) -> None:
        """At the stop, each open attempt is denied and logged."""
        try:
            while True:
                if done := await self._carry_out(await self._effects.get()):
                    self.tell(done)
        finally:
            self.tell(e.Stopping())
            while not self._effects.empty():
                if isinstance(effect := self._effects.get_nowait(), e.LogDenial):
                    await self._admission.log_denial(effect.verdict)

    async def _carry_out(self, effect: e.Effect) -> e.WorkDone | None:
        match effect:
            case e.CheckClaim():
                return await self._identification.check_claim(effect)
            case e.OfferToCapture(frame):
                sent = _sent(frame)
                return await self._capture.take(effect, sent.header, sent.scan, sent.is_repeat)
            case e.Judge(frame):
                verdict = await self._identification.judge(effect, _sent(frame).scan, _sent(frame).is_repeat)
                return e.Judged(verdict)
            case e.Admit():
                scan = _sent(effect.frame).scan if effect.frame else None
                return e.Decided(await self._admission.admit(effect, scan))
            case e.LogDenial(verdict):
                self._denial_id = await self._admission.log_denial(verdict)
            case e.Announce(result):  # a denial's comes straight after its `LogDenial`
                event_id, self._denial_id = result.event_id or self._denial_id, None
                self.counts.by_reason[result.reason] += result.over
                self._stream.publish(_decision(result), event_id)
            case e.Respond(request, result):
                assert isinstance(request, PendingRequest)
                if isinstance(request, FrameRequest):
                    self.counts.timed(time.monotonic() - request.came_s)
                if not request.answer.done():
                    request.answer.set_result(_decision(result))
        return None


def _sent(frame: e.FrameCame) -> FrameRequest:
    assert isinstance(frame.request, FrameRequest)
    return frame.request


def _decision(result: e.Result) -> Decision:
    """The reply to a client. It omits the detail, which is for the operator, except a back-off's wait."""
    reason = result.reason
    message = f"{reason.sentence} ({result.detail})" if reason is Reason.BACKED_OFF else reason.sentence
    return Decision(reason is Reason.GRANTED, result.name, reason, message, result.over)
