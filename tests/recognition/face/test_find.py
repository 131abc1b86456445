import csv
from functools import cache

import numpy as np
import pytest

from appliance.reasons import Reason, Refusal
from appliance.recognition import learned
from appliance.recognition.face.find import find_face
from appliance.recognition.face.pose import moved
from appliance.recognition.face.surface import mesh_of
from appliance.recognition.face.units import work_out_unit
from appliance.scan.arrays import Scan, checked
from appliance.scan.files import read_mesh
from appliance.scan.units import Unit
from appliance.sim.heads import head
from appliance.sim.scanner import Rig, Visit, photograph, scan_head
from appliance.sim.shapes import ellipsoid, joined
from tests.scenes import load, turned, with_vertices, without

TIP = np.array(Visit().tip_mm, float)


@cache
def clean(seed=1):
    return scan_head(head(seed), np.random.default_rng(seed), visit=Visit())


def find(scan):
    return find_face(scan, learned.shipped().atlas)


def tip_of(scan):
    face = find(scan)
    return face.in_scan(face.nose.tip)


def reason_for(scan):
    with pytest.raises(Refusal) as refusal:
        find(scan)
    return refusal.value.reason


def shifted(scan, *by):
    return with_vertices(scan, scan.vertices + np.array(by))


@pytest.mark.parametrize("seed", range(12))
def test_any_orientation_gives_the_same_nose_and_plane(seed):
    scan, turn, shift = turned(clean(seed % 4), seed)
    face = find(scan)
    assert np.linalg.norm(face.in_scan(face.nose.tip) - (turn @ tip_of(clean(seed % 4)) + shift)) < 1.5
    assert face.plane.normal @ face.pose[:, :3] @ turn[:, 0] > np.cos(np.radians(2))


def test_the_nose_points_lie_in_order_on_the_symmetry_plane():
    face = find(clean())
    base, sharpest, tip, bridge = face.profile[
        [face.nose.base, face.nose.sharpest, face.nose.tip, face.nose.bridge]
    ]
    assert base[1] < sharpest[1] <= tip[1] + 1 < bridge[1]
    assert 25 < bridge[1] - tip[1] < 50
    assert np.abs(face.profile @ face.plane.normal - face.plane.offset).max() < 0.05


def _unwelded(scan, rng):
    return Scan(scan.vertices[scan.faces.ravel()], np.arange(scan.faces.size, dtype=np.int32).reshape(-1, 3))


def _mixed_winding(scan, rng):
    return Scan(
        scan.vertices, np.where(rng.random((len(scan.faces), 1)) < 0.5, scan.faces, scan.faces[:, ::-1])
    )


def _doubled_and_degenerate(scan, rng):
    return Scan(scan.vertices, np.vstack([scan.faces, scan.faces[::2], scan.faces[::3][:, [0, 0, 1]]]))


def _missing_depth(scan, rng):
    """Vertices at NaN, infinity and the origin, each joined to the face by triangles."""
    count = len(scan.vertices)
    blanks = np.array([[np.nan] * 3, [0, 0, 0], [np.inf, 0, 1]] * 2000, np.float32)
    spokes = np.column_stack([scan.faces[rng.choice(len(scan.faces), 6000), :2], count + np.arange(6000)])
    return checked(np.vstack([scan.vertices, blanks]), np.vstack([scan.faces, spokes]), Unit.MM)


def _inner_surface(scan, rng):
    return joined(scan, with_vertices(scan, (scan.vertices - TIP) * 0.9 + TIP - (0, 0, 14)))


def _wall_behind(scan, rng):
    x, y = np.meshgrid(np.arange(-700, 700, 4.0), np.arange(-600, 600, 4.0))
    return joined(scan, mesh_of(np.dstack([x, y, rng.normal(-900, 1, x.shape)])))


def _far_specks(scan, rng):
    return joined(scan, Scan(rng.normal(0, 1e5, (50, 3)).astype(np.float32), scan.faces[:0]))


@pytest.mark.parametrize(
    "fault",
    [
        _unwelded,
        _mixed_winding,
        _doubled_and_degenerate,
        _missing_depth,
        _inner_surface,
        _wall_behind,
        _far_specks,
    ],
)
def test_a_messy_mesh_gives_the_clean_surface(fault):
    expected, got = find(clean()), find(fault(clean(), np.random.default_rng(0)))
    assert np.mean(got.skin == expected.skin) > 0.98
    assert np.nanmedian(np.abs(got.depth - expected.depth)) < 0.15
    assert np.linalg.norm(got.in_scan(got.nose.tip) - tip_of(clean())) < 1.1


@pytest.mark.parametrize("every", [1, 4])
def test_bare_points_give_the_surface_of_their_mesh(every):
    scan = clean()
    points = np.random.default_rng(0).permutation(scan.vertices)[::every]
    face = find(checked(points, [], Unit.MM))
    assert face.quality.skin > 0.85
    assert np.nanmedian(np.abs(face.depth - find(scan).depth)) < 0.3


@pytest.mark.parametrize("visit", [Visit(glasses=True), Visit(hairline_mm=18)])
def test_what_covers_the_face_is_left_out_of_its_surface(visit):
    face = find(scan_head(head(1), np.random.default_rng(5), visit=visit))
    assert 0.5 < face.quality.skin < find(clean()).quality.skin - 0.05
    assert np.nanquantile(face.depth - find(clean()).whole, 0.99) < 2.5


@pytest.mark.parametrize("unit", Unit)
@pytest.mark.parametrize("scene", [lambda scan, rng: scan, _wall_behind])
def test_a_files_unit_is_worked_out(unit, scene):
    scan = scene(clean(), np.random.default_rng(0))
    assert work_out_unit(scan.vertices / np.float32(unit.to_mm), scan.faces, learned.shipped().atlas) is unit


@pytest.mark.parametrize("seed", range(4))
def test_a_bent_photograph_is_a_flat_object(seed):
    assert reason_for(turned(photograph(np.random.default_rng(seed)), seed)[0]) is Reason.FLAT_OBJECT


@pytest.mark.parametrize("size", [0.001, 0.1, 0.3, 0.5, 0.65, 1.45, 2, 10])
def test_a_head_of_the_wrong_size_is_never_scaled_to_fit(size):
    assert reason_for(with_vertices(clean(), clean().vertices * size)) is Reason.WRONG_SIZE


@pytest.mark.parametrize("yaw", [-58, 58])
def test_a_head_in_half_profile_is_turned(yaw):
    scan = scan_head(head(1), np.random.default_rng(0), Rig(wraps=False), Visit((yaw, 0, 0)))
    assert reason_for(scan) is Reason.TURNED


def test_a_rough_scan_is_noisy():
    assert (
        reason_for(scan_head(head(1), np.random.default_rng(0), Rig(noise_mm=2.8), Visit())) is Reason.NOISY
    )


def test_a_face_that_is_mostly_missing_is_covered():
    x, y, _ = (clean().vertices - TIP).T
    assert reason_for(without(clean(), (y < -18) | (y > 42) | (np.abs(x) > 30))) is Reason.COVERED


def test_two_faces_side_by_side_are_refused():
    assert reason_for(joined(clean(1), shifted(clean(2), 230, 30, -60))) is Reason.TWO_FACES


@pytest.mark.parametrize(("near", "far"), [(1, 2), (2, 1)])
def test_someone_in_the_queue_behind_is_ignored(near, far):
    scan = joined(shifted(clean(far), 200, 0, -450), clean(near))
    assert np.linalg.norm(tip_of(scan) - tip_of(clean(near))) < 1.1


@pytest.mark.parametrize(
    "vertices",
    [
        ellipsoid((0, 0, -500), (75, 110, 95)).vertices,
        np.random.default_rng(0).uniform(-150, 150, (40_000, 3)),
        np.random.default_rng(0).normal(0, 1e30, (1000, 3)),
        np.ones((1000, 3)),
        np.linspace(0, 300, 3000).reshape(-1, 3),
    ],
    ids=["egg", "fog", "huge", "one point", "line"],
)
def test_shapeless_things_have_no_face(vertices):
    assert reason_for(checked(vertices, [], Unit.MM)) is Reason.NO_FACE


def test_real_nose_tips(shared):
    real = shared / "data" / "real"
    with (real / "nose-tips.csv").open() as file:
        _, *rows = csv.reader(file)
    assert len(rows) == 8
    for name, *tip in rows:
        for seed in range(3):
            scan, turn, shift = turned(load(real / name), seed)
            expected = moved(np.array(tip, float), np.column_stack([turn, shift]))
            assert np.linalg.norm(tip_of(scan) - expected) < 8, name


def test_ordinary_meshes_are_read_and_have_no_face(shared):
    paths = [*(shared / "data" / "formats").iterdir(), *(shared / "data" / "not-faces").iterdir()]
    for path in (path for path in paths if path.stem != "empty"):
        mesh = read_mesh(path)
        unit = work_out_unit(mesh.vertices, mesh.faces, learned.shipped().atlas)
        assert reason_for(checked(mesh.vertices, mesh.faces, unit)) is Reason.NO_FACE, path.name


@pytest.mark.parametrize("seed", range(6))
def test_two_real_people_level_with_each_other_are_refused(shared, seed):
    a, b = (load(next((shared / "data" / "real" / name).iterdir())) for name in "ab")
    beside = tip_of(a) - tip_of(b) + np.random.default_rng(seed).uniform((220, -150, -40), (450, 150, 40))
    assert reason_for(turned(joined(a, shifted(b, *beside)), seed)[0]) is Reason.TWO_FACES


@pytest.mark.parametrize("share", [0.005, 0.2])
def test_saturated_depth_does_not_hide_the_unit(share):
    vertices = clean().vertices / 1000
    vertices[np.random.default_rng(0).random(len(vertices)) < share, 2] = -65.535
    assert work_out_unit(vertices, clean().faces, learned.shipped().atlas) is Unit.M
