import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from appliance.recognition import learned
from appliance.recognition.face import grid
from appliance.recognition.face.find import find_face
from appliance.recognition.face.surface import mesh_of
from appliance.recognition.match.geodesic import RAYS, geodesic_distance, level_curves
from appliance.recognition.match.signature import RADII_MM, invariants, iso_geodesic_curves, signature_of
from appliance.sim.frames import scan_of

X, Y = grid.centres(grid.COARSE_MM)
SOURCE = np.array([X[25, 22], Y[25, 22], 0.0])


def face_of(seed, visit=0):
    return find_face(scan_of(seed, visit), learned.shipped().atlas)


def test_geodesics_on_a_slope_are_straight_lines():
    depth = 0.5 * (X - SOURCE[0])
    straight = np.sqrt((X - SOURCE[0]) ** 2 + (Y - SOURCE[1]) ** 2 + depth**2)
    np.testing.assert_allclose(geodesic_distance(depth, SOURCE, 500.0), straight, atol=0.02)


@pytest.mark.parametrize("with_mouth_hole", [False, True])
@pytest.mark.parametrize("seed", [1, 2])
def test_geodesics_on_a_face_agree_with_an_exact_solver(seed, with_mouth_hole):
    from pygeodesic.geodesic import PyGeodesicAlgorithmExact  # here, since Arm has no wheel of it

    depth = grid.coarsened(face_of(seed).whole)
    depth[with_mouth_hole & (np.abs(X) < 25) & (np.abs(Y + 32) < 8)] = np.nan
    source = np.array([*SOURCE[:2], depth[25, 22]])
    mesh = mesh_of(np.dstack([X, Y, depth]))
    start = np.linalg.norm(mesh.vertices - source, axis=1).argmin()
    exact, _ = PyGeodesicAlgorithmExact(mesh.vertices.astype(float), mesh.faces).geodesicDistances([start])

    error = np.abs(geodesic_distance(depth, source, 500.0)[np.isfinite(depth)] - exact)[exact < RADII_MM[-1]]
    assert error.mean() < 0.3
    assert np.quantile(error, 0.99) < 2


def test_level_curves_on_a_sheet_are_circles():
    flat = np.zeros_like(X)
    curves = level_curves(geodesic_distance(flat, SOURCE, 99.0), flat, SOURCE, 0.0, RADII_MM[2:15])
    radii = np.linalg.norm(curves - SOURCE, axis=2)
    np.testing.assert_allclose(radii, np.broadcast_to(RADII_MM[2:15, None], radii.shape), atol=0.15)


def test_a_face_has_twenty_curves_that_stop_at_the_mouth():
    curves = iso_geodesic_curves(face_of(1))
    assert len(curves) == 20
    assert np.isfinite(curves[:, RAYS // 2 : -RAYS // 2]).all()
    assert np.isfinite(curves[:3]).all()
    assert np.isnan(curves[12:, [0, -1]]).all()


def test_signatures_are_nearer_for_the_same_person():
    model = learned.shipped().matcher.signature
    first, again = (
        np.array([model.direction(signature_of(face_of(s, v))) for s in range(1, 5)]) for v in (0, 1)
    )
    assert (first @ again.T).argmax(1).tolist() == [0, 1, 2, 3]


@pytest.fixture(params=range(10))
def arc(request):
    return np.random.default_rng(request.param).normal(0, 2, (30, 3)).cumsum(0)


def test_invariants_ignore_pose_and_direction(arc):
    posed = Rotation.random(random_state=1).apply(arc) + np.array([40, -7, 300])
    assert invariants(posed) == pytest.approx(invariants(arc))
    assert invariants(arc[::-1].copy()) == pytest.approx(invariants(arc))


def test_i2_flips_in_a_mirror(arc):
    chord, volume = invariants(arc)
    assert invariants(arc * (1, -1, 1)) == pytest.approx((chord, -volume))


def test_i1_scales_with_size_and_i2_with_its_cube(arc):
    chord, volume = invariants(arc)
    assert invariants(3 * arc) == pytest.approx((3 * chord, 27 * volume))


def test_i2_is_zero_in_a_plane(arc):
    assert invariants(Rotation.random(random_state=1).apply(arc * (1, 1, 0)))[1] == pytest.approx(0, abs=1e-8)


def test_i2_is_the_papers_integral(arc):
    along = np.linspace(0, len(arc) - 1, 200_000)
    x, y, z = (np.interp(along, np.arange(len(arc)), axis) for axis in (arc - arc[0]).T)
    z010, z100, y100 = np.trapezoid(y, z), np.trapezoid(x, z), np.trapezoid(x, y)
    printed = x[-1] * y[-1] * z[-1] - 2 * x[-1] * z010 + 2 * y[-1] * z100 - 2 * z[-1] * y100
    assert invariants(arc)[1] == pytest.approx(printed, rel=1e-4, abs=0.01)
