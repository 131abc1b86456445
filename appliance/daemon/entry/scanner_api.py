"""The scanner's socket: turns each request into an event for the entry's state machine."""

import secrets
from collections.abc import Callable, Sequence

from appliance.access.entry import events as e
from appliance.access.freshness import captured_s
from appliance.access.rate import Rate
from appliance.access.rules import claim_of
from appliance.daemon.entry.camera_reports import CameraReports
from appliance.daemon.entry.failed_tries import FailedTries
from appliance.daemon.entry.live_capture import LiveCapture
from appliance.daemon.entry.repeated_frames import RecentFrames
from appliance.daemon.entry.runner import FrameRequest, PendingRequest, Runner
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

BEGINS_PER_S, BEGINS_AT_ONCE = 100, 500


class ScannerApi:
    """The handler of scanner requests, from both the local socket and TCP."""

    def __init__(
        self,
        runner: Runner,
        capture: LiveCapture,
        tries: FailedTries,
        reports: CameraReports,
        recent: RecentFrames,
        clock: Callable[[], float],
    ) -> None:
        self.last_frame_s: float | None = None
        self._runner = runner
        self._capture = capture
        self._tries = tries
        self._reports = reports
        self._recent = recent
        self._clock = clock
        self._begins = Rate(BEGINS_PER_S, BEGINS_AT_ONCE)

    async def answer(self, request: ScannerRequest, scans: Sequence[RawScan]) -> Reply:
        match request:
            case Begin(badge, pin):
                if not self._begins.allows(self._clock()):
                    raise Refusal(Reason.BUSY)
                self._runner.tell(e.SteppedUp(token := secrets.token_hex(16), claim_of(badge, pin)))
                return Begun(token)
            case Frame():
                return await self._take(request, scans[0])
            case End(token):
                self._runner.tell(e.Left(waiting := PendingRequest(), token))
                return await waiting.answer
            case CameraReport():
                return self._reports.take(request)

    async def _take(self, frame: Frame, scan: RawScan) -> Decision:
        now_s = self.last_frame_s = self._clock()
        request = FrameRequest(header=frame, scan=scan, is_repeat=self._recent.repeats(scan.vertices))
        approach = self._runner.state.attempts.get(frame.attempt)
        taken_s = captured_s(approach.since_s if approach else now_s, frame.captured_after_s, now_s)
        self._runner.tell(
            e.FrameCame(
                request,
                frame.attempt,
                taken_s,
                frame.last,
                is_fused=frame.fused is not None,
                is_for_capture=self._capture.claims(taken_s),
                held_until_s=now_s + self._tries.hold_s(),
            )
        )
        return await request.answer
