"""Checks each depth camera, by what it has reported of the people who stood before it."""

import math

from appliance.doctor.findings import Finding, Findings, failed, note, passed
from appliance.doctor.survey import Survey
from appliance.protocol.messages import Camera

# Of one frame. Above the last, a camera sends no scan and asks people to come closer.
_AIM_NOISE_MM, _GOOD_NOISE_MM, _MOST_NOISE_MM = 1.0, 1.3, 2.0
_NEAREST_MM = 300.0  # nearer, a stereo camera begins to lose the nose, and nobody likes to stand there
_MEND = (
    "Uncover it, and check its cable and its program (`journalctl -u facelatch-camera`). "
    "If it is gone for good, take it out of the config and run `facelatch config reload`."
)
_CLEAN = "Clean its glass, shade it from the sun, and check that its projector is on."


def cameras(site: Survey) -> Findings:
    """A site with no depth camera has no findings."""
    yield from map(judge, site.cameras)
    for name in site.config.cameras.by_name if site.health else ():
        if name not in (each.name for each in site.cameras):
            yield note(f"{name}: its program has not reported yet", "Run `systemctl start facelatch-camera`.")


def judge(camera: Camera) -> Finding:
    distance_mm, noise_mm = camera.distance_mm, camera.noise_mm
    if camera.fault:
        return failed(f"{camera.label}: {camera.fault}", _MEND)
    if distance_mm is None or noise_mm is None:
        fix = "Stand where people will, look at it for two seconds, and run this again."
        return note(f"{camera.label}: nobody has stood before it since its program started", fix)
    seen = f"{camera.label}: people stand {distance_mm / 10:.0f} cm away, with {noise_mm:.1f} mm of noise"
    if noise_mm > _GOOD_NOISE_MM:
        best_mm = distance_mm * math.sqrt(_AIM_NOISE_MM / noise_mm)  # noise goes with the distance squared
        nearer = f"Have them stand {best_mm / 10:.0f} cm away: move the camera, or mark the floor."
        fix = nearer if best_mm > 1.2 * _NEAREST_MM else _CLEAN
        if noise_mm > _MOST_NOISE_MM:
            return failed(f"{seen}, which is too much for a scan", fix)
        return note(f"{seen}, so some will be refused", fix)
    if distance_mm < _NEAREST_MM:
        return note(f"{seen}, which is very near", "Have them stand about 45 cm away: mark the floor.")
    return passed(seen)
