"""Which faces a scan holds, and which of them is at the door."""

from collections.abc import Iterator

import numpy as np

from appliance.reasons import Reason, Refusal
from appliance.recognition.compiled import Floats
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.locate import HEAD_MM, QUICK, THOROUGH, Effort, locate
from appliance.recognition.face.peaks import thin
from appliance.recognition.face.pose import inverse, moved
from appliance.recognition.face.posed import Posed, pose_at
from appliance.recognition.verdict import Zone
from appliance.scan.arrays import Scan

MOST_FITS = 6
FACE_ODDS, SURE_ODDS = 0.0, 5.0  # logs, of the full fit
SETTLED_ODDS = 10.5  # below this a sure face may still be posed wrongly: full lips can pass for a flat nose
SAME_PLACE_MM = 10.0
RIVAL_ODDS = -1.0  # once a face is sure, a second candidate needs these odds to get a full fit
CLEARLY_NEARER_MM = 200.0  # about the depth of a head
_FOREGROUND_MM = 2 * CLEARLY_NEARER_MM  # behind the nearest surface, so that it holds any rival
_STRAY_SAMPLES = 50  # so many may lie nearer than that surface


def faces_in(scan: Scan, atlas: Atlas, efforts: tuple[Effort, ...] = (QUICK, THOROUGH)) -> list[Posed]:
    """One fit for each head in the scan, the surest first."""
    fits: list[Posed] = []
    for vertices, effort in _searches(scan.vertices, efforts):
        followed = 0
        for candidate in locate(vertices, atlas, effort):
            sure = [fit for fit in fits if fit.odds > SURE_ODDS]
            if followed == MOST_FITS or (sure and candidate.odds < RIVAL_ODDS):
                break
            settled = [fit for fit in sure if fit.odds > SETTLED_ODDS]
            if _is_new(candidate.pose, settled) and _is_new(candidate.pose, sure, SAME_PLACE_MM):
                fits.append(pose_at(scan, candidate.pose, atlas))
                followed += 1
        if any(fit.odds > SETTLED_ODDS for fit in fits):
            break
    faces: list[Posed] = []
    for fit in sorted(fits, key=lambda fit: -fit.odds):
        if fit.odds > (SURE_ODDS / 2 if faces else FACE_ODDS) and _is_new(fit.pose, faces):
            faces.append(fit)
    return faces


def _searches(vertices: Floats, efforts: tuple[Effort, ...]) -> Iterator[tuple[Floats, Effort]]:
    """The whole scan, then only what is nearest to its origin: a room can have more peaks than are tried."""
    yield from ((vertices, effort) for effort in efforts)
    samples = thin(vertices)
    distances_mm = np.linalg.norm(samples, axis=1)
    if len(samples) > _STRAY_SAMPLES:
        near = distances_mm < np.partition(distances_mm, _STRAY_SAMPLES)[_STRAY_SAMPLES] + _FOREGROUND_MM
        if near.mean() < 0.8:
            yield samples[near], efforts[0]


def _is_new(pose: Floats, others: list[Posed], apart_mm: float = HEAD_MM) -> bool:
    return all(np.linalg.norm(moved(inverse(pose)[:, 3], other.pose)) > apart_mm for other in others)


def approaching(faces: list[Posed], zone: Zone) -> list[Posed]:
    """Those that are in the zone and face the scanner. Raises `Refusal` if none is."""
    causes = [_why_outside(face, zone) for face in faces]
    if all(causes):
        raise Refusal(Reason.PASSING_BY, causes[0])
    return [face for face, cause in zip(faces, causes, strict=True) if not cause]


def _why_outside(face: Posed, zone: Zone) -> str:
    """Empty for a face that is in the zone."""
    nose_mm = inverse(face.pose)[:, 3]
    x, y, ahead = moved(np.array(zone.scanner_mm), face.pose)
    distance_mm, turn_deg = np.linalg.norm([x, y, ahead]), np.degrees(np.arctan2(np.hypot(x, y), ahead))
    if zone.max_distance_mm is not None and not distance_mm <= zone.max_distance_mm:
        return f"it was {distance_mm:.0f} mm from the scanner, beyond `scanner.max_distance_mm`"
    if zone.max_turn_deg is not None and not turn_deg <= zone.max_turn_deg:
        return f"it looked {turn_deg:.0f} degrees away from the scanner, beyond `scanner.max_turn_deg`"
    if zone.low_mm and zone.high_mm and not np.all((zone.low_mm <= nose_mm) & (nose_mm <= zone.high_mm)):
        return f"its nose was at {nose_mm.round().tolist()}, outside `scanner.zone_min_mm` to `zone_max_mm`"
    return ""


def nearest(faces: list[Posed]) -> Posed:
    """Nearness is taken along the way the faces look, so it needs no knowledge of where the scanner stood."""
    if len(faces) == 1:
        return faces[0]
    forward = np.sum([face.pose[2, :3] for face in faces], axis=0)
    ahead_mm = np.array([inverse(face.pose)[:, 3] for face in faces]) @ forward / np.linalg.norm(forward)
    second, first = np.argsort(ahead_mm)[-2:]
    if not ahead_mm[first] - ahead_mm[second] > CLEARLY_NEARER_MM:
        raise Refusal(Reason.TWO_FACES)
    return faces[int(first)]
