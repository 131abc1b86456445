"""Where people have stood before one camera, and how noisy it was there, for `facelatch doctor`."""

from collections import deque
from statistics import median

from appliance.access.entry.hints import Hint
from appliance.camera.track import Track
from appliance.camera.view import View

_REMEMBERED = 25
_LEAST_LAYERS = 3  # before a track's noise is known


class Stands:
    """The distance and noise of recent faces.

    Each face counts once, at the nearest place where it stood still, even if too far for a scan.
    """

    def __init__(self) -> None:
        self._stands: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED)  # distance and noise
        self._track: Track | None = None

    def note(self, view: View) -> None:
        track = view.track
        if track is not self._track:
            self._track = None
        if track and len(track.layers) >= _LEAST_LAYERS and view.hint(view.seen_s) is not Hint.NOBODY:
            stand = (track.distance_mm, track.noise_mm)
            self._stands.append(min(stand, self._stands.pop()) if self._track else stand)
            self._track = track

    def usual(self) -> tuple[float, float] | tuple[None, None]:
        """The median distance, and the median noise of one frame, in mm."""
        if not self._stands:
            return None, None
        distances_mm, noises_mm = zip(*self._stands, strict=True)
        return round(median(distances_mm), -1), round(median(noises_mm), 1)
