from contextlib import closing

import pytest
import serial

from appliance.config.schema import Driver, RelayConfig
from appliance.devices import connect_relay
from appliance.devices.relay import RelayError
from appliance.sim.boards import NumatoBoard


@pytest.fixture
def board(tmp_path):
    with closing(NumatoBoard(tmp_path / "port")) as board:
        yield board


@pytest.fixture
def relay(board):
    with closing(connect_relay(RelayConfig(Driver.NUMATO, board.port))) as relay:
        yield relay


@pytest.mark.parametrize("echoes", [True, False])
@pytest.mark.parametrize("prompt", [b">", b""])
def test_the_bytes_on_the_wire(board, relay, echoes, prompt):
    board.echoes, board.prompt = echoes, prompt
    relay.switch(1, 3)
    relay.switch(1, 0)
    assert list(board.requests) == [b"relay on 0\r", b"relay read 0\r", b"relay off 0\r", b"relay read 0\r"]


def test_an_echo_is_not_taken_for_an_answer(board, relay, monkeypatch):
    monkeypatch.setattr(board, "_answer", lambda _: b"relay on 0\n\r>")
    with pytest.raises(RelayError, match="garbled"):
        relay.switch(1, 3)


def test_it_locks_after_a_modem_probe_left_half_a_line(board, relay):
    board.set_coil(1, True)
    with serial.Serial(str(board.port)) as prober:
        prober.write(b"AT+GCAP")
    relay.switch(1, 0)
    assert not board.is_on()
