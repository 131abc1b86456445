from dataclasses import replace

import numpy as np
import pytest

from appliance.access.entry.attempt import DEFAULT_RISK
from appliance.access.entry.hints import Hint
from appliance.camera.doorway import Doorway
from appliance.camera.frames import Intrinsics
from appliance.camera.lookout import Lookout
from appliance.camera.playback import approaches, one_scan
from appliance.camera.recording import Recording
from appliance.reasons import Reason, Refusal
from appliance.recognition.face.find import find_face
from appliance.recognition.recogniser import Recogniser
from appliance.scan.arrays import Scan
from appliance.sim.frames import scan_of
from appliance.sim.heads import head
from appliance.sim.scanner import Visit
from appliance.sim.stereo import StereoCamera
from appliance.sim.walks import Walk, film
from tests.camera.scenes import frames_of, in_a_row, nobody

STANDING = Walk(moving_s=0, standing_s=0.8)


@pytest.fixture(scope="module")
def door():
    door = Recogniser()
    for seed in (1, 2):
        door.put(seed, [door.describe(scan_of(seed)).features.tobytes()])
    return door


def admitted(frames, door):
    """For each approach, as whom any of its scans gets in."""
    return [
        {door.recognise(scan, DEFAULT_RISK).person for scan in scans} - {None}
        for scans in approaches(frames, door)
    ]


def test_a_queue_gives_each_person_one_attempt(door):
    assert admitted(in_a_row(frames_of(1), frames_of(3), frames_of(2)), door) == [{1}, set(), {2}]


def test_a_face_that_takes_anothers_very_place_is_not_fused_with_it(door):
    frames = in_a_row(frames_of(1, walk=STANDING), frames_of(3, walk=STANDING))
    assert admitted(frames, door) == [{1}, set()]
    with pytest.raises(Refusal) as refused:
        one_scan(frames, door)
    assert refused.value.reason is Reason.TWO_FACES


@pytest.mark.parametrize(("gap", "expected"), [(0, [{1}]), (2, [{1}]), (10, [{1}, {1}])])
def test_someone_is_one_approach_until_they_have_left(door, gap, expected):
    standing = frames_of(1, walk=STANDING)
    assert admitted(in_a_row(standing, nobody(gap), standing), door) == expected


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_the_camera_may_be_any_way_up(door, quarters):
    frames = [replace(frame, depth=np.rot90(frame.depth, quarters).copy()) for frame in frames_of(1)]
    assert admitted(frames, door) == [{1}]


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        (lambda: nobody(5), Reason.NO_FACE),
        (lambda: frames_of(1, walk=Walk(from_mm=(0, 0, -600), moving_s=0.7))[:5], Reason.PASSING_BY),
        (lambda: frames_of(1, walk=replace(STANDING, stand=Visit(turn_deg=(57, 0, 0)))), Reason.TURNED),
    ],
)
def test_nothing_is_sent_unless_someone_stops_and_looks(door, frames, reason):
    with pytest.raises(Refusal) as refused:
        approaches(frames(), door)
    assert refused.value.reason is reason


@pytest.mark.parametrize(("other", "cameras"), [(1, 2), (3, 1)])
def test_a_second_camera_is_fused_only_if_it_sees_the_same_face(door, other, cameras):
    aside = replace(STANDING, stand=Visit(turn_deg=(20, 0, 0), tip_mm=(0, 0, -560)))
    doorway = Doorway(door)
    pairs = zip(frames_of(1, walk=STANDING), frames_of(other, walk=aside), strict=True)
    seen = [doorway.see(frame, camera) for pair in pairs for camera, frame in enumerate(pair)]
    offer = next(filter(None, seen))
    assert len(offer.approach.tracks) == cameras
    assert door.recognise(offer.scan, DEFAULT_RISK).person == 1


def test_a_single_frame_is_sent_as_it_is(door):
    assert [len(scans) for scans in approaches(frames_of(1)[-1:], door)] == [1]


def test_the_focal_length_sets_the_size_and_nothing_is_scaled_to_fit(door):
    frames = [replace(frame, intrinsics=Intrinsics(1280, 1280, 200, 200)) for frame in frames_of(1)]
    with pytest.raises(Refusal):
        approaches(frames, door)


def test_a_real_face_is_followed_through_a_turn_of_the_head(shared, door):
    doorway = Doorway(door)
    for frame in Recording.open(shared / "data/real/d-sweep").frames():
        doorway.watch(frame)
        assert doorway.views[None].track


@pytest.mark.parametrize("name", ["000070", "000078"])
def test_a_room_does_not_hide_the_face_in_one_raw_frame(shared, door, name):
    recording = Recording.open(shared / "data/real/d-sweep")
    frame = recording.frame([path.stem for path in recording.files].index(name))
    (rows, columns), lens, z = np.indices(frame.depth.shape), frame.intrinsics, frame.depth
    points = np.dstack([(columns - lens.cx) * z / lens.fx, (rows - lens.cy) * z / lens.fy, z])
    scan = Scan(points.reshape(-1, 3).astype(np.float32), np.empty((0, 3), np.int32))
    assert find_face(scan, door.atlas).quality.skin > 0.7


@pytest.mark.parametrize("distance_mm", [900, 1100])
def test_someone_too_far_away_for_their_face_to_be_followed_is_asked_to_come_closer(door, distance_mm):
    afar, doorway = Walk(Visit(tip_mm=(0, 0, -distance_mm)), moving_s=0, standing_s=1.2), Doorway(door)
    for frame in frames_of(1, walk=afar, camera=StereoCamera(size=(300, 300), noise_px=0.1)):
        assert doorway.see(frame) is None
    assert doorway.hint is Hint.CLOSER


def served(door, *cameras):
    """Who is let in, and `None` for each who is not, at a door that gives everyone one try."""
    doorway, outcomes = Doorway(door), {}
    for frames in zip(*map(in_a_row, cameras), strict=True):
        for offer in filter(None, (doorway.see(frame, camera) for camera, frame in enumerate(frames))):
            outcomes.setdefault(offer.approach, door.recognise(offer.scan, DEFAULT_RISK).person)
            doorway.answered(offer, Reason.ATTEMPT_OVER, over=True)
    return list(outcomes.values())


def test_someone_who_lingers_behind_another_gets_no_second_attempt(door):
    assert served(door, in_a_row(*(frames_of(seed, walk=STANDING) for seed in (1, 3, 1)))) == [1, None]


def test_people_at_two_cameras_get_one_attempt_each(door):
    near, far = (Walk(Visit(tip_mm=(0, 0, -mm)), moving_s=0, standing_s=2.4) for mm in (420, 560))
    assert served(door, frames_of(3, walk=near), frames_of(1, walk=far)) == [None, 1]
    briefly = [*nobody(8), *frames_of(3, walk=near)[:6], *nobody(10)]
    assert served(door, briefly, frames_of(1, walk=far)) == [1, None]


def test_two_frames_of_another_person_spoil_an_enrolment(door):
    with pytest.raises(Refusal) as refused:
        one_scan(in_a_row(frames_of(1, walk=STANDING), frames_of(3, walk=STANDING)[:2]), door)
    assert refused.value.reason is Reason.TWO_FACES


def test_someone_who_walks_past_is_hardly_searched():
    past = Walk(Visit((70, 0, 0), tip_mm=(1500, 0, -900)), (-3000, 0, 0), moving_s=3, standing_s=0)
    lookout = Lookout(Recogniser().atlas, 1200)
    frames = list(film(head(0), np.random.default_rng(0), past, StereoCamera((424, 240), 212, 50, 5, 0.08)))
    assert sum(lookout.search(frame) is not None for frame in frames) <= len(frames) / 4
