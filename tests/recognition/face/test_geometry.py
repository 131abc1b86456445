"""The parts of the pipeline, on shapes whose answers are known."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from appliance.recognition import learned
from appliance.recognition.face import grid, surface
from appliance.recognition.face.curvature import mean_curvature, profile_curvature
from appliance.recognition.face.nose import blue, find_nose, intrinsic_frame
from appliance.recognition.face.pose import moved
from appliance.recognition.face.resample import resample
from appliance.recognition.face.symmetry import evenly_spaced, mark_skirt, symmetry_plane, symmetry_profile

X, Y = grid.centres(grid.FINE_MM)
FLAT = np.zeros_like(X)


def symmetric_face():
    depth = grid.refined(learned.shipped().atlas.mean)
    return (depth + depth[:, ::-1]) / 2


def as_mesh(depth):
    return surface.mesh_of(np.dstack([X, Y, depth]))


def test_coarse_triangles_are_resampled_exactly():
    x, y = np.meshgrid(np.arange(-90, 91, 12.0), np.arange(-96, 121, 12.0))
    depth = resample(surface.mesh_of(np.dstack([x, y, 0.3 * x - 0.2 * y])), np.eye(3, 4), FLAT)
    np.testing.assert_allclose(depth, 0.3 * X - 0.2 * Y, atol=1e-3)


@pytest.mark.parametrize("radius", [110.0, -200.0])
def test_mean_curvature_of_a_sphere(radius):
    x, y = grid.centres(grid.COARSE_MM)
    depth = np.sign(radius) * np.sqrt(np.maximum(radius**2 - x**2 - y**2, 0))
    np.testing.assert_allclose(mean_curvature(depth)[np.hypot(x, y) < 55], -1 / radius, rtol=0.02)


@pytest.mark.parametrize("radius", [12.0, -40.0])
def test_profile_curvature_of_a_circle(radius):
    angle = np.linspace(-1.2, 1.2, 500)
    arc = np.column_stack([0 * angle, abs(radius) * np.sin(angle), radius * np.cos(angle)])
    np.testing.assert_allclose(profile_curvature(evenly_spaced(arc, 1.0))[5:-5], 1 / radius, rtol=0.06)


def test_the_skirt_takes_in_the_rims_of_holes():
    skin = (np.hypot(X, Y) < 60) & (np.hypot(X - 20, Y) > 8)
    skirt = mark_skirt(skin)
    assert skirt[skin & (np.hypot(X, Y) > 58.5)].all()
    assert skirt[skin & (np.hypot(X - 20, Y) < 9.5)].all()
    assert not skirt[(np.hypot(X, Y) < 54) & (np.hypot(X - 20, Y) > 14)].any()


@pytest.mark.parametrize("seed", range(6))
def test_mirror_icp_finds_the_plane_despite_a_lopsided_boundary(seed):
    rng = np.random.default_rng(seed)
    pose = np.column_stack(
        [Rotation.from_rotvec(rng.uniform(-4, 4, 3), degrees=True).as_matrix(), rng.uniform(-3, 3, 3)]
    )
    whole = np.nan_to_num(resample(as_mesh(symmetric_face()), pose, FLAT), nan=-60)
    footprint = learned.shipped().atlas.fine_footprint
    plane = symmetry_plane(whole, footprint & (X + 0.4 * Y < 45) & (np.abs(X) < 50), footprint)
    assert plane.normal @ pose[:, 0] > np.cos(np.radians(0.25))
    assert abs(plane.normal @ pose[:, 3] - plane.offset) < 0.2


def test_the_intrinsic_frame_is_the_papers():
    atlas, depth = learned.shipped().atlas, symmetric_face()
    plane = symmetry_plane(depth, atlas.fine_footprint, atlas.fine_footprint)
    profile = symmetry_profile(depth, plane)
    is_blue = blue(mean_curvature(grid.coarsened(depth)), atlas.footprint)
    nose = find_nose(profile, is_blue)
    frame = intrinsic_frame(profile, nose, plane)
    tip, bridge, base = moved(profile[[nose.sharpest, nose.bridge, nose.base]], frame)

    assert is_blue[np.hypot(*grid.centres(grid.COARSE_MM)) < 4].all()
    np.testing.assert_allclose(frame[:, :3] @ frame[:, :3].T, np.eye(3), atol=1e-3)
    assert np.linalg.det(frame[:, :3]) > 0
    np.testing.assert_allclose([*tip, bridge[0], bridge[2], base[0]], 0, atol=0.02)
    assert bridge[1] > 30
    assert np.cross(bridge, base)[0] > 0  # x is along V_TB x V_TL


def test_a_stored_surface_is_small_and_comes_back_whole():
    rng = np.random.default_rng(0)
    depth = symmetric_face() + rng.normal(0, 0.5, X.shape).astype(np.float32)
    depth[~learned.shipped().atlas.fine_footprint | (rng.random(X.shape) < 0.02)] = np.nan
    packed = surface.pack(depth)
    assert len(packed) < 10_000
    np.testing.assert_allclose(surface.unpack(packed).vertices, as_mesh(depth).vertices, atol=0.021)
