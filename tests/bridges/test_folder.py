import os
import re
import shutil
import signal
import socket
import time
from pathlib import Path

import numpy as np
import pytest
import trimesh

from appliance.bridges.folder import FolderBridge
from appliance.bridges.watch import watching
from appliance.protocol.scanner import Scanner
from appliance.scan.files import write_ply
from appliance.scan.units import Unit
from appliance.sim.frames import frame_of
from tests.site import ADA, STRANGER, facelatch, junk, wait_until


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "exports").mkdir()
    return tmp_path / "exports"


def names(folder):
    return {path.name for path in folder.iterdir()}


def count_left(warnings):
    return sum(map(int, re.findall(r"neither sent nor deleted: (\d+)", warnings)))


def peak_mb(bridge):
    status = Path(f"/proc/{bridge.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1000


def test_each_export_is_judged_once_it_is_whole_and_is_deleted(door, start_bridge, folder, file):
    bridge = start_bridge(door, folder)

    def let_another_through():
        file(junk()).rename(folder / "other.ply")
        assert bridge.next("scan", "reason") == ("other.ply", "no_face")

    content = file(frame_of(ADA)).read_bytes()
    (folder / "two opens.ply").write_bytes(content[:9000])
    let_another_through()
    with (folder / "two opens.ply").open("ab", buffering=0) as export:
        export.write(content[9000:])
        let_another_through()  # whole, but still open
    assert bridge.next("scan", "person") == ("two opens.ply", "Ada")
    door.expect_pulse()

    shutil.copy(file(frame_of(STRANGER)), folder / "scan.part")
    (folder / "scan.part").rename(folder / "scan.PLY")
    assert bridge.next("scan", "reason") == ("scan.PLY", "no_match")
    assert (bridge.stop(), names(folder)) == ("", set())


def test_an_obj_in_two_opens_goes_whole_and_takes_its_own_companions(door, start_bridge, folder, file):
    text = trimesh.load(file(frame_of(ADA)), process=False).export(file_type="obj")
    cut = text.index("\nv ", 2000)
    (folder / "scan.png").write_text("from earlier")
    bridge = start_bridge(door, folder)
    for name in ("scan.mtl", "logo.png"):
        (folder / name).write_text("new")
    (folder / "scan.obj").write_text(text[:cut])
    time.sleep(0.2)  # the writer's pause
    with (folder / "scan.obj").open("a") as export:
        export.write(text[cut:])
    assert bridge.next("person") == ("Ada",)
    door.expect_pulse()
    (folder / "scan.jpg").write_text("written last")
    wait_until(lambda: names(folder) == {"scan.png", "logo.png"})
    assert bridge.stop() == ""


def test_files_from_earlier_are_neither_sent_nor_deleted(door, start_bridge, folder, file):
    left = [file(frame_of(ADA)).rename(folder / name) for name in ("touched.ply", "replaced.ply")]
    moved, copied, future = (file(frame_of(ADA)) for _ in range(3))
    os.utime(future, (time.time() + 3600,) * 2)
    bridge = start_bridge(door, folder)
    assert "deleted: 2." in bridge.warnings[0]

    with left[0].open("ab") as old:
        old.write(b"\n")
    moved.rename(folder / "moved.ply")
    future.rename(folder / "future.ply")
    shutil.copy2(copied, folder / "copied.ply")
    (folder / "link.ply").symlink_to(file(frame_of(ADA)))
    left[1].write_bytes(file(junk()).read_bytes())
    assert bridge.next("scan", "reason") == ("replaced.ply", "no_face")
    assert count_left(bridge.stop()) == 4
    assert names(folder) == {"touched.ply", "moved.ply", "future.ply", "copied.ply", "link.ply"}


def test_time_spent_writing_counts_even_while_the_bridge_is_held_up(door, start_bridge, folder, file):
    door.configure(max_age_s=1)
    content, bridge = file(frame_of(ADA)).read_bytes(), start_bridge(door, folder)
    bridge.process.send_signal(signal.SIGSTOP)
    with (folder / "slow.ply").open("wb") as export:
        time.sleep(1.1)
        export.write(content)
    bridge.process.send_signal(signal.SIGCONT)
    assert bridge.next("reason") == ("late",)


def test_a_backlog_is_held_one_scan_at_a_time(door, start_bridge, folder):
    bridge = start_bridge(door, folder)
    idle_mb = peak_mb(bridge)
    bridge.process.send_signal(signal.SIGSTOP)
    for number in range(40):  # of 3.6 MB each. Every other one proves to be cut off only at its end.
        write_ply(path := folder / f"{number}.ply", np.ones((300_000, 3)), [])
        path.write_bytes(path.read_bytes()[: -1 if number % 2 else None])
    bridge.process.send_signal(signal.SIGCONT)
    assert {bridge.next("scan")[0] for _ in range(40)} == {f"{number}.ply" for number in range(40)}
    assert peak_mb(bridge) - idle_mb < 40
    assert (bridge.stop(), names(folder)) == ("", set())


def test_huge_files_cost_little_memory_and_the_bridge_goes_on(door, start_bridge, folder, file):
    with (folder / "earlier.ply").open("wb") as earlier:
        earlier.truncate(500_000_000)
    bridge = start_bridge(door, folder)
    (folder / "huge.obj").write_bytes(b"v 1 2 3\n" * 8_000_000)
    assert bridge.next("detail")[0].endswith("too large: more than 2,000,000 vertices")
    assert peak_mb(bridge) < 250
    file(frame_of(ADA)).rename(folder / "scan.ply")
    assert bridge.next("person") == ("Ada",)
    door.expect_pulse()


def test_when_the_kernel_drops_events_each_mesh_is_still_taken_or_counted(door, start_bridge, folder, file):
    bridge = start_bridge(door, folder)
    content = file(junk()).read_bytes()
    # It is refused for its time now, and its time is good when the folder is listed again.
    os.utime(future := file(frame_of(ADA)), (time.time() + 3600,) * 2)
    future.rename(folder / "future.ply")
    assert count_left(bridge.process.stderr.readline()) == 1
    os.utime(folder / "future.ply")  # which the bridge is not told of
    with (folder / "open.ply").open("wb", buffering=0) as export:
        export.write(content)
        file(junk()).rename(folder / "first.ply")
        assert bridge.next("scan") == ("first.ply",)
        bridge.process.send_signal(signal.SIGSTOP)
        (folder / "before.ply").write_bytes(content)
        for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2):
            (folder / "noise").touch()
            (folder / "noise").unlink()
    (folder / "unseen.ply").write_bytes(content)
    os.utime(old := file(frame_of(ADA)), (0, 0))
    old.rename(folder / "old.ply")
    bridge.process.send_signal(signal.SIGCONT)
    assert {bridge.next("scan")[0] for _ in range(3)} == {"open.ply", "before.ply", "unseen.ply"}
    file(junk()).rename(folder / "last.ply")
    assert bridge.next("scan") == ("last.ply",)
    assert (count_left(bridge.stop()), names(folder)) == (2, {"future.ply", "old.ply"})


def test_a_mesh_that_is_never_seen_to_close_does_not_stay(folder, file, monkeypatch):
    monkeypatch.setattr("appliance.bridges.folder._UNCLOSED_S", 0.2)
    with watching(folder) as watch:
        bridge = FolderBridge(watch, Scanner(folder.parent / "absent.sock"), Unit.MM, pytest.fail)
        (folder / "linked.ply").hardlink_to(file(junk()))
        assert (next(bridge.outcomes()).scan, names(folder)) == ("linked.ply", set())


def test_a_paired_bridge_outlives_bad_files_and_an_absent_daemon(make_site, start_bridge, folder, file):
    with socket.create_server(("127.0.0.1", 0)) as free:
        site = make_site(listen=f"tcp://127.0.0.1:{free.getsockname()[1]}")
    site.run("scanner", "pair", "porch", pairing := folder.parent / "porch.json")
    bridge = start_bridge(site, folder, "--pairing", pairing, "--units", "m")
    file(frame_of(ADA), per_mm=0.001).rename(folder / "early.ply")
    assert bridge.next("reason") == ("not_ready",)
    (folder / os.fsdecode(b"bad\xff.ply")).write_text("ply\n")
    site.ready().enrol("Ada", ADA)
    assert bridge.next("reason") == ("bad_scan",)
    site.expect_no_command()
    file(frame_of(ADA), per_mm=0.001).rename(folder / "scan.ply")
    assert bridge.next("person") == ("Ada",)
    assert (bridge.stop(), names(folder)) == ("", set())


def test_one_bridge_has_a_folder_until_the_folder_goes(door, start_bridge, folder):
    bridge = start_bridge(door, folder)
    assert "another bridge" in door.run("bridge", folder).stderr
    folder.rmdir()
    assert bridge.process.wait() == 2


def test_the_unit_is_never_guessed(make_site, folder):
    site = make_site()
    result = site.run("bridge", folder)
    assert (result.exit_code, "config set scanner.unit" in result.stderr) == (2, True)
    assert facelatch("bridge", folder, "--units", "mm").exit_code == 2
