"""The lock's loop, on the real driver and a simulated board."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from queue import SimpleQueue

import pytest

from appliance.access.door import Door
from appliance.access.records import DoorMode
from appliance.config.schema import Config, DoorConfig, Driver, RelayConfig
from appliance.daemon.door.lock_thread import LockThread
from appliance.reasons import Reason
from appliance.sim.boards import BOARDS, LcusBoard, ModbusBoard
from tests.site import wait_until


@pytest.fixture
def board(tmp_path):
    with closing(LcusBoard(tmp_path / "port")) as board:
        yield board


@contextmanager
def running(board, unlock_s, driver=Driver.LCUS):
    """The lock, and a function that waits for its next report: a fault, or "" when it is mended."""
    reports, board.records_repeats = SimpleQueue(), False
    config = Config(RelayConfig(driver, board.port), store=None, sockets=None)
    door = Door(DoorConfig(unlock_s=unlock_s), 0)
    lock = LockThread(config, door, time.monotonic, lambda *note: reports.put(note[-1]), lambda _: None)
    with ThreadPoolExecutor() as thread:
        loop = thread.submit(lock.run)
        try:
            yield lock, lambda: reports.get(timeout=10)
        finally:
            lock.stop()
        loop.result()


def commands(board):
    return [command.on for command in board.take_commands()]


def test_it_locks_at_the_start_after_the_time_and_at_the_stop(board):
    with running(board, unlock_s=0.2) as (lock, _):
        lock.unlock(Door.released, math.inf).result()
        assert [board.next_command().on for _ in range(3)] == [False, True, False]
        board.record_next()
    assert commands(board) == [False]


@pytest.mark.parametrize("driver", BOARDS)
def test_a_coil_that_missed_its_off_is_told_again(tmp_path, driver):
    with closing(BOARDS[driver](tmp_path / "port")) as board, running(board, 60, driver):
        board.records_repeats = True
        assert [board.next_command().on for _ in range(2)] == [False, False]
        board.set_coil(1, True)
        wait_until(lambda: not board.is_on())


def test_a_lockdown_sends_an_off_even_to_a_door_that_seems_locked(board, monkeypatch):
    monkeypatch.setattr(LockThread, "_restate", lambda *_: None)
    with running(board, unlock_s=60) as (lock, _):
        board.next_command()
        board.set_coil(1, True)
        lock.adjust(lambda door, _: door.in_mode(DoorMode.LOCKDOWN)).result()
        assert not board.is_on()


def test_a_stop_cuts_an_unlock_short(board):
    with running(board, unlock_s=60) as (lock, _):
        lock.unlock(Door.released, math.inf).result()
    assert commands(board) == [False, True, False]


def test_a_late_unlock_is_not_sent(board):
    with running(board, unlock_s=60) as (lock, _):
        assert lock.unlock(Door.released, time.monotonic()).exception().reason is Reason.LATE
    assert True not in commands(board)


def test_an_unlock_that_could_not_be_sent_is_not_sent_later(board):
    board.close()
    with running(board, unlock_s=60) as (lock, next_report):
        assert lock.unlock(Door.released, math.inf).exception().reason is Reason.RELAY_FAULT
        assert str(board.port) in next_report()
        board.plug_in()
        assert next_report() == ""
    assert commands(board) == [False]


def test_a_board_that_vanishes_in_mid_pulse_is_locked_when_it_is_back(board):
    with running(board, unlock_s=60) as (lock, next_report):
        lock.unlock(Door.released, math.inf).result()
        board.close()
        assert next_report() != ""
        assert lock.adjust(lambda door, _: door).result().state == "unknown"
        board.plug_in()
        assert next_report() == ""
        assert commands(board) == [False, True, False]


@pytest.mark.parametrize("mode", [DoorMode.HOLD_OPEN, DoorMode.LOCKDOWN])
def test_a_board_that_fails_under_an_order_loses_a_hold_and_keeps_a_lockdown(tmp_path, mode):
    def step(door, _):
        board.fault = "silent"
        return door.in_mode(mode)

    with (
        closing(ModbusBoard(tmp_path / "port")) as board,
        running(board, 60, Driver.MODBUS) as (lock, report),
    ):
        lock.unlock(Door.released, math.inf).result()
        if mode is DoorMode.HOLD_OPEN:
            assert lock.unlock(step, math.inf).exception().reason is Reason.RELAY_FAULT
        else:
            assert lock.adjust(step).result().mode is mode
        assert "does not answer" in report()
        board.fault = None
        assert report() == ""
        assert (board.is_on(), lock.status.mode) == (False, "lockdown" if mode == "lockdown" else "normal")
