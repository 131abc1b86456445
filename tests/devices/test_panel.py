import binascii
import os
import random
from contextlib import ExitStack, closing
from queue import SimpleQueue
from threading import Event, Thread

import osdp
import pytest
import serial
from osdp._marshal import encode_command

from appliance.access.cards import card_of
from appliance.config.schema import OsdpConfig
from appliance.devices.panel import Panel
from appliance.reasons import Reason
from appliance.sim.panel import SimulatedPanel
from tests.site import wait_until

KEY = bytes(range(1, 17))
OTHER_KEY = bytes(range(2, 18))
CARD = card_of("12:3456", 26)
NEXT_CARD = card_of("12:789", 26)
PATIENCE_S = 20


def reason(sent):
    return sent.exception(PATIENCE_S).reason


def sealed(control, body):
    """A command for address 0, with its CRC."""
    packet = bytes([0x53, 0, len(body) + 7, 0, control]) + body
    return packet + binascii.crc_hqx(packet, 0x1D0F).to_bytes(2, "little")


def green(**fields):
    """As libosdp's C layer takes it, since its classes refuse some that a panel may send."""
    params = {"control_code": 1, "on_count": 1, "off_count": 0, "on_color": 2, "off_color": 0}
    return {"command": osdp.CommandId.LED, "reader": 0, "led_number": 0, "permanent": params | fields}


class Bench:
    """A reader whose clock moves only when a test moves it."""

    def __init__(self, port, stack):
        self.port = port
        self.stack = stack
        self.now_s = 0.0
        self.reports = []

    def plug_in(self, key=KEY, address=0):
        self.panel = self.stack.enter_context(closing(SimulatedPanel(self.port, key, address)))

    def start(self, key=KEY, **settings):
        config = OsdpConfig(port=self.port, **settings)
        self.reader = Panel(config, key, lambda: self.now_s, self.reports.append)
        self.thread = Thread(target=self.reader.run, daemon=True)
        self.thread.start()
        self.stack.callback(self.thread.join, PATIENCE_S)
        self.stack.callback(self.reader.stop)

    def wait_online(self):
        wait_until(lambda: self.reports[-1:] == [None])

    def send(self, card=CARD, fresh_s=1):
        return self.reader.send(card, self.now_s + fresh_s)

    def only_a_new_card_arrives(self):
        wait_until(lambda: self.send(NEXT_CARD).exception(PATIENCE_S) is None)
        assert set(self.panel.take_cards()) == {(NEXT_CARD, 26)}

    def command(self, command):
        statuses = SimpleQueue()
        self.submit(command, statuses.put)
        return osdp.CompletionStatus(statuses.get(timeout=PATIENCE_S))

    def submit(self, command, on_status):
        controller = self.panel.controller
        wait_until(lambda: controller.is_sc_active(0))
        with controller.lock:
            controller.ctx.set_command_completion_callback(lambda _pd, _command, status: on_status(status))
            controller.ctx.submit_command(
                0, command if isinstance(command, dict) else encode_command(command)
            )


@pytest.fixture
def bench(tmp_path):
    with ExitStack() as stack:
        yield Bench(tmp_path / "port", stack)


@pytest.fixture
def online(bench):
    bench.plug_in()
    bench.start()
    bench.wait_online()
    return bench


@pytest.mark.parametrize("bits", [26, 37, 64])
def test_cards_arrive_once_in_order_and_nothing_is_printed(bench, bits, capfd):
    bench.plug_in(address=5)
    bench.start(address=5, card_bits=bits)
    bench.wait_online()
    cards = [card_of(badge, bits) for badge in ("1234567", "1234567", "89")]
    for sent in [bench.send(card) for card in cards]:
        sent.result(PATIENCE_S)
    assert [bench.panel.next_card(), *bench.panel.take_cards()] == [(card, bits) for card in cards]
    assert bench.reports == [None]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("key", [OTHER_KEY, None], ids=["wrong key", "no secure channel"])
def test_a_panel_without_the_key_gets_nothing(bench, key):
    bench.plug_in(key)
    bench.start()
    wait_until(lambda: bench.panel.controller.get_metrics(0).nak_count)  # it has come to plain polls
    assert reason(bench.send()) is Reason.PANEL_FAULT
    bench.now_s += 5
    wait_until(lambda: bench.reports)
    assert bench.reports == [bench.reader.fault]
    assert "secure channel" in bench.reader.fault
    assert bench.panel.take_cards() == []


@pytest.mark.parametrize("key", [bytes(16), b"0123456789:;<=>?", b"short"])
def test_a_key_that_is_no_secret_is_a_fault(bench, key):
    bench.start(key)
    wait_until(lambda: bench.reports)
    assert "default key" in bench.reader.fault


def test_lights_buzzer_and_status_are_acknowledged(online, capfd):
    commands = osdp.commands
    for command in (
        green(),
        green(control_code=osdp.PermanentLEDControlCode.Nop),
        green(on_color=9),
        commands.Buzzer(on_count=1, rep_count=1),
        commands.Buzzer(control_code=osdp.BuzzerControlCode.Off),
        commands.Status(type=osdp.StatusReportType.Local),
    ):
        assert online.command(command) is osdp.CompletionStatus.Ok
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "command", [green(on_count=0), osdp.commands.Buzzer(rep_count=1)], ids=["light", "buzzer"]
)
def test_zero_times_are_refused_as_the_manual_says(online, command):
    assert online.command(command) is osdp.CompletionStatus.Failed
    assert online.panel.controller.get_metrics(0).nak_count == 1
    online.only_a_new_card_arrives()
    assert online.reports == [None]


def test_a_refused_command_that_follows_a_card_still_proves_it(online):
    def answer_with_a_light(_address, _event):
        online.submit(green(on_count=0), lambda _: None)
        return 0

    online.panel.controller.set_event_handler(answer_with_a_light)
    online.send().result(PATIENCE_S)
    wait_until(lambda: online.panel.controller.get_metrics(0).nak_count)


@pytest.mark.parametrize(
    ("step", "flags", "body"),
    [
        (2, 0x0C, "02 15 60 00000000"),
        (1, 0x04, "60"),
        (1, 0x0C, "02 15 60 00000000"),
        (1, 0x0C, "02 15 60"),
        (1, 0x0C, "09 15 60 00000000"),
        (1, 0x0C, "02 13 60 00000000"),
        (0, 0x0C, "02 15 64 00000000"),
    ],
    ids=["out of turn", "plain", "wrong MAC", "no MAC", "bad block", "handshake block", "same number"],
)
def test_a_command_from_a_panel_that_lacks_the_card_proves_nothing(online, step, flags, body):
    lost = online.panel.cut_at_next_card()
    sent = online.send()
    assert lost.wait(PATIENCE_S)
    polled = online.panel._line.last_command.lstrip(b"\xff")[4] & 3
    number = (polled + step - 1) % 3 + 1
    os.write(online.panel._line.panel_end, sealed(flags | number, bytes.fromhex(body)))
    assert reason(sent) is Reason.PANEL_FAULT
    assert online.panel.take_cards() == []


def test_a_bad_crc_leaves_the_secure_channel_up(online):
    assert online.panel.garble_next_command().wait(PATIENCE_S)
    online.send().result(PATIENCE_S)
    assert online.panel.take_cards() == [(CARD, 26)]
    assert online.reports == [None]


@pytest.mark.parametrize(
    "command", [osdp.commands.Keyset(data=OTHER_KEY), osdp.commands.Comset(address=9, baud_rate=19200)]
)
def test_the_panel_cannot_change_the_key_or_the_address(online, command):
    assert online.command(command) is osdp.CompletionStatus.Failed
    online.only_a_new_card_arrives()


def test_a_card_that_is_already_stale_is_not_sent(online):
    assert reason(online.send(fresh_s=0)) is Reason.LATE
    online.only_a_new_card_arrives()


def test_a_card_that_goes_stale_on_a_cut_link_is_never_sent(online):
    online.panel.cut()
    sent = online.send()
    online.now_s += 2
    online.panel.mend()
    assert reason(sent) is Reason.LATE
    online.only_a_new_card_arrives()


def test_a_cut_link_is_reported_and_drops_even_fresh_cards(online):
    online.panel.cut()
    queued = [online.send(fresh_s=1e6), online.send(fresh_s=1e6)]

    def noticed():
        online.now_s += 5
        return online.reader.fault

    wait_until(noticed)
    assert [reason(sent) for sent in (*queued, online.send())] == [Reason.PANEL_FAULT] * 3
    online.panel.mend()
    online.only_a_new_card_arrives()
    assert online.reports[-1] is None


def test_a_lost_card_is_repeated_while_it_is_fresh(online):
    lost = online.panel.cut_at_next_card()
    sent = online.send()
    assert lost.wait(PATIENCE_S)
    assert not sent.done()
    online.panel.mend()
    sent.result(PATIENCE_S)
    assert online.panel.take_cards() == [(CARD, 26)]


@pytest.mark.parametrize(
    ("fresh_s", "cut_s", "expected"), [(1, 2, Reason.LATE), (60, 5, Reason.PANEL_FAULT)], ids=["stale", "cut"]
)
def test_a_lost_card_is_not_repeated_later(online, fresh_s, cut_s, expected):
    lost = online.panel.cut_at_next_card()
    sent = online.send(fresh_s=fresh_s)
    assert lost.wait(PATIENCE_S)
    online.now_s += cut_s
    online.panel.mend()
    assert reason(sent) is expected
    wait_until(lambda: any("too late" in str(fault) for fault in online.reports))
    online.only_a_new_card_arrives()


def test_a_card_stuck_in_the_port_is_thrown_away(online, monkeypatch):
    """A pseudo-terminal has no output buffer, so this stands in for one that holds on to cards."""
    held, stuck, write = [], Event(), os.write

    def hold_cards(fd, data):
        if bytes.fromhex("02 18 50") not in data:
            return write(fd, data)
        held.append(data)
        stuck.set()
        return len(data)

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", hold_cards)
        patch.setattr(serial.Serial, "out_waiting", property(lambda _: len(held)))
        patch.setattr(serial.Serial, "reset_output_buffer", lambda _: held.clear())
        sent = online.send(fresh_s=0.1)
        assert stuck.wait(PATIENCE_S)
        online.now_s += 0.1
        assert reason(sent) is Reason.PANEL_FAULT
        assert held == []
    online.only_a_new_card_arrives()


def test_a_port_that_is_missing_or_vanishes_is_reported_and_found_again(bench):
    bench.start()
    wait_until(lambda: bench.reports)
    assert str(bench.port) in bench.reader.fault
    bench.plug_in()
    bench.wait_online()
    bench.panel.cut()
    sent = bench.send()
    bench.panel.close()
    assert reason(sent) is Reason.PANEL_FAULT
    bench.plug_in()
    bench.only_a_new_card_arrives()


def test_garbage_is_outlived(online):
    noise = random.Random(0).choices(b"\xff\x53\x00\x08\x04\x60\x9c", k=2000)
    os.write(online.panel._line.panel_end, bytes(noise))
    online.only_a_new_card_arrives()


def test_stopping_answers_every_card(online):
    online.panel.cut()
    sent = online.send()
    online.reader.stop()
    online.thread.join(PATIENCE_S)
    assert [reason(sent), reason(online.send())] == [Reason.PANEL_FAULT] * 2
    assert online.reports == [None]
