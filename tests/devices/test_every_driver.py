"""What holds for every board."""

import errno
import logging
import math
import os
from contextlib import closing

import pytest
import serial

from appliance.config.schema import Driver, RelayConfig
from appliance.devices import connect_relay
from appliance.devices.port import PortBusy
from appliance.devices.relay import RelayError
from appliance.sim.boards import BOARDS

answering = pytest.mark.parametrize("driver", [Driver.MODBUS, Driver.NUMATO])


@pytest.fixture(params=list(BOARDS))
def driver(request):
    return request.param


@pytest.fixture
def config(driver, tmp_path):
    return RelayConfig(driver, tmp_path / "port")


@pytest.fixture
def board(config):
    with closing(BOARDS[config.driver](config.port)) as board:
        yield board


@pytest.fixture
def relay(config, board):
    with closing(connect_relay(config)) as relay:
        yield relay


def test_each_channel_switches_alone(board, relay):
    relay.switch(1, 60)
    relay.switch(8, math.inf)
    relay.switch(1, 0)
    relay.check()
    assert [channel for channel in range(1, 9) if board.is_on(channel)] == [8]
    assert [(c.channel, c.on) for c in board.take_commands()][:3] == [(1, True), (8, True), (1, False)]


@pytest.mark.parametrize("on_s", [math.nan, -1])
def test_a_senseless_time_locks(board, relay, on_s):
    relay.switch(1, on_s)
    assert [command.on for command in board.take_commands()] == [False]


def test_a_missing_port_or_a_plain_file_is_named(config):
    with pytest.raises(RelayError, match=f"{config.port}: no such port"):
        connect_relay(config)
    config.port.touch()
    with pytest.raises(RelayError, match=f"{config.port}: cannot be used as a serial port"):
        connect_relay(config)


def test_a_forbidden_port_says_so(config, monkeypatch):
    def forbid(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch:  # file modes would not stop root
        patch.setattr(os, "open", forbid)
        with pytest.raises(RelayError, match=f"{config.port}: no permission"):
            connect_relay(config)


def test_a_port_has_one_driver(config, relay):
    with pytest.raises(PortBusy, match=f"{config.port}: the port is busy"):
        connect_relay(config)


def test_an_unplugged_board_is_noticed_and_comes_back_with_nothing_queued(config, board, relay):
    relay.check()
    board.close()
    with pytest.raises(RelayError, match=str(config.port)):
        relay.check()
    with pytest.raises(RelayError, match=str(config.port)):
        relay.switch(1, 60)
    relay.close()
    board.plug_in()
    with closing(connect_relay(config)) as again:
        again.switch(1, 0)
    assert [command.on for command in board.take_commands()] == [False]


def test_a_stuck_port_takes_no_on_and_drops_what_it_holds(board, relay, monkeypatch):
    dropped = []
    monkeypatch.setattr(serial.Serial, "out_waiting", 4)
    monkeypatch.setattr(serial.Serial, "reset_output_buffer", lambda _: dropped.append(True))
    monkeypatch.setattr("appliance.devices.port._TIMEOUT_S", 0)
    with pytest.raises(RelayError, match="stopped sending"):
        relay.switch(1, 60)
    assert dropped
    assert board.take_commands() == []


@answering
@pytest.mark.parametrize(("fault", "words"), [("silent", "does not answer"), ("garbage", "garbled")])
def test_silence_and_garbage_are_faults(board, relay, fault, words):
    board.fault = fault
    for call in (relay.check, lambda: relay.switch(1, 0), lambda: relay.switch(1, 60)):
        with pytest.raises(RelayError, match=f"{board.port}: .*{words}"):
            call()
    assert not board.is_on()


@answering
@pytest.mark.parametrize("fault", ["silent", "garbage"])
def test_one_glitch_is_forgiven_in_a_read_or_an_off(board, relay, fault):
    relay.switch(1, 60)
    board.glitches = [fault]
    relay.check()
    board.glitches = [fault]
    relay.switch(1, 0)
    assert not board.is_on()


@pytest.mark.parametrize(("driver", "requests"), [(Driver.MODBUS, 1), (Driver.NUMATO, 2)])
def test_an_unconfirmed_on_is_undone_and_never_repeated(board, relay, requests):
    board.glitches = ["garbage"] * requests
    with pytest.raises(RelayError):
        relay.switch(1, 60)
    assert [command.on for command in board.take_commands()] == [True, False]


@answering
@pytest.mark.parametrize(
    ("on_s", "words"), [(0, "is on, but should be off"), (60, "is off, but should be on")]
)
def test_a_coil_that_is_not_as_told_is_a_fault(board, relay, on_s, words):
    relay.switch(2, on_s)
    board.set_coil(3, True)  # not ours
    relay.check()
    board.set_coil(2, not on_s)
    with pytest.raises(RelayError, match=f"relay 2 {words}"):
        relay.check()


@pytest.mark.parametrize(
    ("driver", "journal"),
    [
        (Driver.SIMULATED, ["simulated relay on (channel 1)", "simulated relay off (channel 2)"]),
        (Driver.NONE, []),
    ],
)
def test_the_drivers_with_no_board(driver, journal, caplog):
    with caplog.at_level(logging.DEBUG), closing(connect_relay(RelayConfig(driver))) as relay:
        relay.switch(1, 3)
        relay.switch(2, 0)
        relay.check()
        assert not relay.closed_inputs()
    assert caplog.messages == journal
