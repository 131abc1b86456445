"""Tells the screens what the person at the door should do, and how far an enrolment has come."""

import asyncio

from appliance.access.entry.hints import Hint
from appliance.daemon.entry.camera_reports import CameraReports
from appliance.daemon.entry.live_capture import LiveCapture
from appliance.daemon.transport.event_stream import EventStream
from appliance.protocol.messages import Guidance

_LOOK_S = 0.1


async def publish_guidance(reports: CameraReports, live_capture: LiveCapture, stream: EventStream) -> None:
    published = Guidance()
    while True:
        await asyncio.sleep(_LOOK_S)
        if (guidance := guidance_now(reports, live_capture)) != published:
            stream.publish(published := guidance)


def guidance_now(reports: CameraReports, live_capture: LiveCapture) -> Guidance:
    current, cameras = reports.current, reports.cameras
    progress = live_capture.progress(max((report.turned for report in current), default=0))
    # A camera learns a moment late that a capture has ended.
    unwanted = {Hint.NOBODY} if live_capture.is_capturing else {Hint.NOBODY, Hint.TURN_HEAD}
    hint = next((report.hint for report in current if report.hint not in unwanted), Hint.NOBODY)
    return Guidance(hint, progress, no_camera_works=bool(cameras) and all(each.fault for each in cameras))
