import numpy as np
import pytest

from appliance.recognition import learned
from appliance.recognition.face.find import find_face
from appliance.recognition.match.polyline import align, polyline_distance
from appliance.recognition.match.profiles import ProfileModel, profile_distances, sfc_of
from appliance.sim.frames import scan_of

ALONG = np.arange(0, 100, 2.0)
LINE = np.column_stack([ALONG, 0 * ALONG])


def test_distance_is_to_segments_and_not_to_their_ends():
    assert polyline_distance(LINE, LINE + np.array([1, 0.25])) == pytest.approx(0.25)


def test_unmatched_ends_and_gaps_are_dropped():
    other = LINE + np.array([0, 0.5])
    other[:10] = other[20:24] = np.nan
    assert polyline_distance(LINE, other) == pytest.approx(0.5)


def test_too_little_overlap_is_no_distance():
    assert np.isnan(polyline_distance(LINE, np.where(ALONG[:, None] < 30, LINE, np.nan)))


def test_alignment_undoes_a_small_motion():
    nose = np.column_stack([ALONG - 50, 20 * np.exp(-(((ALONG - 50) / 15) ** 2))])
    turn = np.array([[np.cos(0.06), -np.sin(0.06)], [np.sin(0.06), np.cos(0.06)]])
    part = (nose[10:40] - (1.5, -1)) @ turn
    assert align(part, nose, 10) == pytest.approx((np.cos(0.06), np.sin(0.06), 1.5, -1), abs=0.02)


def test_the_weighted_distance_stands_in_for_a_hidden_profile():
    model = ProfileModel(np.array([0.2, 0.65, 0.15]), np.array([2.0, 1.0, 2.0]))
    distances = np.array([[1, 0.5, 1], [1, np.nan, 1], [np.nan] * 3])
    assert model.weighted(distances) == pytest.approx([0.675, 0.675, 1.35])


def test_each_profile_is_nearest_to_its_owners():
    atlas = learned.shipped().atlas
    enrolled = np.array([sfc_of(find_face(scan_of(seed, 0), atlas)) for seed in range(1, 5)])
    for owner in range(4):
        face = find_face(scan_of(owner + 1, 1), atlas)
        distances = profile_distances(face, sfc_of(face), enrolled)
        assert distances[owner].max() < 0.8
        assert distances.sum(1).argmin() == owner
        assert profile_distances(face, sfc_of(face), sfc_of(face)[None]).max() < 0.02
