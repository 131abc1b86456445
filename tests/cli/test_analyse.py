import sys

import numpy as np
import pytest
from PIL import Image

from appliance.scan.files import write_ply
from appliance.sim.frames import scan_of
from appliance.sim.scanner import photograph
from tests.site import facelatch


@pytest.fixture
def save(tmp_path):
    def save(name, scan, mm_per_unit=1):
        write_ply(tmp_path / name, scan.vertices / mm_per_unit, scan.faces)
        return tmp_path / name

    return save


def test_inspect_reports_in_mm_whatever_the_files_unit(save):
    result = facelatch("inspect", "--json", save("mm.ply", scan_of(1)), save("m.ply", scan_of(1), 1000))
    in_mm, in_m = result.records
    assert (result.exit_code, in_mm["usable"], in_mm["units"], in_m["units"]) == (0, True, "mm", "m")
    for key in ("nose_tip", "nose_bridge", "nose_base", "plane_normal"):
        np.testing.assert_allclose(in_m[key], in_mm[key], atol=1.1)


def test_inspect_gives_each_file_a_line_and_the_highest_status(save, tmp_path):
    sheet = save("sheet.ply", photograph(np.random.default_rng(0)))
    assert facelatch("inspect", sheet).exit_code == 1
    result = facelatch("inspect", "--json", tmp_path / "absent.ply", sheet, save("face.ply", scan_of(1)))
    assert [record["reason"] for record in result.records] == ["bad_scan", "flat_object", None]
    assert result.exit_code == 2


def test_a_declared_unit_is_believed(save):
    (record,) = facelatch("inspect", "--json", "--units", "cm", save("mm.ply", scan_of(1))).records
    assert record["reason"] == "wrong_size"


def test_compare(save, tmp_path):
    first, again, other = (save(f"{s}-{v}.ply", scan_of(s, v)) for s, v in ((1, 0), (1, 1), (2, 0)))
    same, different = (facelatch("compare", "--json", first, path) for path in (again, other))
    assert (same.exit_code, same.records[0]["match"]) == (0, True)
    assert (different.exit_code, different.records[0]["match"]) == (1, False)
    assert facelatch("compare", "--json", again, first).records[0]["score"] == same.records[0]["score"]
    sheet = save("sheet.ply", photograph(np.random.default_rng(0)))
    refused = facelatch("compare", "--json", first, sheet)
    assert (refused.exit_code, refused.records[0]["scan"], refused.records[0]["units"][0]) == (
        1,
        str(sheet),
        "mm",
    )
    assert facelatch("compare", first, tmp_path / "absent.ply").exit_code == 2


def test_each_readable_scan_gets_a_numbered_sheet(save, tmp_path):
    scans = (
        save("face.ply", scan_of(1)),
        "absent.ply",
        save("sheet.ply", photograph(np.random.default_rng(0))),
    )
    result = facelatch("inspect", "--json", *scans, "--png", tmp_path / "out.png")
    assert (result.exit_code, len(result.records)) == (2, 3)
    assert sorted(path.name for path in tmp_path.glob("*.png")) == ["out-1.png", "out-3.png"]


@pytest.mark.parametrize("refused", [False, True])
def test_compare_draws_the_pair_or_the_scan_at_fault(save, tmp_path, refused):
    other = photograph(np.random.default_rng(0)) if refused else scan_of(1, 1)
    result = facelatch("compare", save("a.ply", scan_of(1)), save("b.ply", other), "--png", tmp_path / "out")
    with Image.open(tmp_path / "out") as image:
        assert (result.exit_code, image.format) == (int(refused), "PNG")


def test_an_unwritable_picture_is_a_wrong_call(save, tmp_path):
    result = facelatch("inspect", save("face.ply", scan_of(1)), "--png", tmp_path / "absent" / "out.png")
    assert result.exit_code == 2
    assert "cannot write" in result.stderr


def test_the_window_needs_its_extra(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "open3d", None)
    monkeypatch.delitem(sys.modules, "appliance.pictures.window", raising=False)
    monkeypatch.delattr("appliance.pictures.window", raising=False)
    result = facelatch("inspect", save("face.ply", scan_of(1)), "--view")
    assert result.exit_code == 2
    assert "facelatch[open3d]" in result.stderr


def test_the_window_needs_a_display(save, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR"):
        monkeypatch.delenv(name, raising=False)
    result = facelatch("inspect", save("face.ply", scan_of(1)), "--view")
    assert result.exit_code == 2
    assert "needs a display" in result.stderr


def test_a_picture_never_replaces_a_scan(save):
    first, second = (save(name, scan_of(1)) for name in ("first.ply", "second.ply"))
    assert facelatch("inspect", "--png", first, second).exit_code == 2
    assert first.read_bytes() == second.read_bytes()
