"""What one camera makes of its frames: whose face it follows, and what that person should do."""

import math
from dataclasses import dataclass

import numpy as np

from appliance.access.entry.hints import Hint
from appliance.camera.frames import DepthFrame
from appliance.camera.lookout import Lookout
from appliance.camera.track import MOVE_MM, Fit, Track
from appliance.recognition.compiled import Floats
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.locate import HEAD_MM
from appliance.recognition.face.pose import inverse
from appliance.recognition.face.posed import Posed
from appliance.recognition.face.search import CLEARLY_NEARER_MM, SURE_ODDS
from appliance.recognition.verdict import Zone

REACH_MM = 1200.0  # no camera measures a face further away, so nothing there is looked at
MOST_TURN_DEG = 50.0
MOST_SPEED_MM_S = 330.0  # anyone quicker is still walking
MOST_NOISE_MM = 2.0  # of one frame. More cannot be averaged away, since it comes with blur
LEAST_SHOWN = 0.55
_LEAST_AGREEMENT = 0.4
# A frame's misfit over its noise. Above the first it is not fused. Above the second it is another face.
_DOUBTFUL, _ANOTHER = 0.85, 1.15
_LEAST_NOISE_MM = 0.5  # so that a frown is not another face, even to a perfect camera
_SURELY_FOUND_MM = 750.0  # further from a wide camera, a face that looks at it can be lost in the noise
_FORGET_S = 0.35
_RIVALS_EVERY_S = 0.5
_WAITING_S = 0.6  # something that has been near for this long, with no face to follow, is given a hint


@dataclass
class View:
    """One camera's tracking state: the face that it follows, and the hint for that person."""

    atlas: Atlas
    zone: Zone
    track: Track | None = None

    def __post_init__(self) -> None:
        self._reach_mm = min(self.zone.max_distance_mm or REACH_MM, REACH_MM)
        self.lookout = Lookout(self.atlas, self._reach_mm)
        self._rivals_s, self._crowded, self._doubts = -math.inf, False, 0
        self._faceless_since_s = math.inf
        self.seen_s = -math.inf  # when the last frame was captured
        self.place_is_occupied = False  # something is still where a face last was
        self._place_mm: Floats | None = None

    def see(self, frame: DepthFrame) -> None:
        now_s, track = frame.captured_s, self.track
        self.seen_s, self._place_mm = now_s, track.nose_mm if track else self._place_mm
        if track and self._follow(track, frame):
            self._faceless_since_s = math.inf
            if now_s > self._rivals_s + _RIVALS_EVERY_S:
                self._rivals_s = now_s
                self._choose(self.lookout.search(frame, beside=track.pose), frame, track)
            return
        faces = self.lookout.search(frame, at_once=bool(track) and now_s > self._rivals_s + 0.09)
        if faces is not None:
            self._rivals_s = now_s
        self._choose(faces, frame, None)
        if self.track and now_s > self.track.seen_s + _FORGET_S:
            self.track = None
        self.place_is_occupied = self._place_mm is not None and _is_occupied(frame, self._place_mm)
        self._place_mm = self._place_mm if self.place_is_occupied else None
        self._faceless_since_s = min(self._faceless_since_s, now_s) if self.lookout.sees_someone else math.inf

    def hint(self, now_s: float) -> Hint:
        """`HOLD_STILL` means that all is well."""
        if not (track := self.track) or track.velocity is None:  # a far face is found, and then lost again
            if not now_s > self._faceless_since_s + _WAITING_S:
                return Hint.NOBODY
            return Hint.CLOSER if self.lookout.nearest_mm > _SURELY_FOUND_MM else Hint.LOOK_HERE
        if np.linalg.norm(track.velocity) > MOST_SPEED_MM_S:
            return Hint.NOBODY
        return self.hint_for_a_stand(track)

    def hint_for_a_stand(self, track: Track) -> Hint:
        if self._crowded:
            return Hint.ONE_AT_A_TIME
        if track.turn_deg > min(self.zone.max_turn_deg or MOST_TURN_DEG, MOST_TURN_DEG):
            return Hint.LOOK_HERE
        if track.distance_mm > self._reach_mm or track.noise_mm > MOST_NOISE_MM:
            return Hint.CLOSER
        return Hint.STEP_BACK if track.shown < LEAST_SHOWN else Hint.HOLD_STILL

    def _follow(self, track: Track, frame: DepthFrame) -> bool:
        """False if this frame does not show the same face in about the same place."""
        fit = track.fit_frame(frame)
        if fit.agreement < _LEAST_AGREEMENT or _has_jumped(track, fit, frame.captured_s):
            return False
        misfit = fit.misfit_mm / max(fit.noise_mm, _LEAST_NOISE_MM)
        self._doubts = self._doubts + 1 if misfit > _DOUBTFUL else 0
        if not misfit < _ANOTHER or self._doubts > 1:
            return False
        track.move(fit, frame.captured_s)
        if not self._doubts:
            track.fuse(fit)
        return True

    def _choose(self, faces: list[Posed] | None, frame: DepthFrame, followed: Track | None) -> None:
        """Follow the nearest face. If another is about as near, and both look here, neither is served."""
        if faces is None:
            return
        poses = {id(face): face.pose for face in faces}
        if followed:
            faces = [face for face in faces if face.odds > SURE_ODDS and _is_apart(face, followed)]
            poses = {id(face): face.pose for face in faces} | {id(followed): followed.pose}
        distances_mm = {key: float(np.linalg.norm(pose[:, 3])) for key, pose in poses.items()}
        facing = [
            key
            for key, pose in poses.items()
            if pose[2, 3] > distances_mm[key] * math.cos(math.radians(MOST_TURN_DEG))
        ]
        ranked = sorted(facing or poses, key=distances_mm.__getitem__)
        self._crowded = (
            len(facing) > 1 and distances_mm[ranked[1]] - distances_mm[ranked[0]] < CLEARLY_NEARER_MM
        )
        for face in faces:
            if id(face) == ranked[0] and not (followed and self._crowded):
                self.track, self._doubts = Track(frame, face, self.atlas), 0


def _has_jumped(track: Track, fit: Fit, now_s: float) -> bool:
    off_mm = np.linalg.norm(inverse(fit.pose)[:, 3] - inverse(track.expected_pose(now_s))[:, 3])
    return not off_mm < MOVE_MM * (1.5 if track.velocity is None else 0.7)


def _is_apart(face: Posed, track: Track) -> bool:
    return bool(np.linalg.norm(inverse(face.pose)[:, 3] - track.nose_mm) > HEAD_MM)


def _is_occupied(frame: DepthFrame, place_mm: Floats) -> bool:
    """Whether something of about the size of a head is there."""
    half_mm, distance_mm = np.array([100, 100, 0]), -float(place_mm[2])
    step = max(round(12 * frame.intrinsics.fx / distance_mm), 1)
    box = frame.box_around(np.array([place_mm - half_mm, place_mm + half_mm]))
    return len(frame.points(box, step, distance_mm - 150, distance_mm + 200)) > 40
