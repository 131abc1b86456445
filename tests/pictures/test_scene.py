import numpy as np
import pytest
from scipy.spatial import KDTree

from appliance.pictures.scene import shapes_of
from appliance.recognition.recogniser import Recogniser
from appliance.scan.arrays import checked
from appliance.scan.units import Unit
from appliance.sim.frames import scan_of


@pytest.fixture(scope="module")
def face():
    return Recogniser().describe(scan_of(1)).face


def test_the_marks_lie_on_the_scan(face):
    shapes = shapes_of(scan_of(1), face)
    scan = KDTree(shapes["scan"].points)
    for name in ("face", "curves", "symmetry", "forehead", "cheek", "tip", "bridge", "base"):
        assert np.quantile(scan.query(shapes[name].points)[0], 0.9) < 3.5, name
    np.testing.assert_allclose(shapes["plane"].points @ face.plane.normal, face.plane.offset, atol=1e-6)


def test_missing_depth_is_left_out_with_its_triangles():
    vertices = [(0, 0, 0), (1, 0, 0), (np.nan, 0, 0), (0, 1, 0), (0, 0, 1)]
    (shape,) = shapes_of(checked(vertices, [(0, 1, 3), (1, 3, 4), (2, 3, 4)], Unit.MM), None).values()
    assert (shape.points.tolist(), shape.cells.tolist()) == (np.eye(3).tolist(), [[0, 1, 2]])


def test_open3d_takes_every_kind_of_shape(face):
    from appliance.pictures.window import geometry_of

    shapes = shapes_of(checked(scan_of(1).vertices, [], Unit.MM), face)
    made = {name: geometry_of(shape) for name, shape in shapes.items()}
    assert len(made["scan"].points) == len(shapes["scan"].points)
    np.testing.assert_array_equal(made["face"].triangles, shapes["face"].cells)
    np.testing.assert_array_equal(made["curves"].lines, shapes["curves"].cells)
