import csv
import os

import numpy as np
import pytest
from PIL import Image

from appliance.access.entry.attempt import DEFAULT_RISK
from appliance.evaluation import plots
from appliance.recognition.recogniser import Recogniser
from appliance.scan.files import write_ply
from appliance.sim.frames import scan_of
from appliance.sim.scanner import photograph
from tests.site import facelatch


def save(folder, scans):
    for name, scan in scans.items():
        (folder / name).parent.mkdir(exist_ok=True)
        write_ply(folder / name, scan.vertices, scan.faces)
    return folder


def evaluate(folder, tmp_path, *options):
    result = facelatch("evaluate", folder, "--json", "--scores", tmp_path / "scores.csv", *options)
    with (tmp_path / "scores.csv").open(encoding="utf-8") as file:
        rows = {
            (row["probe"], row["person"]): (row["score"], row["accepted"]) for row in csv.DictReader(file)
        }
    return result, rows


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Ada and Bo enrol, and Cy fails to. Di is a stranger, and one of Bo's probes is no face."""
    sheet = photograph(np.random.default_rng(0))
    scans = {
        "ada/enrol.ply": scan_of(1, 0),
        "ada/visit.ply": scan_of(1, 1),
        "bo/enrol.ply": scan_of(2, 0),
        "bo/visit.ply": scan_of(2, 1),
        "bo/sheet.ply": sheet,
        "cy/enrol.ply": sheet,
        "cy/visit.ply": scan_of(3, 1),
        "di/visit.ply": scan_of(4, 1),
    }
    return save(tmp_path_factory.mktemp("scans"), scans)


def test_every_probe_meets_everyone_and_failures_count_as_rejections(folder, tmp_path):
    result, rows = evaluate(folder, tmp_path)
    (report,) = result.records
    assert result.exit_code == 0
    assert (report["people"], report["failed_enrolments"], report["refusals"]) == (
        3,
        ["cy"],
        {"flat_object": 2},
    )
    assert (report["probes"], report["genuine_pairs"], report["impostor_pairs"]) == (5, 4, 11)
    rates = ("eer", "rank_1", "failed_to_acquire", "admitted", "mistaken", "strangers_admitted")
    assert [report[rate]["value"] for rate in rates] == [0.5, 0.5, 0.2, 0.5, 0, 0]

    assert len(rows) == 15
    assert {pair for pair, (_, accepted) in rows.items() if accepted == "1"} == {
        ("ada/visit.ply", "ada"),
        ("bo/visit.ply", "bo"),
    }
    assert all(
        (score == "") == (probe == "bo/sheet.ply" or person == "cy")
        for (probe, person), (score, _) in rows.items()
    )

    door = Recogniser()
    for person in (1, 2):
        door.put(person, [door.describe(scan_of(person, 0)).features.tobytes()])
    assert float(rows["ada/visit.ply", "ada"][0]) == pytest.approx(
        door.recognise(scan_of(1, 1), DEFAULT_RISK).score, abs=0.5
    )


@pytest.mark.parametrize("method", ["sfc", "signature", "regions"])
def test_each_matcher_alone_ranks_the_owner_first_and_is_plotted(folder, tmp_path, method):
    _, rows = evaluate(folder, tmp_path, "--method", method, "--png", tmp_path / "plots.png")
    for owner, other in (("ada", "bo"), ("bo", "ada")):
        assert float(rows[f"{owner}/visit.ply", owner][0]) > float(rows[f"{owner}/visit.ply", other][0])
    assert Image.open(tmp_path / "plots.png").size == (1320, 576)


def test_a_look_alike_is_judged_with_the_owner_out_of_the_gallery(tmp_path):
    twins = {
        "=1+1/enrol.ply": scan_of(1, 0),
        "=1+1/visit.ply": scan_of(1, 1),
        "twin/enrol.ply": scan_of(1, 2),
    }
    (tmp_path / "scans").mkdir()
    (save(tmp_path / "scans", twins) / "twin" / "cut.ply").write_text("ply")
    result, rows = evaluate(tmp_path / "scans", tmp_path)
    assert rows["'=1+1/visit.ply", "'=1+1"][1] == "0"  # ambiguous while both are enrolled
    assert rows["'=1+1/visit.ply", "twin"][1] == "1"
    assert (result.exit_code, result.records[0]["refusals"]) == (2, {"bad_scan": 1})


def test_a_large_folder_is_spread_over_the_cores_with_the_same_result(folder, tmp_path, monkeypatch):
    alone, alone_rows = evaluate(folder, tmp_path)
    monkeypatch.setattr("appliance.evaluation.trials._FEW", 0)
    spread, rows = evaluate(folder, tmp_path)
    assert spread.records == alone.records
    assert {pair: accepted for pair, (_, accepted) in rows.items()} == {
        pair: accepted for pair, (_, accepted) in alone_rows.items()
    }


def test_scores_are_written_in_full(folder, tmp_path):
    scores = [score for score, _ in evaluate(folder, tmp_path, "--method", "signature")[1].values() if score]
    assert all(str(np.float32(score)) == score for score in scores)
    assert max(len(score.strip("-0.")) for score in scores) > 6


def test_an_untidy_folder_is_accounted_for(tmp_path):
    scan, scans = scan_of(1, 0), tmp_path / "scans"
    (scans / "ada" / "monday").mkdir(parents=True)
    save(scans, {"ada/enrol.ply": scan, "di/visit.ply": scan})
    write_ply(scans / "ada" / "metres.ply", scan.vertices / 1000, scan.faces)
    broken = [
        *(f"bo/enrol-{n}.ply" for n in range(12)),
        os.fsdecode(b"bo/\xe8.ply"),
        os.fsdecode(b"bo/\xe9.ply"),
    ]
    (scans / "bo").mkdir()
    for name in broken:
        (scans / name).touch()

    result = facelatch("evaluate", scans, "--scores", tmp_path / "scores.csv")
    assert "People: 2. Strangers: 1. Failed to enrol: bo." in result.stdout
    assert "1 in m, 2 in mm" in result.stdout
    assert f"1 like {scans / 'ada' / 'monday'}" in result.stderr
    assert [result.stderr.count(name) for name in broken[:12]] == [1] * 12
    assert len(set((tmp_path / "scores.csv").read_text().splitlines())) == 1 + 4 * 2


def test_kinds_fit_a_narrow_terminal_and_hide_no_curve(tmp_path, monkeypatch):
    scans = {
        f"{person}/{name}.ply": scan_of(person, visit)
        for person in (1, 2)
        for visit, name in enumerate(("enrol", "fused", "raw"))
    }
    names, draw = [], plots.draw
    monkeypatch.setattr(plots, "draw", lambda curves, title: names.extend(curves) or draw(curves, title))
    result = facelatch("evaluate", save(tmp_path, scans), "--png", tmp_path / "p.png", env={"COLUMNS": "80"})
    assert max(map(len, result.stdout.splitlines())) <= 80
    assert "\N{HORIZONTAL ELLIPSIS}" not in result.stdout
    assert names == ["all probes", "fused", "raw"]


@pytest.mark.parametrize("path", ["/absent/scores.csv", "/proc/scores.csv"])
def test_an_output_that_cannot_be_written_is_found_before_the_work(folder, path):
    result = facelatch("evaluate", folder, "--scores", path)
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"cannot write {path}" in result.stderr


def test_a_full_disk_names_the_file_and_keeps_the_report(folder):
    result = facelatch("evaluate", folder, "--json", "--png", "/dev/full")
    assert (result.exit_code, len(result.records)) == (2, 1)
    assert "cannot write /dev/full" in result.stderr
