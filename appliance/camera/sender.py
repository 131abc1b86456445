"""Any depth camera as the door's scanner: each person who steps up is one attempt."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from appliance.access.entry.hints import Hint, SteadyHint
from appliance.camera.condition import CameraCondition
from appliance.camera.doorway import Approach, Doorway, Offer
from appliance.camera.frames import DepthFrame, Intrinsics
from appliance.camera.reporter import Reporter, as_reported
from appliance.camera.stands import Stands
from appliance.camera.warm_up import warm_up
from appliance.errors import Unreachable
from appliance.protocol.arrays import pack_scan
from appliance.protocol.messages import (
    MOST_CAMERAS,
    Camera,
    CameraReport,
    Decision,
)
from appliance.protocol.scanner import OpenAttempt, Scanner
from appliance.reasons import Reason, Refusal
from appliance.recognition.recogniser import Recogniser
from appliance.recognition.verdict import ANYWHERE, Zone
from appliance.scan.limits import ScanError

_BETWEEN_REPORTS_S = 0.18


@dataclass
class _Visitor:
    """The sender's state for one approach: its connection, and what was sent and answered."""

    approach: Approach
    line: ExitStack = field(default_factory=ExitStack)
    attempt: OpenAttempt | None = None
    unanswered: Offer | None = None
    so_far: Decision | None = None  # the outcome if they leave now
    attempt_is_over: bool = False
    was_let_in: bool = False

    @property
    def is_sending_turn(self) -> bool:
        return bool(self.unanswered and self.unanswered.is_turn)


class DepthSender:
    """A scanner client that turns one door's depth frames into attempts. Use it from one thread.

    If the daemon is absent, the outcome is `not_ready`, and the sender goes on.
    """

    def __init__(
        self, scanner: Scanner, zone: Zone = ANYWHERE, cameras: Iterable[str] = (), *, simulated: bool = False
    ) -> None:
        """`cameras` names those that are expected, so that one that never gives a frame is a fault too.

        Frames that come from no real camera are `simulated`, and `facelatch status` then says so.
        """
        warm_up(recogniser := Recogniser())
        self._scanner, self._doorway = scanner, Doorway(recogniser, zone)
        self._visitor: _Visitor | None = None
        self._bystanders: dict[Approach, _Visitor] = {}
        self._outcomes: list[Decision] = []
        self._conditions = {name: CameraCondition(scanner.clock()) for name in cameras}
        # Check for silence as of a few frames ago: after a stall here, other cameras' frames may be queued.
        self._recent_s = deque([-math.inf], maxlen=8)
        self._stands = defaultdict[str, Stands](Stands)
        self._simulated = simulated
        self._steady_hint = SteadyHint()
        self._reporter: Reporter | None = None
        self._report_due_s = -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        """Close. After an unexpected error it sends no final report, so that the daemon shows a fault."""
        for visitor in filter(None, [self._visitor, *self._bystanders.values()]):
            visitor.line.close()
        if isinstance(error, ScanError) or not isinstance(error, Exception):
            self._say_goodbye()

    @property
    def hint(self) -> Hint:
        """What to tell the person at the door."""
        return self._doorway.hint

    @property
    def faults(self) -> dict[str, str]:
        """What is wrong with each camera that does not work."""
        return {name: each.fault for name, each in self._conditions.items() if each.fault}

    def see(
        self,
        depth: NDArray[np.uint16],
        intrinsics: Intrinsics,
        *,
        unit_mm: float = 1.0,
        captured_s: float | None = None,
        camera: str = "",
    ) -> list[Decision]:
        """Takes a frame, and gives the outcome of each attempt that has ended since the last."""
        captured_s = self._scanner.clock() if captured_s is None else captured_s
        frame, condition = DepthFrame(depth, intrinsics, captured_s, unit_mm), self._condition(camera)
        self._collect(wait=False)
        shown = replace(frame, depth=_blank(depth.shape)) if condition.is_repeat(frame) else frame
        self._send(self._doorway.see(shown, camera), last=False)
        self._stands[camera].note(view := self._doorway.views[camera])
        track = view.track
        condition.judge(frame, track.distance_mm if track and track.seen_s == captured_s else None)
        self._recent_s.append(captured_s)
        self._note_silence(min(self._recent_s))
        self._report()
        return self._take_outcomes()

    def idle(self) -> list[Decision]:
        """Call it when no frame has come for a moment, so that attempts end and faults are noticed."""
        now_s = self._scanner.clock()
        self._collect(wait=False)
        self._doorway.wait(now_s)
        self._send(None, last=False)
        self._note_silence(now_s)
        self._report()
        return self._take_outcomes()

    def camera_failed(self, name: str, problem: str) -> None:
        """A fault that the camera's driver has named. That camera's next frame clears it."""
        self._condition(name).fail(problem or "it has failed")
        self._report()

    def finish(self) -> list[Decision]:
        """The frames have ended. Sends what is left of them, and waits for the outcome."""
        self._collect(wait=True)
        self._send(self._doorway.finish(), last=True)
        self._end_visit()
        self._say_goodbye()
        return self._take_outcomes()

    def _condition(self, camera: str) -> CameraCondition:
        if camera not in self._conditions:
            self._conditions[camera] = CameraCondition(self._scanner.clock())
        return self._conditions[camera]

    def _note_silence(self, now_s: float) -> None:
        for condition in self._conditions.values():
            condition.wait(now_s)

    def _report(self) -> None:
        now_s, hint, visitor = self._scanner.clock(), self.hint, self._visitor
        is_served = visitor and (visitor.was_let_in or (visitor.attempt_is_over and hint is Hint.HOLD_STILL))
        turn = self._doorway.approach.turn if self._doorway.approach else None
        self._steady_hint.update(Hint.NOBODY if is_served and not turn else hint, now_s)
        if now_s >= self._report_due_s:
            self._report_due_s = now_s + _BETWEEN_REPORTS_S
            self._reporter = self._reporter or Reporter(self._scanner.place)
            turned = turn.progress if turn else float(bool(visitor and visitor.is_sending_turn))
            self._reporter.post(
                CameraReport(self._cameras(), self._steady_hint.shown, round(turned, 2)), now_s
            )

    def _say_goodbye(self) -> None:
        if self._reporter:
            self._reporter.post(CameraReport(self._cameras(), last=True), self._scanner.clock())
        self._reporter = None

    def _cameras(self) -> tuple[Camera, ...]:
        return tuple(
            as_reported(name, condition.fault, self._stands[name], simulated=self._simulated)
            for name, condition in self._conditions.items()
        )[:MOST_CAMERAS]

    def _take_outcomes(self) -> list[Decision]:
        outcomes, self._outcomes = self._outcomes, []
        return outcomes

    def _send(self, offer: Offer | None, *, last: bool) -> None:
        if self._visitor and self._visitor.approach is not self._doorway.approach:
            self._end_visit()
            self._visitor = self._bystanders.pop(offer.approach, None) if offer else None
        for approach in self._bystanders.keys() - self._doorway.bystanders:
            self._bystanders.pop(approach).line.close()
        if not offer:
            return
        self._collect(wait=True)
        visitor = self._visitor = self._visitor or _Visitor(offer.approach)
        if visitor.attempt_is_over and not visitor.attempt:
            return  # the connection broke, and reconnecting would give them a second attempt
        try:
            visitor.attempt = visitor.attempt or visitor.line.enter_context(self._scanner.attempt())
            visitor.attempt.send(
                pack_scan(offer.scan),
                offer.captured_s,
                last=last,
                fused="turn" if offer.is_turn else "moment",
            )
            visitor.unanswered = offer
        except (Unreachable, Refusal):
            self._hang_up(visitor, offer)

    def _collect(self, *, wait: bool) -> None:
        visitor = self._visitor
        if not (visitor and visitor.attempt and (offer := visitor.unanswered)):
            return
        is_overdue = self._scanner.clock() > offer.captured_s + self._scanner.timeout_s
        try:
            if visitor.attempt.has_decision() or (wait and not is_overdue):
                self._answered(visitor, offer, visitor.attempt.decision())
            elif is_overdue:
                self._hang_up(visitor, offer)
        except (Unreachable, Refusal):
            self._hang_up(visitor, offer)

    def _answered(self, visitor: _Visitor, offer: Offer, decision: Decision) -> None:
        """Record a decision. Scans are still sent after the attempt is over, as a badge may yet be shown."""
        visitor.unanswered = None
        self._doorway.answered(offer, decision.reason, over=decision.over)
        if decision.reason not in (Reason.ATTEMPT_OVER, Reason.PASSING_BY):
            visitor.so_far = decision
        visitor.was_let_in |= decision.granted
        if decision.over:
            visitor.attempt_is_over = True
            self._tell(visitor)

    def _hang_up(self, visitor: _Visitor, offer: Offer) -> None:
        visitor.line.close()
        visitor.attempt = visitor.unanswered = None
        self._doorway.answered(offer, Reason.NOT_READY, over=False)
        if not visitor.attempt_is_over:
            visitor.so_far = Decision(False, None, Reason.NOT_READY, Reason.NOT_READY.sentence, over=True)

    def _end_visit(self) -> None:
        self._collect(wait=True)
        if not (visitor := self._visitor):
            return
        if visitor.attempt and not visitor.attempt_is_over:
            with suppress(Unreachable, Refusal):
                visitor.attempt.end()
        self._tell(visitor)
        if visitor.approach in self._doorway.bystanders:
            self._bystanders[visitor.approach] = visitor
        else:
            visitor.line.close()
        self._visitor = None

    def _tell(self, visitor: _Visitor) -> None:
        self._outcomes += filter(None, [visitor.so_far])
        visitor.so_far = None


@lru_cache(MOST_CAMERAS)
def _blank(shape: tuple[int, int]) -> NDArray[np.uint16]:
    """An empty frame, used in place of one that repeats another."""
    return np.zeros(shape, np.uint16)
