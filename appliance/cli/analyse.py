"""`facelatch inspect` and `facelatch compare`: they need no daemon and no config."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from appliance.cli.files import OutputFile
from appliance.cli.output import Exit, json_option, show
from appliance.cli.scans import SCAN_FILE, scans_argument, units_option
from appliance.config.schema import DoorConfig
from appliance.errors import failing_to
from appliance.reasons import Reason, Refusal
from appliance.recognition import learned
from appliance.recognition.face.find import Face, find_face, refused_face
from appliance.recognition.face.quality import Quality, require_enrolable
from appliance.recognition.recogniser import Recogniser
from appliance.scan.arrays import Scan
from appliance.scan.limits import ScanError
from appliance.scan.units import Unit
from appliance.scan_files import load_scan

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class _Inspection:
    """The result of `inspect` for one scan. Points and the normal are in the file's axes, in mm."""

    scan: str
    usable: bool = False
    reason: Reason | None = None
    message: str = ""
    units: Unit | None = None
    enrolable: bool = False
    nose_tip: list[float] | None = None
    nose_bridge: list[float] | None = None
    nose_base: list[float] | None = None
    plane_normal: list[float] | None = None
    quality: Quality | None = None


@dataclass(frozen=True)
class _Comparison:
    """The result of `compare`."""

    match: bool = False
    score: float | None = None
    threshold: float | None = None
    reason: Reason | None = None
    message: str = ""
    units: list[Unit] | None = None
    scan: str | None = None  # the one at fault
    detail: str = ""


_png_option = click.option("--png", type=OutputFile(".png"), help="Draw what was found, in this file.")


@click.command()
@scans_argument
@_png_option
@click.option("--view", is_flag=True, help="Show what was found in a 3D window. Needs the open3d extra.")
@units_option
@json_option
def inspect(paths: tuple[Path, ...], png: Path | None, view: bool, unit: Unit | None, as_json: bool) -> None:
    """Find the face in each file, and say whether the door could use it.

    With several scans, --png FILE.png writes FILE-1.png, FILE-2.png and so on.
    """
    statuses = []
    for number, path in enumerate(paths, 1):
        sheet = png.parent / f"{png.stem}-{number}{png.suffix}" if png and len(paths) > 1 else png
        statuses.append(_inspect_file(path, unit, as_json, sheet, view))
    raise SystemExit(max(statuses))


def _inspect_file(path: Path, unit: Unit | None, as_json: bool, png: Path | None, view: bool) -> Exit:
    name = click.format_filename(path)
    try:
        scan, unit = load_scan(path, unit)
        face = find_face(scan, learned.shipped().atlas)
    except ScanError as error:
        show(
            _Inspection(name, reason=Reason.BAD_SCAN, message=str(error)),
            f"unreadable: {error}",
            as_json=as_json,
        )
        return Exit.WRONG_CALL
    except Refusal as refusal:
        result = _Inspection(name, False, refusal.reason, str(refusal), unit)
        show(result, f"{name}: not usable, {refusal.reason}: {refusal} (read in {unit})", as_json=as_json)
        _draw(name, scan, refusal, png, view)
        return Exit.REFUSED
    result = _inspection(name, unit, face)
    lines = (
        f"{name}: usable (read in {unit})",
        f"  nose tip {result.nose_tip}, bridge {result.nose_bridge}, base {result.nose_base} mm",
        f"  symmetry plane's normal {result.plane_normal}",
        f"  {face.quality.skin:.0%} of the face shows, with {face.quality.noise_mm:.2f} mm of roughness",
        f"  {result.message}",
    )
    show(result, "\n".join(lines), as_json=as_json)
    _draw(name, scan, face, png, view)
    return Exit.DONE


def _draw(name: str, scan: Scan, found: Face | Refusal, png: Path | None, view: bool) -> None:
    if not (png or view):
        return
    refusal = found if isinstance(found, Refusal) else None
    face = refused_face(scan, learned.shipped().atlas, found) if isinstance(found, Refusal) else found
    if png:
        from appliance.pictures import inspection

        _save(inspection.draw(name, scan, face, refusal), png)
    if view:
        from appliance.pictures import scene, window

        window.show(name, scene.shapes_of(scan, face))


def _save(figure: "Figure", png: Path) -> None:
    with failing_to(f"write {click.format_filename(png)}"):
        figure.savefig(png, format="png")


def _inspection(name: str, unit: Unit, face: Face) -> _Inspection:
    try:
        require_enrolable(face.quality)
        enrolable, message = True, "Good enough to enrol."
    except Refusal as refusal:
        enrolable, message = False, str(refusal)
    tip, bridge, base = (
        face.in_scan(i).round(1).tolist() for i in (face.nose.tip, face.nose.bridge, face.nose.base)
    )
    normal = (face.plane.normal @ face.pose[:, :3]).round(4).tolist()
    return _Inspection(name, True, None, message, unit, enrolable, tip, bridge, base, normal, face.quality)


@click.command()
@click.argument("a", type=SCAN_FILE)
@click.argument("b", type=SCAN_FILE)
@_png_option
@units_option
@json_option
def compare(a: Path, b: Path, png: Path | None, unit: Unit | None, as_json: bool) -> None:
    """Say whether A and B show the same person, at the default risk. Their order does not matter."""
    recogniser, loaded, probes = Recogniser(), [], []
    try:
        for path in (a, b):
            name = click.format_filename(path)
            loaded.append(load_scan(path, unit))
        units = [read_in for _, read_in in loaded]
        for path, (scan, _) in zip((a, b), loaded, strict=True):
            name = click.format_filename(path)
            probes.append(recogniser.describe(scan))
    except ScanError as error:
        show(
            _Comparison(reason=Reason.BAD_SCAN, message=str(error), scan=name),
            f"unreadable: {error}",
            as_json=as_json,
        )
        raise SystemExit(Exit.WRONG_CALL) from None
    except Refusal as refusal:
        message = f"{name}: {refusal}"
        show(
            _Comparison(False, None, None, refusal.reason, message, units, name, refusal.detail),
            f"no match, {refusal.reason}: {message}",
            as_json=as_json,
        )
        _draw(name, scan, refusal, png, view=False)
        raise SystemExit(Exit.REFUSED) from None

    score = recogniser.either_way(*probes)
    threshold = recogniser.matcher.calibration.threshold(DoorConfig().risk / 2, 1)  # two tries share the risk
    match = score >= threshold
    line = f"{'match' if match else 'no match'}: score {score:.1f}, where {threshold:.1f} is needed"
    result = _Comparison(
        match, round(score, 2), round(threshold, 2), None if match else Reason.NO_MATCH, line, units
    )
    show(result, f"{line} (read in {units[0]} and {units[1]})", as_json=as_json)
    if png:
        from appliance.pictures import comparison

        names = [click.format_filename(path) for path in (a, b)]
        _save(comparison.draw(names, probes, recogniser.matcher, threshold), png)
    raise SystemExit(Exit.DONE if match else Exit.REFUSED)
