"""What a technician is shown of a camera. Nothing here reaches the door."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from appliance.access.entry.hints import Hint
from appliance.camera.frames import DepthFrame
from appliance.camera.live import Report
from appliance.camera.view import View
from appliance.camera.warm_up import warm_up
from appliance.config.schema import CameraKind
from appliance.recognition.compiled import Floats
from appliance.recognition.recogniser import Recogniser
from appliance.recognition.verdict import Zone

# Where people should stand. Nearer, the camera loses the nose or the chin. Further, its noise grows quickly.
_STAND_MM = {
    CameraKind.D415: (500.0, 700.0),
    CameraKind.D435: (400.0, 550.0),
    CameraKind.D405: (250.0, 350.0),
}
_NARROW_FOCAL_PX = 650  # a recording with a longer focal length is taken to be a D415's
BEST_WORTH = 3
_SETTLED_LAYERS = 10  # by then the person has stopped, and the measure of noise is steady


@dataclass(frozen=True)
class FaceSeen:
    """The measurements of the face that a camera tracks."""

    nose_mm: Floats
    distance_mm: float
    turn_deg: float
    noise_mm: float
    is_settled: bool


@dataclass(frozen=True)
class Sighting:
    """What one camera sees at one moment, or its problem."""

    camera: str
    problem: str = "no frame has come yet"  # empty with a frame
    frame: DepthFrame | None = None
    stand_mm: tuple[float, float] = (0, 0)
    hint: Hint = Hint.NOBODY
    face: FaceSeen | None = None

    @property
    def worth(self) -> int:
        """Its rank as a picture: 1 for a frame, 2 with a face, and 3 if that face is well placed."""
        is_good = bool(self.face and self.face.is_settled and self.hint is Hint.HOLD_STILL)
        return bool(self.frame) + bool(self.face) + is_good

    @property
    def record(self) -> dict[str, object]:
        face = self.face
        return {
            "camera": self.camera,
            "problem": self.problem or None,
            "hint": self.hint,
            "distance_mm": face and round(face.distance_mm),
            "turn_deg": face and round(face.turn_deg),
            "noise_mm": round(face.noise_mm, 2) if face and face.noise_mm else None,
        }

    def __str__(self) -> str:
        if self.problem:
            return f"{self.camera}: FAULT: {self.problem}"
        seen = "no face"
        if face := self.face:
            seen = f"a face at {face.distance_mm / 10:.0f} cm, turned {face.turn_deg:.0f} degrees"
            seen += f", noise {face.noise_mm:.2f} mm" if face.noise_mm else ""
        near_cm, far_cm = (round(each / 10) for each in self.stand_mm)
        return f"{self.camera}: {seen}. Hint: {self.hint}. Stand at {near_cm} to {far_cm} cm."


class Sightings:
    """The `latest` and the `best` sighting of each camera. A recording has no kind."""

    def __init__(self, kinds: Mapping[str, CameraKind | None], zone: Zone) -> None:
        warm_up(recogniser := Recogniser())
        self._kinds, self._views = kinds, {name: View(recogniser.atlas, zone) for name in kinds}
        self.latest = {name: Sighting(name) for name in kinds}
        self.best = dict(self.latest)

    def add(self, report: Report) -> None:
        name = report.camera
        self.latest[name] = self._of(name, report.frame) if report.frame else Sighting(name, report.problem)
        self.best[name] = max(self.latest[name], self.best[name], key=lambda sighting: sighting.worth)

    def _of(self, name: str, frame: DepthFrame) -> Sighting:
        (view := self._views[name]).see(frame)
        face = None
        if track := view.track:
            is_settled = len(track.layers) >= _SETTLED_LAYERS
            face = FaceSeen(track.nose_mm, track.distance_mm, track.turn_deg, track.noise_mm, is_settled)
        like = CameraKind.D415 if frame.intrinsics.fx > _NARROW_FOCAL_PX else CameraKind.D435
        kept = replace(frame, depth=frame.depth.copy())
        return Sighting(
            name, "", kept, _STAND_MM[self._kinds[name] or like], view.hint(frame.captured_s), face
        )
