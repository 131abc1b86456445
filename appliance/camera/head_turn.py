"""The slow turn of the head that an enrolment asks for."""

import math
from collections.abc import Iterable

from appliance.camera.track import Track

SWEEP_DEG = 40.0  # from one side to the other
SHORTEST_S = 4.0  # so that there are frames enough, however quick the turn
LONGEST_S = 6.0  # as much as a track keeps. Someone who cannot turn is done after this long
_LONGEST_STEP_S = 0.5


class HeadTurn:
    """The progress of a head turn. It counts only the time during which the face is seen."""

    def __init__(self, begun_s: float) -> None:
        self.begun_s = self._seen_s = begun_s
        self._spent_s = 0.0
        self._yaws_deg: dict[Track, tuple[float, float]] = {}  # the least and the most

    @property
    def tracks(self) -> list[Track]:
        """There are several if several cameras see the face, or if one lost it and found it again."""
        return list(self._yaws_deg)

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        swept_deg = max((most - least for least, most in self._yaws_deg.values()), default=0)
        turned = min(swept_deg / SWEEP_DEG, self._spent_s / SHORTEST_S)
        return min(max(turned, self._spent_s / LONGEST_S), 1)

    def follow(self, tracks: Iterable[Track]) -> None:
        for track in tracks:
            across_mm, _, ahead_mm = track.pose[:, 3]  # the camera's place, in the face's frame
            yaw_deg = math.degrees(math.atan2(across_mm, ahead_mm))
            least, most = self._yaws_deg.get(track, (yaw_deg, yaw_deg))
            self._yaws_deg[track] = (min(least, yaw_deg), max(most, yaw_deg))
            if track.seen_s > self._seen_s:
                self._spent_s += min(track.seen_s - self._seen_s, _LONGEST_STEP_S)
                self._seen_s = track.seen_s
