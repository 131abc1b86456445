"""Frames that were recorded, put through the camera's own code without a door."""

import math
from collections import defaultdict
from collections.abc import Iterable

from appliance.access.entry.hints import Hint
from appliance.camera.doorway import Approach, Doorway
from appliance.camera.frames import DepthFrame
from appliance.camera.merging import merged
from appliance.camera.track import Track
from appliance.reasons import Reason, Refusal
from appliance.recognition.recogniser import Recogniser
from appliance.scan.arrays import Scan

# Why a tracked face was never sent, by the last hint that was given.
_UNSENT = {
    Hint.ONE_AT_A_TIME: Reason.TWO_FACES,
    Hint.LOOK_HERE: Reason.TURNED,
    Hint.CLOSER: Reason.NOISY,
    Hint.STEP_BACK: Reason.COVERED,
}


def one_scan(frames: Iterable[DepthFrame], recogniser: Recogniser) -> Scan:
    """All that the frames show of one person. Raises `Refusal` if they show nobody, or several."""
    doorway, tracks = Doorway(recogniser), list[Track]()
    for frame in frames:
        doorway.watch(frame)
        if doorway.hint is Hint.ONE_AT_A_TIME:
            raise Refusal(Reason.TWO_FACES)
        if (track := doorway.views[None].track) and track not in tracks[-1:]:
            tracks.append(track)
    if not tracks:
        raise Refusal(Reason.NO_FACE)
    best, *others = sorted(tracks, key=_weight, reverse=True)
    scan, _ = merged(best, [], -math.inf)
    theirs, others_frames = [], 0
    for other in others:
        is_same = doorway.is_same_person(scan, merged(other, [], -math.inf)[0])
        others_frames += len(other.layers) * (is_same is False)
        if others_frames > 1:  # a single frame can be too noisy to match its own face
            raise Refusal(Reason.TWO_FACES)
        if is_same:
            theirs.append(other)
    return merged(best, theirs, -math.inf)[0] if theirs else scan


def approaches(frames: Iterable[DepthFrame], recogniser: Recogniser) -> list[list[Scan]]:
    """For each person who steps up, the scans that a camera sends while the door does not know them.

    Raises `Refusal` if it would send none.
    """
    doorway, scans, reason = Doorway(recogniser), defaultdict[Approach, list[Scan]](list), Reason.NO_FACE
    for frame in frames:
        if offer := doorway.see(frame):
            scans[offer.approach].append(offer.scan)
            doorway.answered(offer, Reason.NO_MATCH, over=False)
        elif doorway.views[None].track:
            reason = _UNSENT.get(doorway.hint, Reason.PASSING_BY)
    if offer := doorway.finish():
        scans[offer.approach].append(offer.scan)
    if not scans:
        raise Refusal(reason)
    return list(scans.values())


def _weight(track: Track) -> float:
    return sum(float(layer.weights.sum()) for _, layer in track.layers)
