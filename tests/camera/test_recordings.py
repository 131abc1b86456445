import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image

from appliance.camera import recording
from appliance.camera.recording import Recording, write_recording
from appliance.scan.limits import ScanError
from appliance.scan_files import load_scan
from tests.camera.scenes import frames_of, in_a_row, nobody
from tests.site import facelatch


def recorded(folder, *parts):
    write_recording(folder, in_a_row(*parts))
    return folder


def described(folder, **changes):
    path = folder / "intrinsic.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_frames_come_back_in_the_order_of_their_numbers(tmp_path):
    frames = nobody(11)
    for number, path in enumerate(sorted((recorded(tmp_path, frames) / "depth").iterdir())):
        path.rename(path.with_name(f"frame{number}.PNG"))
    (tmp_path / "depth" / "._frame0.png").write_text("left by a Mac")
    described(tmp_path, depth_scale=10_000, device_name="D405")
    (tmp_path / "intrinsic.json").write_bytes(b"\xef\xbb\xbf" + (tmp_path / "intrinsic.json").read_bytes())
    for read, written in zip(Recording.open(tmp_path).frames(), frames, strict=True):
        assert np.array_equal(read.depth, written.depth)
        assert (read.intrinsics, read.captured_s, read.unit_mm) == (
            written.intrinsics,
            written.captured_s,
            0.1,
        )


def a_pipe(path):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda at: (at / "intrinsic.json").unlink(), "needs intrinsic.json"),
        (lambda at: a_pipe(at / "intrinsic.json"), "intrinsic.json: not a regular file"),
        (lambda at: (at / "intrinsic.json").write_text("[" * 100_000), "intrinsic.json: "),
        (lambda at: described(at, intrinsic_matrix=[640, 0, 200, 0, 640, 200, 0, 0, 1]), "written by rows"),
        (lambda at: described(at, intrinsic_matrix=[0] * 9), "bad intrinsics"),
        (lambda at: described(at, width=10**9), "too large"),
        (lambda at: described(at, width=640), "it is 400 by 400"),
        (lambda at: described(at, depth_scale=1), "intrinsic.json: .*depth_scale"),
        (lambda at: shutil.rmtree(at / "depth"), "depth: cannot be read"),
        (lambda at: [path.unlink() for path in (at / "depth").iterdir()], "depth: empty"),
        (lambda at: os.truncate(at / "depth/000001.png", 200), "000001.png: damaged"),
        (lambda at: Image.new("RGB", (400, 400)).save(at / "depth/000001.png"), "in mode RGB"),
        (lambda at: Image.new("I;16", (400, 400)).save(at / "depth/000001.png"), "no valid vertex"),
    ],
)
def test_a_bad_recording_names_its_fault(tmp_path, spoil, message):
    spoil(recorded(tmp_path, nobody(2)))
    with pytest.raises(ScanError, match=message):
        load_scan(tmp_path, None)


def test_too_many_frames_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "MOST_FRAMES", 1)
    with pytest.raises(ScanError, match="the limit is 1 frames"):
        Recording.open(recorded(tmp_path, nobody(2)))


def test_inspect_and_compare(tmp_path):
    ada, again, bo = (
        recorded(tmp_path / f"{seed}-{visit}", frames_of(seed, visit))
        for seed, visit in [(1, 0), (1, 1), (2, 1)]
    )
    both, wall = (
        recorded(tmp_path / "both", frames_of(1), frames_of(2)),
        recorded(tmp_path / "wall", nobody(2)),
    )
    found = facelatch("inspect", ada, both, wall, "--json").records
    assert [(each["enrolable"], each["reason"]) for each in found] == [
        (True, None),
        (False, "bad_scan"),
        (False, "flat_object"),
    ]
    assert found[0]["nose_tip"] == pytest.approx([0, 0, -480], abs=10)
    assert "several people" in found[1]["message"]
    assert [facelatch("compare", ada, other).exit_code for other in (again, bo)] == [0, 1]


def test_evaluate_opens_if_the_door_would_at_any_time(tmp_path):
    for name, parts in {
        "ada/enrol": [frames_of(1, 0)],
        "ada/visit": [frames_of(1)],
        "ada/missed": [nobody(2)],
        "bo/enrol": [frames_of(2, 0)],
        "bo/then-ada": [frames_of(2), frames_of(1)],
        "cy/visit": [frames_of(3)],
    }.items():
        recorded(tmp_path / name, *parts)
    (report,) = facelatch("evaluate", tmp_path, "--json").records
    assert (report["people"], report["probes"], report["refusals"]) == (2, 4, {"no_face": 1})
    assert [report[rate]["value"] for rate in ("admitted", "mistaken")] == pytest.approx([1 / 3, 1 / 3])


def test_recordings_enrol_and_open_the_door(site, tmp_path):
    folder = tmp_path / "recordings"
    assert (
        site.run("enrol", "Ada", recorded(folder / "a", frames_of(1, 0)), "--consent", "form").exit_code == 0
    )
    recorded(folder / "Bo-1", frames_of(2, 0))
    (tmp_path / "people.csv").write_text("name,consent\nBo,yes\n")
    assert site.run("roster", tmp_path / "people.csv", folder, "--json").records[0]["outcome"] == "enrolled"

    queue = recorded(folder / "queue", frames_of(3), frames_of(1), frames_of(2))
    result = site.run("present", queue, recorded(folder / "wall", nobody(2)), "--json")
    assert [(line["reason"], line["person"]) for line in result.records] == [
        ("no_match", None),
        ("granted", "Ada"),
        ("granted", "Bo"),
        ("no_face", None),
    ]
    assert result.exit_code == 1
    assert site.board.next_command().on
