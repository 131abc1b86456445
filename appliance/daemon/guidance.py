"""Tells the screens what the person at the door should do, and how far an enrolment has come."""

import asyncio

from appliance.daemon.camera_reports import CameraReports
from appliance.daemon.stream import Stream
from appliance.daemon.studio import Studio
from appliance.guidance import Hint
from appliance.protocol.messages import Guidance

_LOOK_S = 0.1


async def publish_guidance(reports: CameraReports, studio: Studio, stream: Stream) -> None:
    published = Guidance()
    while True:
        await asyncio.sleep(_LOOK_S)
        if (guidance := _guidance(reports, studio)) != published:
            stream.publish(published := guidance)


def _guidance(reports: CameraReports, studio: Studio) -> Guidance:
    current, cameras = reports.current, reports.cameras
    progress = studio.progress(max((report.turned for report in current), default=0))
    # A camera learns a moment late that a capture has ended.
    unwanted = {Hint.NOBODY} if studio.is_capturing else {Hint.NOBODY, Hint.TURN_HEAD}
    hint = next((report.hint for report in current if report.hint not in unwanted), Hint.NOBODY)
    return Guidance(hint, progress, no_camera_works=bool(cameras) and all(each.fault for each in cameras))
