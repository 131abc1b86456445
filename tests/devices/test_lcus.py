from contextlib import closing
from types import SimpleNamespace

import pytest

from appliance.config.schema import Driver, RelayConfig
from appliance.devices import connect_relay, port
from appliance.sim.boards import LcusBoard


@pytest.fixture
def board(tmp_path):
    with closing(LcusBoard(tmp_path / "port")) as board:
        yield board


@pytest.mark.parametrize(
    ("channel", "expected"), [(1, ["a0 01 01 a2", "a0 01 00 a1"]), (2, ["a0 02 01 a3", "a0 02 00 a2"])]
)
def test_the_bytes_on_the_wire(board, channel, expected):
    with closing(connect_relay(RelayConfig(Driver.LCUS, board.port))) as relay:
        relay.switch(channel, 3)
        relay.switch(channel, 0)
    assert [command.data.hex(" ") for command in board.take_commands()] == expected


def test_an_off_has_the_long_gap_on_both_sides(board, monkeypatch):
    gaps_s = []
    monkeypatch.setattr(port, "time", SimpleNamespace(monotonic=lambda: 0.0, sleep=gaps_s.append))
    steps = [(1, 0, 0.2), (1, 3, 0.01), (2, 3, 0.01), (1, 0, 0.2), (2, 0, 0.2), (1, 3, 0.2)]
    with closing(connect_relay(RelayConfig(Driver.LCUS, board.port))) as relay:
        for channel, on_s, _ in steps:
            relay.switch(channel, on_s)
    assert gaps_s == [gap_s for _, _, gap_s in steps]
