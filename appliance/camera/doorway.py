"""Combines a door's cameras: tracks who stands there, and decides when to send their scan."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field

from appliance.access.entry.hints import Hint
from appliance.camera.frames import DepthFrame
from appliance.camera.head_turn import HeadTurn
from appliance.camera.merging import merged
from appliance.camera.track import Track
from appliance.camera.view import View
from appliance.reasons import Reason, Refusal
from appliance.recognition.recogniser import Recogniser
from appliance.recognition.verdict import ANYWHERE, Zone
from appliance.scan.arrays import Scan

WINDOW_S = 1.5  # a scan is fused from the frames of this long, so that it shows the face as it is now
LEAST_LAYERS = 3
MOST_FUSED_NOISE_MM = 0.8
# The door compares only a few scans of an attempt. The second has three times the frames of the first, and
# the rest wait until the person has had time to follow the screen's advice.
WAITS_AFTER_NO_MATCH_S = (0.45, 1.8)
WAIT_S = 0.35  # after any other answer, since a badge may be shown at any moment
_LIVE_S = 0.25  # a camera with no frame for longer is left out
_GONE_S = 0.9
_HIDDEN_S = 3.0  # someone who has had their attempt may be behind another person for this long
_OUTAGE_S = 2.0  # a camera that comes back after longer starts afresh
_LOOKING_AWAY_S = 10.0  # someone who still stands there may hide their face for this long
_STEPPED_BACK_MM = 300.0
_SAME_PERSON_CHANCE = 1e-3
_LEAST_LAYERS_TO_ENROL = 10
# A turned face shows less of itself, so these hints are normal in a turn.
_PART_OF_A_TURN = (Hint.HOLD_STILL, Hint.LOOK_HERE, Hint.STEP_BACK)
_MISSES = (Reason.NO_MATCH, Reason.AMBIGUOUS, Reason.ENROLLING)
_BEST_FIRST = (Hint.HOLD_STILL, Hint.ONE_AT_A_TIME, Hint.STEP_BACK, Hint.CLOSER, Hint.LOOK_HERE, Hint.NOBODY)


@dataclass(eq=False)
class Approach:
    """One person's stay at the door, from the first scan of them. It is one attempt."""

    scan: Scan  # the latest
    tracks: list[Track]  # that went into it
    offered_s: float
    present_s: float
    due_s: float = math.inf  # when to offer the next scan
    misses: int = 0
    is_over: bool = False  # they have had their attempt
    all_tracks: set[Track] = field(default_factory=set)  # all their tracks that are still followed
    nearest_mm: dict[Hashable, float] = field(default_factory=dict)  # to each camera
    turn: HeadTurn | None = None  # set while the door is enrolling them


@dataclass(frozen=True)
class Offer:
    """A fused scan that is ready to send to the door."""

    approach: Approach
    scan: Scan
    captured_s: float  # of its newest frame
    is_turn: bool = False  # a whole turn of the head, and not just the last moment


class Doorway:
    """The tracker over all of a door's cameras. It offers a scan only once the last is `answered`."""

    def __init__(self, recogniser: Recogniser, zone: Zone = ANYWHERE) -> None:
        self.approach: Approach | None = None
        # People who have had their attempt and stepped aside, but not left.
        self.bystanders: list[Approach] = []
        self.hint = Hint.NOBODY
        self.views: dict[Hashable, View] = {}
        self._recogniser = recogniser
        self._zone = zone
        self._first_s, self._now_s = math.inf, -math.inf

    def see(self, frame: DepthFrame, camera: Hashable = None) -> Offer | None:
        """Take a frame, and return a scan if one is due. All cameras' frames are timed by one clock."""
        self.watch(frame, camera)
        lead, approach = self.lead(), self.approach
        if not (lead and _is_good_enough(lead)):
            return None
        if approach and lead in approach.tracks:
            if approach.turn and approach.turn.progress == 1 and len(lead.layers) >= _LEAST_LAYERS_TO_ENROL:
                return self._offer_turn(approach, approach.turn, lead)
            if self._now_s < approach.due_s:
                return None
        return self._offer(lead)

    def watch(self, frame: DepthFrame, camera: Hashable = None) -> None:
        """Take a frame as `see` does, but offer no scan."""
        if camera not in self.views:
            self.views[camera] = View(self._recogniser.atlas, self._zone)
        view = self.views[camera]
        if frame.captured_s > view.seen_s + _OUTAGE_S:
            view.track = None
        view.see(frame)
        self._first_s = min(self._first_s, frame.captured_s)
        self.wait(frame.captured_s)

    def wait(self, now_s: float) -> None:
        """Advance the time and update the hint, with or without a frame."""
        self._now_s = max(self._now_s, now_s)
        hints = [view.hint(self._now_s) for view in self.views.values() if self._is_live(view)]
        self.hint = min(hints, key=_BEST_FIRST.index, default=Hint.NOBODY)
        if self.approach:
            self._check_presence(self.approach)
        if self.approach and (turn := self.approach.turn):
            turn.follow(self.approach.tracks)
            if turn.progress < 1 and self.hint in _PART_OF_A_TURN:
                self.hint = Hint.TURN_HEAD

    def finish(self) -> Offer | None:
        """The frames have ended. Offers those that have not been offered yet, if someone stood there."""
        is_snapshot = self._first_s == self._now_s  # one frame cannot show whether they stood still
        lead, approach = self.lead(standing=not is_snapshot), self.approach
        if lead and approach and approach.turn and lead in approach.tracks:
            return self._offer_turn(approach, approach.turn, lead)
        if not lead or (approach and lead in approach.tracks and lead.seen_s <= approach.offered_s):
            return None
        return self._offer(lead)

    def answered(self, offer: Offer, reason: Reason, *, over: bool) -> None:
        approach, missed = offer.approach, reason in _MISSES and not over
        is_asked_to_turn = reason is Reason.ENROLLING and not offer.is_turn
        approach.turn = (approach.turn or HeadTurn(self._now_s)) if is_asked_to_turn else None
        waits_s = WAITS_AFTER_NO_MATCH_S
        approach.due_s = approach.offered_s + (
            waits_s[min(approach.misses, len(waits_s) - 1)] if missed else WAIT_S
        )
        approach.is_over |= over
        approach.misses = 0 if over else approach.misses + missed

    def lead(self, *, standing: bool = True) -> Track | None:
        """Of the cameras that see a face well, the track of the one that measures it best.

        Someone who has not had their attempt comes first.
        """
        known = filter(None, [self.approach, *self.bystanders])
        served = {track for approach in known if approach.is_over for track in approach.all_tracks}
        tracks = [
            view.track
            for view in self.views.values()
            if view.track
            and self._is_live(view)
            and (view.hint(self._now_s) if standing else view.hint_for_a_stand(view.track)) is Hint.HOLD_STILL
        ]
        return min(tracks, key=lambda track: (track in served, _expected_error(track)), default=None)

    def is_same_person(self, first: Scan, second: Scan) -> bool | None:
        """Whether two scans show one person, or `None` if either is too poor to tell."""
        try:
            score = self._recogniser.either_way(*map(self._recogniser.describe, (first, second)))
        except Refusal:
            return None
        return score >= self._recogniser.matcher.calibration.pair_threshold(_SAME_PERSON_CHANCE)

    def _offer(self, lead: Track) -> Offer | None:
        """Fuse a scan to send. `None` if the present person was lost and found again, and no scan is due."""
        live = (view.track for view in self.views.values() if self._is_live(view))
        others = [each for each in live if each and each is not lead and len(each.layers) > 1]
        scan, tracks = merged(lead, others, self._now_s - WINDOW_S)
        approach = self.approach
        is_found_anew = approach is not None and not set(tracks) & set(approach.tracks)
        if approach and is_found_anew and self._is_theirs(approach, scan, tracks) is False:
            approach, is_found_anew = self._make_way(approach, scan, tracks), False
        approach = self.approach = approach or Approach(scan, tracks, self._now_s, self._now_s)
        followed = {view.track for view in self.views.values()}
        approach.tracks, approach.all_tracks = tracks, {*tracks, *(approach.all_tracks & followed)}
        if is_found_anew and self._now_s < approach.due_s:
            return None
        approach.scan, approach.offered_s, approach.due_s = scan, self._now_s, math.inf
        return Offer(approach, scan, lead.seen_s)

    def _is_theirs(self, approach: Approach, scan: Scan, tracks: list[Track]) -> bool | None:
        return not approach.all_tracks.isdisjoint(tracks) or self.is_same_person(approach.scan, scan)

    def _make_way(self, last: Approach, scan: Scan, tracks: list[Track]) -> Approach | None:
        """Switch to another person who has come to the front. Returns their earlier approach, if any."""
        theirs = next((each for each in self.bystanders if self._is_theirs(each, scan, tracks)), None)
        self.bystanders = [each for each in (*self.bystanders, last) if each.is_over and each is not theirs]
        return theirs

    def _offer_turn(self, approach: Approach, turn: HeadTurn, lead: Track) -> Offer:
        scan, _ = merged(lead, [each for each in turn.tracks if each is not lead], turn.begun_s - WINDOW_S)
        approach.offered_s, approach.due_s, approach.turn = self._now_s, math.inf, None
        return Offer(approach, scan, lead.seen_s, is_turn=True)

    def _is_live(self, view: View) -> bool:
        return self._now_s < view.seen_s + _LIVE_S

    def _check_presence(self, approach: Approach) -> None:
        for camera, view in self.views.items():
            if view.track and self._is_live(view):
                distance_mm = view.track.distance_mm
                nearest_mm = approach.nearest_mm[camera] = min(
                    approach.nearest_mm.get(camera, math.inf), distance_mm
                )
                if distance_mm < nearest_mm + _STEPPED_BACK_MM:
                    approach.present_s = max(approach.present_s, view.track.seen_s)
        is_occupied = any(
            not view.track and view.place_is_occupied and self._is_live(view) for view in self.views.values()
        )
        if self._now_s > approach.present_s + (_LOOKING_AWAY_S if is_occupied else _GONE_S):
            self.approach, self.bystanders = None, []
        for bystander in self.bystanders:
            bystander.present_s = max(track.seen_s for track in bystander.all_tracks)
        self.bystanders = [each for each in self.bystanders if self._now_s < each.present_s + _HIDDEN_S]


def _is_good_enough(track: Track) -> bool:
    count = len(track.layers)
    return count >= LEAST_LAYERS and track.noise_mm / math.sqrt(count) < MOST_FUSED_NOISE_MM


def _expected_error(track: Track) -> float:
    """A rough measure: noise, what is not yet averaged away, and the side of the face that is hidden."""
    return (
        (track.noise_mm or math.inf) / math.sqrt(min(len(track.layers), 8)) * (1 + (track.turn_deg / 30) ** 2)
    )
