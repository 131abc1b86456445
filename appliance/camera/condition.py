"""Detects camera faults (silent, frozen or covered) from a sparse sample of each frame."""

import math
import zlib
from collections import deque

import numpy as np

from appliance.camera.frames import DepthFrame

SILENT_S, FIRST_FRAME_S = 2.0, 10.0  # how long a camera may give no frame, once it runs and as it starts
FROZEN_S, COVERED_S = 2.0, 5.0
FROZEN = "frozen: it gives the same frame again and again"
_STEP = 32  # between the rows, and between the pixels, that are looked at. A face is larger
_COVER_CHECK_S = 0.45  # how often a working camera is checked for a cover
_REMEMBERED_FRAMES = 4  # a stuck driver may go round its few buffers
_TOO_NEAR_MM = 200.0
_LEAST_SEEN = 0.05  # of the picture. A covered stereo camera still finds a few false matches
_BEHIND_MM = 500.0  # what is this far behind a face is the room


class CameraCondition:
    """The health of one camera. Times are those of capture.

    A cover is too near for a stereo camera to measure, so it looks just like open space beyond its range.
    Only a face with nothing behind it shows that an empty picture is this camera's usual view.
    """

    def __init__(self, now_s: float) -> None:
        self.fault: str | None = None
        self._due_s = now_s + FIRST_FRAME_S
        self._checksums: deque[int] = deque(maxlen=_REMEMBERED_FRAMES)
        self._frozen_since_s = self._covered_since_s = math.inf
        self._checked_s = -math.inf
        self._faces_open_space = self._is_empty = self._is_blocked = False

    def is_repeat(self, frame: DepthFrame) -> bool:
        """Whether the frame repeats a recent one, which live noise rules out. Call it once for each frame."""
        checksum = zlib.crc32(frame.depth[::_STEP].tobytes())
        repeats = checksum in self._checksums
        if not repeats:
            self._checksums.append(checksum)
        self._frozen_since_s = min(self._frozen_since_s, frame.captured_s) if repeats else math.inf
        return repeats

    def judge(self, frame: DepthFrame, face_mm: float | None) -> None:
        """`face_mm` is the distance of the face that was followed into this frame, if one was."""
        now_s = frame.captured_s
        if now_s > self._checked_s + _COVER_CHECK_S or self.fault or face_mm is not None:
            self._check_cover(frame, face_mm)
        self._due_s, self.fault = now_s + SILENT_S, None
        if now_s > self._covered_since_s + COVERED_S:
            self.fault = (
                "covered: something is right in front of it"
                if self._is_blocked
                else "covered: it measures next to nothing. If it faces open space, step up to it once"
            )
        elif now_s > self._frozen_since_s + FROZEN_S and not self._is_empty:
            self.fault = FROZEN

    def wait(self, now_s: float) -> None:
        """Note that no frame has come up to this time."""
        if now_s > self._due_s:
            self.fail("no frames come from it")

    def fail(self, problem: str) -> None:
        """Set a fault, which lasts until the next frame."""
        self.fault, self._due_s = problem, math.inf

    def _check_cover(self, frame: DepthFrame, face_mm: float | None) -> None:
        self._checked_s, sample = frame.captured_s, frame.depth[::_STEP, ::_STEP]

        def share_beyond(distance_mm: float) -> float:
            return np.count_nonzero(sample > distance_mm / frame.unit_mm) / sample.size

        measured, self._is_empty = share_beyond(0), share_beyond(_TOO_NEAR_MM) < _LEAST_SEEN
        if face_mm is not None:
            self._faces_open_space = measured < 0.7 and share_beyond(face_mm + _BEHIND_MM) < _LEAST_SEEN
        self._is_blocked = self._is_empty and measured > 0.5
        is_covered = face_mm is None and (self._is_blocked or (self._is_empty and not self._faces_open_space))
        self._covered_since_s = min(self._covered_since_s, frame.captured_s) if is_covered else math.inf
