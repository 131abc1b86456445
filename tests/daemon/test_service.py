"""The daemon's life: start, stop, and faults in its parts."""

import fcntl
import os
import select
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from appliance.errors import Unreachable
from appliance.recognition.verdict import Capture
from appliance.sim.frames import frame_of
from appliance.store.database import open_store, read_store
from tests.site import ADA, BO, CY, has_trace, junk


def test_a_new_site_in_a_deep_folder_is_ready_private_and_alone(make_site):
    site = make_site("a deep folder/" * 12 + "é", forked=False).ready()
    health = site.operator.status()
    assert (health.ready, health.people, health.door.state) == (True, 0, "locked")
    assert {site.present(frame).reason for frame in (frame_of(ADA), junk())} == {"nobody_enrolled"}

    sockets = site.config.sockets
    paths = (sockets.folder, sockets.scanner, sockets.kiosk, sockets.events, sockets.operator)
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o750, 0o660, 0o660, 0o660, 0o600]
    assert "llvmlite" not in Path(f"/proc/{site.daemon.pid}/maps").read_text()

    command = [sys.executable, "-m", "appliance", "serve", "--config", site.config_path]
    second = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (second.returncode, "another daemon" in second.stderr) == (2, True)
    assert site.operator.status().ready
    site.expect_no_command()


def test_a_stop_locks_and_a_restart_copes_with_a_new_matcher_a_swapped_face_and_a_repeat(make_site):
    site = make_site(unlock_s=60).ready()
    site.enrol("Ada", ADA)
    site.enrol("Bo", BO)
    assert site.present(seen := frame_of(ADA)).granted
    with site.scanner.attempt() as left_open:
        left_open.send(junk(), time.monotonic())
        assert not left_open.decision().over
    with site.claiming("Bo"), site.scanner.attempt() as claimed:
        claimed.send(frame_of(ADA), time.monotonic())
        assert not claimed.decision().over
        assert site.stop() == 0
    assert [command.on for command in site.board.take_commands()] == [True, False]
    assert "Traceback" not in "".join(site.journal)
    with pytest.raises(Unreachable):
        site.operator.status()

    with open_store(site.config) as store, store.commit():
        made = store.people.face(1)
        store.people.captures.put(1, "older", [Capture(capture.surface, b"") for capture in made.captures])
    with closing(sqlite3.connect(site.config.store.path)) as db, db:
        db.execute("UPDATE captures SET sealed = (SELECT sealed FROM captures WHERE person_id = 1)")
    site.start(until="person 2's face is missing or was altered")
    site.wait_for("worker ready")
    assert site.present(seen).reason == "repeated"
    assert site.present(frame_of(ADA)).person == "Ada"
    assert not site.present(frame_of(BO)).granted
    kinds = " ".join(kind for kind, _, _ in site.new_events()[2:])
    assert kinds == "granted denied denied stopped started fault denied granted denied"
    with read_store(site.config) as store:
        assert store.people.face(1).matcher == made.matcher

    with site.claiming("Bo") as answer:
        site.present(frame_of(ADA))
        assert (result := answer()).answer == "could_not_tell"
    assert [result.reason] == list(site.operator.status().faults) == ["damaged_record"]
    site.operator.remove("Bo")
    assert site.operator.status().ready


def test_a_face_that_cannot_be_rebuilt_shuts_out_only_its_owner(staffed):
    staffed.enrol("Cy", CY)
    staffed.stop()
    with open_store(staffed.config) as store, store.commit():
        store.people.captures.put(2, "older", [Capture(b"no surface", b"")])
        made = store.people.face(3)
        store.people.captures.put(3, made.matcher, [Capture(made.captures[0].surface, b"cut off")])
    staffed.start(until="worker ready", unless=None)
    staffed.board.take_commands()
    assert [staffed.outcome(seed) for seed in (ADA, BO, CY)] == ["granted", "no_match", "no_match"]
    faults = staffed.operator.status().faults
    assert list(faults) == ["damaged_record"]
    assert all(f"person {number}'s face" in faults["damaged_record"] for number in (2, 3))


def test_a_hung_worker_denies_that_scan_and_is_replaced(make_site):
    site = make_site(deadline_s=2).ready()
    site.enrol("Ada", ADA)
    assert site.present(frame_of(ADA)).granted
    site.signal_worker(signal.SIGSTOP)
    with site.scanner.attempt() as attempt:
        attempt.send(junk(), time.monotonic())
        site.expect_pulse()  # the door relocks all the same
        assert attempt.decision().reason == "worker_fault"
    site.wait_for("mended: worker_fault")

    site.signal_worker(signal.SIGKILL)
    site.wait_for("mended: worker_fault")
    assert site.present(frame_of(ADA)).granted


def test_time_runs_out_for_queued_frames_and_for_attempts(make_site):
    site = make_site(max_age_s=0.2, timeout_s=2).ready()
    site.enrol("Ada", ADA)
    site.new_events()
    frame = frame_of(ADA)
    with site.scanner.attempt() as attempt:
        site.daemon.send_signal(signal.SIGSTOP)
        attempt.send(frame, time.monotonic())
        time.sleep(0.3)  # the frame ages in the socket
        site.daemon.send_signal(signal.SIGCONT)
        assert attempt.decision().reason == "late"
        time.sleep(2)  # and then the attempt does
        attempt.send(frame_of(ADA), time.monotonic())
        assert attempt.decision().reason == "attempt_over"
    assert site.new_events() == [("denied", None, "late")]
    site.expect_no_command()


def test_after_a_kill_the_worker_is_gone_and_the_next_start_locks(site):
    worker = os.pidfd_open(site.signal_worker(signal.SIGSTOP))
    site.daemon.kill()
    assert select.select([worker], [], [], 10)[0]
    os.close(worker)
    site.stop()
    with pytest.raises(Unreachable, match="no daemon answers"):
        site.operator.status()
    site.start(until="started")
    assert site.board.next_command().on is False


def test_without_its_store_it_serves_status_and_recovers(make_site):
    site = make_site()
    path = site.config.store.path
    away = path.rename(path.with_name("away"))
    site.start(until="store_fault")
    status = site.run("status", "--json")
    assert (status.exit_code, status.records[0]["ready"], status.records[0]["people"]) == (1, False, None)
    assert site.present(junk()).reason == "store_fault"
    assert not path.exists()
    away.rename(path)
    site.wait_for("worker ready")
    assert site.operator.status().ready


@pytest.mark.parametrize("stop", [signal.SIGQUIT, signal.SIGUSR1])
def test_no_signal_from_a_terminal_or_a_script_leaves_the_coil_on(make_site, stop):
    site = make_site(unlock_s=60).start_with_worker_stopped()
    assert site.operator.unlock().state == "unlocked"
    # Read from /proc, since the kernel drops Ctrl-Z anyway where the tests have no terminal.
    ignored = Path(f"/proc/{site.daemon.pid}/status").read_text().split("SigIgn:")[1].split()[0]
    assert int(ignored, 16) >> (signal.SIGTSTP - 1) & 1
    site.daemon.send_signal(stop)
    assert site.daemon.wait(60) == 0
    assert [command.on for command in site.board.take_commands()] == [False, True, False]


def test_a_journal_that_nobody_reads_does_not_hold_up_the_lock(make_site):
    site = make_site()
    unread, full = os.pipe()
    os.write(full, bytes(fcntl.fcntl(full, fcntl.F_GETPIPE_SZ)))
    command = [sys.executable, "-m", "appliance", "serve", "--config", site.config_path]
    with subprocess.Popen(command, stderr=full) as daemon:
        try:
            assert site.board.next_command(30).on is False
        finally:
            daemon.kill()
            os.close(unread)
            os.close(full)


def test_nobody_is_admitted_on_a_log_that_would_be_lost(staffed):
    store = staffed.config.store.path
    for path in (store, Path(f"{store}-wal")):
        away = path.rename(path.with_name("away"))
        assert staffed.present(frame_of(ADA)).reason == "store_fault"
        shutil.copy(away, path)
        assert staffed.present(frame_of(ADA)).reason == "store_fault"
        assert path.name in staffed.operator.status().faults["store_fault"]
        staffed.expect_no_command()
        away.rename(path)
        assert staffed.present(frame_of(ADA)).granted
        staffed.expect_pulse()


def test_an_erasure_that_a_reader_held_up_is_finished_later(staffed):
    staffed.enrol("Cy", CY)
    store = staffed.config.store.path
    with closing(sqlite3.connect(store)) as reader:
        reader.execute("BEGIN")
        (face,) = reader.execute("SELECT sealed FROM captures ORDER BY person_id DESC LIMIT 1").fetchone()
        result = staffed.run("remove", "Cy", "--yes", "--json")
        assert (result.exit_code, result.records[0]["reason"]) == (1, "not_erased")
        assert staffed.outcome(CY) == "no_match"
        assert "erasure" in staffed.operator.status().warnings
    assert staffed.operator.status().ready
    assert "erasure" not in staffed.operator.status().warnings
    assert not has_trace(store.parent, face)


def test_the_log_says_why_a_frame_was_late(staffed):
    for ahead_s, cause in ((-60, "max_age_s"), (60, "future")):
        assert staffed.scanner.present(frame_of(ADA), time.monotonic() + ahead_s).reason == "late"
        (event,) = staffed.operator.log(1)
        assert cause in event.detail
