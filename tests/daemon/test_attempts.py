"""Scans through the real daemon. The `staffed` fixture fails a test that moves the relay unexpectedly."""

import json
import re
import signal
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
import zmq

from appliance.protocol import wire
from appliance.protocol.arrays import pack
from appliance.protocol.connection import RequestRefused, connect
from appliance.protocol.messages import Begin, Begun, Decision, Frame
from appliance.protocol.operator import Operator
from appliance.scan.units import Unit
from appliance.sim.frames import frame_of, scan_of
from tests.site import ADA, BO, CY, STRANGER, junk


def exchange(attempt, frame):
    attempt.send(frame, time.monotonic())
    decision = attempt.decision()
    return decision.reason, decision.over


def test_an_enrolled_person_gets_one_pulse_and_one_event(staffed):
    decision = staffed.present(frame_of(BO))
    assert (decision.granted, decision.person, decision.over) == (True, "Bo", True)
    staffed.expect_pulse()
    assert staffed.new_events() == [("granted", "Bo", "granted")]


def test_a_stranger_is_denied(staffed):
    assert not staffed.present(frame_of(STRANGER)).granted
    assert staffed.new_events() == [("denied", None, "no_match")]


def test_a_badge_is_compared_with_its_holder_alone(staffed):
    assert staffed.present(frame_of(ADA), badge="7").reason == "no_match"
    assert staffed.present(frame_of(ADA), badge="07").reason == "unknown_badge"
    with pytest.raises(RequestRefused, match="cannot be a badge"):
        staffed.present(frame_of(ADA), badge="")
    assert staffed.present(frame_of(ADA), badge="007").person == "Ada"
    staffed.expect_pulse()


def test_the_declared_unit_is_never_second_guessed(staffed):
    scan = scan_of(ADA, 1)
    assert not staffed.present(pack(scan.vertices / 10, scan.faces, Unit.MM)).granted
    assert staffed.present(pack(scan.vertices / 1000, scan.faces, Unit.M)).granted
    staffed.expect_pulse()


def test_damaged_arrays_are_denied(staffed):
    assert staffed.present(pack([[1, 2, 3]], [[0, 0, 9]], Unit.MM)).reason == "bad_scan"
    assert "bad face index" in next(staffed.operator.log(last=1)).detail


def test_an_exact_repeat_opens_nothing(staffed):
    frame = frame_of(ADA)
    assert staffed.present(frame).granted
    staffed.expect_pulse()
    assert staffed.present(frame).reason == "repeated"


@pytest.mark.parametrize("age_s", [11, -60])
def test_a_frame_from_long_ago_or_from_the_future_opens_nothing(staffed, age_s):
    assert staffed.scanner.present(frame_of(ADA), time.monotonic() - age_s).reason == "late"


def test_the_clocks_need_not_agree(staffed):
    scanner = replace(staffed.scanner, clock=lambda: time.monotonic() - 1e6)
    assert scanner.present(frame_of(ADA), scanner.clock()).granted
    staffed.expect_pulse()


def test_someone_who_lingers_gets_one_unlock(staffed):
    with staffed.scanner.attempt() as attempt:
        assert exchange(attempt, junk()) == ("no_face", False)
        assert exchange(attempt, frame_of(ADA)) == ("granted", True)
        assert exchange(attempt, frame_of(ADA)) == ("attempt_over", True)
    staffed.expect_pulse()
    assert staffed.new_events() == [("granted", "Ada", "granted")]


def test_someone_who_lingers_collects_no_more_tries(staffed):
    with staffed.scanner.attempt() as attempt:
        tries = [exchange(attempt, frame_of(STRANGER)) for _ in range(3)]
        assert tries == [("no_match", False), ("no_match", False), ("no_match", True)]
        assert exchange(attempt, frame_of(ADA)) == ("attempt_over", True)
    assert staffed.new_events() == [("denied", None, "no_match")]


def test_of_the_frames_that_wait_only_the_newest_is_judged(staffed):
    with connect(staffed.config.sockets.scanner, timeout_s=10) as line:

        def begin():
            """Its reply also shows that the daemon has all that was sent before."""
            line.send(Begin())
            return line.receive(Begun).attempt

        token = begin()
        staffed.signal_worker(signal.SIGSTOP)
        for frame, last in [(junk(), False), (frame_of(ADA), False), (junk(), True)]:
            line.send(Frame(token, Unit.MM, 0, last), [frame])
            begin()
        staffed.signal_worker(signal.SIGCONT)
        assert [line.receive(Decision).reason for _ in range(3)] == ["no_face", "superseded", "no_face"]
    assert staffed.new_events() == [("denied", None, "no_face")]


def test_a_removed_person_is_out_at_once_and_may_enrol_again(staffed):
    staffed.enrol("Cy", CY)
    assert staffed.present(frame_of(CY)).person == "Cy"
    staffed.expect_pulse()
    staffed.operator.remove("cy")
    assert staffed.present(frame_of(CY)).reason == "no_match"
    staffed.enrol("Cyril", CY)


def test_what_cannot_be_logged_does_not_unlock(staffed):
    with closing(sqlite3.connect(staffed.config.store.path)) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        assert staffed.present(frame_of(ADA)).reason == "store_fault"
    staffed.expect_no_command()
    assert staffed.present(frame_of(ADA)).granted
    staffed.expect_pulse()
    assert staffed.operator.status().ready


def test_with_the_relay_gone_a_match_is_denied_and_never_made_good(staffed):
    staffed.board.close()
    staffed.wait_for("fault: relay_fault")
    assert staffed.present(frame_of(ADA)).reason == "relay_fault"
    assert list(staffed.operator.status().faults) == ["relay_fault"]
    staffed.board.plug_in()
    staffed.wait_for("mended: relay_fault")
    assert staffed.board.next_command().on is False
    assert ("denied", "Ada", "relay_fault") in staffed.new_events()


def test_the_scanners_socket_does_none_of_the_operators_work(staffed):
    with pytest.raises(RequestRefused, match="breaks the protocol"):
        Operator(staffed.config.sockets.scanner).remove("Ada")
    assert len(staffed.operator.people()) == 2


def test_a_sender_with_only_pyzmq_is_understood_and_told_no_score(staffed):
    frame = frame_of(STRANGER)
    with (
        wire.endpoint(staffed.config.sockets.scanner) as address,
        zmq.Context() as context,
        context.socket(zmq.REQ) as socket,
    ):
        socket.rcvtimeo, socket.linger = 10_000, 0
        socket.connect(address)

        def ask(*arrays, **header):
            socket.send_multipart([b"facelatch/1", json.dumps(header).encode(), *arrays])
            return json.loads(socket.recv_multipart()[1])

        assert ask(type="unlock")["reason"] == "bad_message"
        header = {"type": "frame", "unit": "mm", "captured_after_s": 0, "last": True}
        assert ask(frame.vertices, b"", attempt="made up", **header)["reason"] == "attempt_over"
        reply = ask(frame_of(STRANGER).vertices, frame.faces, attempt=ask(type="begin")["attempt"], **header)
    assert reply["reason"] == "no_match"
    assert set(reply) == {"type", "granted", "person", "reason", "message", "over"}


def test_the_manuals_example_opens_the_door(staffed):
    manual = (Path(__file__).parents[2] / "docs/integrate/protocol.md").read_text()
    example = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], example)
    scan = scan_of(ADA, 2)
    frames = [(scan.vertices / 1000, scan.faces, time.monotonic())]
    assert example["approach"](staffed.config.sockets.scanner, frames).person == "Ada"
    staffed.expect_pulse()
