"""Scanners over TCP, on the loopback address."""

import asyncio
import socket
import time

import msgspec
import pytest
import zmq
import zmq.asyncio
from msgspec.structs import replace

from appliance.daemon.transport.sockets import bind
from appliance.errors import Unreachable
from appliance.keys.folder import Keys
from appliance.keys.pairings import Pairings
from appliance.protocol import messages, wire
from appliance.protocol.connection import Pairing, RequestRefused, connect
from appliance.protocol.scanner import Scanner
from appliance.sim.frames import frame_of
from tests.site import ADA, facelatch, wait_until


@pytest.fixture
def address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"tcp://127.0.0.1:{free.getsockname()[1]}"


@pytest.fixture
def door(make_site, address):
    return make_site(listen=address)


def pair(door, name, *flags):
    path = door.config_path.parents[1] / f"{name}.json"
    assert door.run("scanner", "pair", name, path, *flags).exit_code == 0
    return msgspec.json.decode(path.read_bytes(), type=Pairing)


def begins(line, at_once=1):
    for _ in range(at_once):
        line.send(messages.Begin())
    return all(line.receive(messages.Begun).attempt for _ in range(at_once))


def is_heard(pairing):
    try:
        with connect(pairing, 10) as line:
            return begins(line)
    except Unreachable:
        return False


def test_until_it_can_listen_the_daemon_names_the_fault_and_works_the_door(door, address):
    door.start(until="no scanner is paired", unless=None)
    assert door.operator.unlock().state == "unlocked"
    host, _, port = address.removeprefix("tcp://").partition(":")
    with socket.create_server((host, int(port))):
        porch = pair(door, "porch")
        wait_until(lambda: "in use" in door.operator.status().faults["network_fault"])
    wait_until(lambda: is_heard(porch))
    assert "network_fault" not in door.operator.status().faults


def test_a_paired_scanner_gets_in_and_all_files_are_private(door, file, tmp_path):
    pair(door, "porch")
    door.ready().enrol("Ada", ADA)
    assert facelatch("present", file(frame_of(ADA)), "--pairing", tmp_path / "porch.json").exit_code == 0
    door.expect_pulse()
    paths = [tmp_path / "porch.json", *door.config_path.parent.rglob("*")]
    modes = {path.name: path.stat().st_mode & 0o777 for path in paths if not path.is_symlink()}
    assert {name: mode for name, mode in modes.items() if mode & 0o077} == {
        "facelatch.toml": 0o640,
        "run": 0o750,
        **dict.fromkeys(("scanner.sock", "kiosk.sock", "events.sock"), 0o660),
    }


def test_only_paired_keys_are_heard_and_only_as_scanners(door):
    porch = pair(door, "porch")
    door.start_with_worker_stopped()
    public, secret = (key.decode() for key in zmq.curve_keypair())
    own = replace(porch, public_key=public, secret_key=secret)
    assert [is_heard(porch), is_heard(own)] == [True, False]

    with zmq.Context() as context, context.socket(zmq.DEALER) as plain:
        plain.linger = 0
        with plain.get_monitor_socket(zmq.EVENT_DISCONNECTED) as hang_ups:
            plain.connect(porch.address)
            plain.send_multipart(wire.encode(messages.Begin()))
            assert (bool(hang_ups.poll(30_000)), plain.poll(0)) == (True, 0)

    assert pair(door, "own", f"--public-key={public}") == replace(own, secret_key="")
    assert is_heard(own)

    now = time.monotonic()
    orders = (messages.Unlock(now), messages.Status(), messages.Export("Ada"), messages.Enrol("Eve", ()))
    with connect(porch, 10) as line:
        for request in (*orders, messages.Enter(now, badge="7"), messages.Verify("Ada")):
            line.send(request)
            with pytest.raises(RequestRefused) as refusal:
                line.receive(messages.Begun)
            assert refusal.value.reason == "bad_message"
    assert not any(command.on for command in door.board.take_commands())


def test_revoking_ends_an_open_connection_and_another_scanner_carries_on(door):
    porch, yard = pair(door, "porch"), pair(door, "yard")
    door.start_with_worker_stopped()
    with connect(porch, 10) as line:
        assert begins(line)
        door.config_path.write_text(f"{door.config_path.read_text()}\n[slip]\n")
        assert door.run("scanner", "revoke", "porch").exit_code == 0
        with pytest.raises(Unreachable, match="still paired"):
            begins(line)
    door.config_path.write_text(door.config_path.read_text().removesuffix("[slip]\n"))
    wait_until(lambda: is_heard(yard))
    assert not is_heard(porch)
    assert [record["name"] for record in door.run("scanner", "list", "--json").records] == ["yard"]
    assert [event.detail for event in door.operator.log() if event.event == "revoked"] == ["porch"]

    (door.config.store.keys / "scanners.json").write_text("{")
    door.operator.reload()
    assert not is_heard(yard)


def test_revoking_a_scanner_spares_one_whose_name_differs_only_in_case(door, tmp_path):
    pair(door, "porch")
    assert door.run("scanner", "pair", "PORCH", tmp_path / "again").exit_code == 2
    with (keys := Keys(door.config.store.keys)).editing_list("scanners") as scanners:
        scanners["Porch"] = "a" * 40  # as version 1 allowed
    assert [door.run("scanner", "revoke", name).exit_code for name in ("PORCH", "porch")] == [2, 0]
    assert list(Pairings(keys).read()) == ["Porch"]


def test_ending_connections_does_not_wait_for_an_address_that_is_gone(address):
    async def run():
        with zmq.asyncio.Context() as context, bind(context, address, zmq.ROUTER) as port:
            dropping = asyncio.create_task(port.drop_connections())
            await asyncio.sleep(0)
            with wait_until(take_the_address):
                async with asyncio.timeout(30):
                    await dropping
            return dropping.done()

    def take_the_address():
        try:
            return socket.create_server(("127.0.0.1", int(address.rpartition(":")[2])))
        except OSError:
            return None

    assert asyncio.run(run())


def test_wrong_pairings_are_refused(door, file, tmp_path):
    porch = pair(door, "porch")
    for call in (
        ("pair", "porch", tmp_path / "new"),
        ("pair", "yard", tmp_path / "porch.json"),
        ("pair", "yard", tmp_path / "new", "--public-key=short"),
        ("pair", "yard", tmp_path / "new", f"--public-key={porch.public_key}"),
        ("revoke", "yard"),
    ):
        assert door.run("scanner", *call).exit_code == 2
    assert len(door.run("scanner", "list", "--json").records) == 1
    for change in ({"address": "nonsense"}, {"secret_key": ""}, {"server_key": " " * 40}):
        (bad := tmp_path / "bad.json").write_bytes(msgspec.json.encode(replace(porch, **change)))
        assert facelatch("present", file(frame_of(ADA)), "--pairing", bad).exit_code == 2


def test_a_flood_of_attempts_is_refused_as_busy(door):
    porch = pair(door, "porch")
    door.start_with_worker_stopped()
    with connect(porch, 30) as line, pytest.raises(RequestRefused) as refusal:
        all(begins(line, at_once=100) for _ in range(200))
    assert refusal.value.reason == "busy"
    wait_until(lambda: not_busy(porch))


def not_busy(pairing):
    try:
        with Scanner(pairing).attempt():
            return True
    except RequestRefused:
        return False
