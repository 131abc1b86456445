"""How long scan files take to read, beside Open3D, on one core.

    python -m tools.benchmarks.scan_files

Open3D or trimesh writes each file, from a wavy grid with two triangles a vertex. Needs the dev extra.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import open3d as o3d
import trimesh

from appliance.recognition.face.surface import mesh_of
from appliance.scan.files import read_mesh
from tools.benchmarks.tables import head, row

SIDES, TRIES = (253, 1000), 3
FORMATS = {  # each file's name, and how it is written
    "Binary PLY": ("a.ply", {}),
    "Text PLY": ("b.ply", {"write_ascii": True}),
    "OBJ": ("c.obj", {}),
    "OFF": ("d.off", {}),
    "Binary STL": ("e.stl", {}),
    "GLB": ("f.glb", {}),
    "Binary PCD": ("g.pcd", {}),
    "Text PCD": ("h.pcd", {"write_ascii": True}),
    "Compressed PCD": ("i.pcd", {"compressed": True}),
}


@click.command(help=__doc__)
def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    o3d.utility.set_verbosity_level(o3d.utility.VerbosityLevel.Error)
    meshes = [_grid(side) for side in SIDES]
    head("Format", *(f"{len(mesh.vertices):,} vertices: s, and Open3D's" for mesh in meshes))
    for title, (name, options) in FORMATS.items():
        row(title, *(_times(mesh, name, options) for mesh in meshes))


def _times(mesh: trimesh.Trimesh, name: str, options: dict[str, bool]) -> str:
    with TemporaryDirectory() as folder:
        path, points = Path(folder, name), o3d.utility.Vector3dVector(mesh.vertices.copy())
        theirs = o3d.io.read_point_cloud if path.suffix == ".pcd" else o3d.io.read_triangle_mesh
        if path.suffix == ".pcd":
            o3d.io.write_point_cloud(path, o3d.geometry.PointCloud(points), **options)
        elif path.suffix in (".stl", ".glb"):
            mesh.export(path)
        else:
            faces = o3d.utility.Vector3iVector(mesh.faces.copy())
            o3d.io.write_triangle_mesh(path, o3d.geometry.TriangleMesh(points, faces), **options)
        assert len(read_mesh(path).vertices) == len(mesh.vertices)
        times_s = [[_time_s(partial(read, path)) for read in (read_mesh, theirs)] for _ in range(TRIES)]
    return "{:.3f} ({:.3f})".format(*np.median(times_s, 0))


def _grid(side: int) -> trimesh.Trimesh:
    x, y = np.meshgrid(*[np.linspace(-100, 100, side)] * 2)
    points = np.dstack([x, y, 20 * np.sin(x / 30) * np.cos(y / 40) - 500])
    scan = mesh_of((points + np.random.default_rng(0).normal(0, 0.01, points.shape)).astype(np.float32))
    return trimesh.Trimesh(scan.vertices, scan.faces, process=False)


def _time_s(read: Callable[[], object]) -> float:
    began_s = time.process_time()
    read()
    return time.process_time() - began_s


if __name__ == "__main__":
    main()
