"""How often, and how exactly, the face is found in simulated scans, as made and turned at random.

    python -m tools.benchmarks.finding SCANS...

Each folder holds a truth.csv with, for each scan: its path, a label, and the x, y and z of the
nose's bridge, tip and base and of the symmetry plane's normal.
"""

import csv
from functools import partial
from pathlib import Path

import click
import numpy as np
from scipy.spatial.transform import Rotation

from appliance.reasons import Refusal
from appliance.recognition import learned
from appliance.recognition.face.find import find_face
from appliance.scan.arrays import checked
from appliance.scan.units import Unit
from appliance.scan_files import load_scan
from appliance.system.parallel import in_parallel

TIP_MM = 6.0
ELSEWHERE_MM = 30.0  # a "face" this far from the true one was not found


def _errors(folder: Path, turned: bool, numbered_row: tuple[int, list[str]]) -> tuple[float, float]:
    """Of the tip in mm and of the plane in degrees; infinite for a refused scan."""
    number, (name, _, *truth) = numbered_row
    turn = Rotation.random(random_state=number) if turned else Rotation.identity()
    _, tip, _, normal = turn.apply(np.array(truth, float).reshape(4, 3))
    scan, _ = load_scan(folder / name, Unit.MM)
    try:
        face = find_face(
            checked(turn.apply(scan.vertices.copy()), scan.faces, Unit.MM), learned.shipped().atlas
        )
    except Refusal:
        return np.inf, np.inf
    cosine = abs(face.plane.normal @ face.pose[:, :3] @ normal) / np.linalg.norm(normal)
    return float(np.linalg.norm(face.in_scan(face.nose.tip) - tip)), float(
        np.degrees(np.arccos(min(cosine, 1)))
    )


@click.command(help=__doc__)
@click.argument(
    "folders", metavar="SCANS...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
def main(folders: tuple[Path, ...]) -> None:
    click.echo(
        f"| Scans | Count | Face found | Tip within {TIP_MM:.0f} mm | Plane, median |\n|---|---|---|---|---|"
    )
    for folder in folders:
        with (folder / "truth.csv").open(newline="") as file:
            rows = list(enumerate(csv.reader(file)))[1:]
        for turned in (False, True):
            tip_mm, plane_deg = np.array(list(in_parallel(partial(_errors, folder, turned), rows))).T
            click.echo(
                f"| `{folder.name}`{', turned' * turned} | {len(rows):,} "
                f"| {np.mean(tip_mm < ELSEWHERE_MM):.2%} | {np.mean(tip_mm < TIP_MM):.2%} "
                f"| {np.median(plane_deg):.2f}° |"
            )


if __name__ == "__main__":
    main()
