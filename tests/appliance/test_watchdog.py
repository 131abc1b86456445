"""Readiness and the watchdog, at a real notify socket."""

import asyncio
import os
import signal
import socket
import time
from queue import SimpleQueue
from threading import Thread
from types import SimpleNamespace

import pytest

from appliance.daemon.watchdog import Watchdog
from tests.site import junk


@pytest.fixture
def heard(monkeypatch):
    """The words that systemd would get. They are taken at once, since a full socket stops the sender."""
    pytest.importorskip("systemd.daemon", reason="needs the systemd extra")
    words, deadline_s = SimpleQueue(), time.monotonic() + 240
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0facelatch-test-{os.getpid()}")
        monkeypatch.setenv("NOTIFY_SOCKET", f"@facelatch-test-{os.getpid()}")
        monkeypatch.setenv("WATCHDOG_USEC", "1000000")

        def listen():
            while said := systemd.recv(1000):
                words.put(said.decode())

        (listener := Thread(target=listen)).start()
        yield iter(lambda: words.get(timeout=deadline_s - time.monotonic()), None)
        systemd.shutdown(socket.SHUT_RD)
        listener.join()


def until(heard, words):
    """What came before."""
    before = []
    while words not in (said := next(heard)):
        before.append(said)
    return before


def test_fed_from_the_start_and_ready_only_once_a_scan_can_be_decided(heard, make_site):
    site = make_site()
    away = site.config.store.path.rename(site.config_path.with_name("away"))
    site.start(until="store_fault")
    assert "READY=1" not in [said for _ in range(3) for said in until(heard, "WATCHDOG=1")]
    away.rename(site.config.store.path)
    until(heard, "READY=1")
    assert site.present(junk()).reason == "nobody_enrolled"


def test_a_hung_worker_is_replaced_and_the_watchdog_is_fed_meanwhile(heard, make_site):
    site = make_site()
    site.start()
    until(heard, "READY=1")
    away = site.config.store.path.rename(site.config_path.with_name("away"))  # so that no new worker starts
    site.signal_worker(signal.SIGSTOP)
    until(heard, "worker_fault")
    for _ in range(3):
        until(heard, "WATCHDOG=1")
    away.rename(site.config.store.path)
    until(heard, "STATUS=ready")


def test_only_the_locks_loop_decides_whether_the_event_loop_feeds(monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "1000")
    said, now_s, lock = [], 100.0, SimpleNamespace(turned_s=100.0)

    async def feeds():
        said.clear()
        for _ in range(10):
            await asyncio.sleep(0.001)
        return said.count("WATCHDOG=1")

    async def story():
        nonlocal now_s
        stuck = SimpleNamespace(health=asyncio.Event().wait)  # as when the store does not answer
        task = asyncio.create_task(Watchdog(said.append, stuck, None, lock, lambda: now_s).run())
        assert await feeds() == 1
        now_s += 0.5
        assert await feeds() == 0
        lock.turned_s = now_s
        assert await feeds() == 1
        task.cancel()

    asyncio.run(story())
