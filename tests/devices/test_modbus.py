import math
import random
from contextlib import closing
from dataclasses import dataclass

import pytest
from pymodbus.framer import FramerRTU

from appliance.config.schema import Driver, RelayConfig
from appliance.devices import connect_relay
from appliance.devices.modbus import ModbusRelay
from appliance.devices.relay import CHECK_S, RelayError
from appliance.sim.boards import ModbusBoard


@dataclass
class Clock:
    now_s: float = 0.0

    def __call__(self):
        return self.now_s


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def board(tmp_path, clock):
    with closing(ModbusBoard(tmp_path / "port", clock)) as board:
        yield board


@pytest.fixture
def relay(board, clock):
    with closing(ModbusRelay(RelayConfig(Driver.MODBUS, board.port), clock)) as relay:
        yield relay


def connect(board, **settings):
    return closing(connect_relay(RelayConfig(Driver.MODBUS, board.port, **settings)))


def sealed(text):
    frame = bytes.fromhex(text)
    return frame + FramerRTU.compute_CRC(frame).to_bytes(2, "big")


def run(relay, clock, for_s, step_s=CHECK_S):
    for _ in range(round(for_s / step_s)):
        clock.now_s += step_s
        relay.check()


def test_the_bytes_on_the_wire(board):
    with connect(board) as relay:
        relay.switch(1, 0.7)
        relay.switch(1, 0)
        relay.check()
        relay.closed_inputs()
    assert [request.hex(" ").upper() for request in board.requests] == [
        "01 03 10 00 00 01 80 CA",
        "01 05 02 00 00 07 8D B0",
        "01 05 00 00 00 00 CD CA",
        "01 01 00 00 00 01 FD CA",
        "01 02 00 00 00 08 79 CC",
    ]


def test_the_makers_example_reply(board, relay, monkeypatch):
    relay.switch(8, 0)
    monkeypatch.setattr(board, "_answer", lambda _: bytes.fromhex("01 01 01 41 91 B8"))
    assert relay.coils_on() == {1, 7}


def test_bits_past_those_asked_for_are_ignored(board, relay, monkeypatch):
    monkeypatch.setattr(board, "_answer", lambda _: sealed("01 01 01 FE"))
    assert relay.coils_on() == set()


@pytest.mark.parametrize("channels", [1, 2, 4, 8])
def test_a_board_of_any_size_works_up_to_its_last_channel(tmp_path, channels):
    with closing(ModbusBoard(tmp_path / "port", channels=channels)) as board:
        config = RelayConfig(Driver.MODBUS, board.port, channel=channels)
        board.set_input(channels, True)
        with closing(connect_relay(config, inputs=[channels])) as relay:
            relay.check()
            relay.switch(channels, 60)
            relay.check()
            assert relay.coils_on() == relay.closed_inputs() == {channels}
        board.set_mode(channels, 1)
        with pytest.raises(RelayError, match="linkage"):
            connect_relay(config)


def test_a_relay_or_an_input_that_the_board_lacks_is_a_fault(tmp_path):
    """Read as open, a missing fire input could unlock the door."""
    with (
        closing(ModbusBoard(tmp_path / "port", channels=4)) as board,
        closing(connect_relay(RelayConfig(Driver.MODBUS, board.port), inputs=[1, 5])) as relay,
    ):
        relay.watch_every_input()
        with pytest.raises(RelayError, match="cannot read inputs up to number 5"):
            relay.closed_inputs()
        with pytest.raises(RelayError, match="cannot put relay 5 off"):
            relay.switch(5, 0)


@pytest.mark.parametrize("restarts_timer", [True, False])
def test_restating_a_coil_neither_stretches_its_time_nor_is_a_fault(board, relay, clock, restarts_timer):
    board.restarts_timer = restarts_timer
    rng = random.Random(0)
    for on_s in [rng.uniform(0.2, 12) for _ in range(5)]:
        until_s = clock.now_s + on_s
        relay.switch(1, on_s)
        while clock.now_s < until_s + 2:
            clock.now_s += rng.uniform(0.01, CHECK_S)
            left_s = until_s - clock.now_s
            assert board.is_on() == (left_s > 0) or -0.1 <= left_s <= 0
            relay.check()
            if rng.random() < 0.4:
                relay.switch(1, max(left_s, 0))


def test_a_restated_hold_has_no_gap_and_still_ends_behind_a_dead_host(board, relay, clock):
    for _ in range(10):
        relay.switch(1, math.inf)
        for _ in range(3):
            clock.now_s += CHECK_S
            assert board.is_on()
            relay.check()
    clock.now_s += 2
    assert not board.is_on()


@pytest.mark.parametrize("on_s", [math.inf, 60, 0])
def test_restating_does_not_hide_a_coil_that_disobeys(board, relay, clock, on_s):
    def restate_and_check():
        for _ in range(3):
            relay.switch(1, on_s)
            run(relay, clock, CHECK_S)

    restate_and_check()
    board.set_mode(1, 1)
    board.set_input(1, not on_s)
    with pytest.raises(RelayError, match="should be"):
        restate_and_check()


def test_the_address_is_the_configs(board):
    board.address = 7
    with pytest.raises(RelayError, match="does not answer"):
        connect(board)
    with connect(board, address=7) as relay:
        relay.check()


@pytest.mark.parametrize(
    ("on_s", "pulse_s"),
    [(1e-9, 0.1), (0.3, 0.3), (1.1, 1.1), (2.91, 3), (120, 120), (4000, 2), (math.inf, 2)],
)
def test_every_on_is_a_pulse_that_the_board_ends(board, relay, clock, on_s, pulse_s):
    relay.switch(1, on_s)
    assert [command.pulse_s for command in board.take_commands()] == [pulse_s]
    assert board.is_on()
    clock.now_s = pulse_s
    assert not board.is_on()


@pytest.mark.parametrize("early_s", [-0.15, 0, 0.15])
def test_the_end_of_a_pulse_is_no_fault_and_is_not_renewed(board, relay, clock, early_s):
    relay.switch(1, 3)
    board.set_coil(1, True)
    run(relay, clock, 3 - early_s, step_s=0.05)
    board.set_coil(1, False)
    run(relay, clock, 1, step_s=0.05)
    assert len(board.take_commands()) == 1


def test_a_pulse_that_does_not_end_is_a_fault(board, relay, clock):
    relay.switch(1, 3)
    board.set_coil(1, True)
    with pytest.raises(RelayError, match="should be off"):
        run(relay, clock, 4)


def test_an_endless_on_is_renewed_until_it_is_put_off(board, relay, clock):
    relay.switch(1, math.inf)
    for _ in range(80):
        clock.now_s += 0.125
        assert board.is_on()
        relay.check()
    assert [command.pulse_s for command in board.take_commands()] == [2] * 21
    relay.switch(1, 0)
    run(relay, clock, 3)
    assert [command.on for command in board.take_commands()] == [False]


def test_a_time_too_long_for_one_pulse_still_ends(board, relay, clock):
    relay.switch(1, 3278)
    run(relay, clock, 3)
    clock.now_s = 3277.5
    assert board.is_on()
    clock.now_s = 3278.1
    assert not board.is_on()


@pytest.mark.parametrize("on_s", [math.inf, 3])
def test_a_board_whose_timer_does_not_restart_is_pulsed_again(board, relay, clock, on_s):
    board.restarts_timer = False
    relay.switch(1, 3)
    run(relay, clock, 2)
    relay.switch(1, on_s)
    for _ in range(20):
        run(relay, clock, CHECK_S)
        assert board.is_on() == (clock.now_s < 2 + on_s)


def test_a_held_coil_that_stays_off_is_a_fault(board, relay, clock):
    relay.switch(1, math.inf)
    run(relay, clock, 5)
    board.set_mode(1, 1)
    with pytest.raises(RelayError, match="should be on"):
        run(relay, clock, 2 * CHECK_S)


@pytest.mark.parametrize(("mode", "name"), [(1, "linkage"), (2, "toggle"), (9, "an unknown")])
@pytest.mark.parametrize("registers", [8, 2])
def test_a_channel_in_use_must_be_in_normal_mode(board, mode, name, registers):
    board.modes = [0] * registers
    board.set_mode(2, mode)
    with pytest.raises(RelayError, match=f"relay 2 is in {name} mode.*0x1001"):
        connect(board, alarm_channel=2)
    with connect(board):  # the refusal let go of the port
        assert board.take_commands() == []


def test_a_board_without_modes_is_fine(board):
    board.modes = []
    with connect(board) as relay:
        relay.check()


@pytest.mark.parametrize("reply", [b"", b"\xff" * 21, sealed("01 83 04")])
def test_a_mode_check_that_fails_is_not_a_board_without_modes(board, monkeypatch, reply):
    monkeypatch.setattr(board, "_answer", lambda _: reply)
    with pytest.raises(RelayError):
        connect(board)


def test_inputs(board, relay):
    assert relay.closed_inputs() == set()
    board.set_input(1, True)
    board.set_input(8, True)
    board.glitches = ["garbage"]  # its last bytes are still there at the second try
    assert relay.closed_inputs() == {1, 8}
    board.has_inputs = False
    with pytest.raises(RelayError, match="cannot read inputs"):
        relay.closed_inputs()


@pytest.mark.parametrize(
    "reply",
    [
        sealed("01 02 01 01")[:-1] + b"\0",
        sealed("01 02 01 01")[:-1],
        sealed("02 02 01 01"),
        sealed("01 01 01 01"),
        sealed("01 02 02 01"),
        sealed("01 02 01"),
    ],
    ids=["crc", "cut short", "address", "function", "count", "no data"],
)
def test_a_wrong_reply_is_never_read_as_inputs(board, relay, monkeypatch, reply):
    monkeypatch.setattr(board, "_answer", lambda _: reply)
    with pytest.raises(RelayError, match="garbled"):
        relay.closed_inputs()


def test_a_wrong_echo_is_a_fault(board, relay, monkeypatch):
    monkeypatch.setattr(board, "_answer", lambda _: sealed("01 05 02 00 00 08"))
    with pytest.raises(RelayError, match="garbled"):
        relay.switch(1, 0.7)
