"""The daemon from start to stop."""

from __future__ import annotations

import asyncio
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec.json import Decoder

from appliance.access.records import DoorMode, EventKind
from appliance.config.schema import Config
from appliance.daemon.door.door_orders import DoorOrders, door_at_start
from appliance.daemon.door.lock_thread import LockThread
from appliance.daemon.entry.admission import Admission
from appliance.daemon.entry.badge_check import BadgeCheck
from appliance.daemon.entry.camera_reports import CameraReports
from appliance.daemon.entry.failed_tries import FailedTries
from appliance.daemon.entry.guidance import guidance_now, publish_guidance
from appliance.daemon.entry.identification import Identification
from appliance.daemon.entry.kiosk_api import KioskApi
from appliance.daemon.entry.learning import Learner
from appliance.daemon.entry.live_capture import LiveCapture
from appliance.daemon.entry.pin_check import PinCheck
from appliance.daemon.entry.repeated_frames import RecentFrames
from appliance.daemon.entry.runner import Runner
from appliance.daemon.entry.scanner_api import ScannerApi
from appliance.daemon.entry.screen_feed import ScreenFeed
from appliance.daemon.health import HealthCheck
from appliance.daemon.operator.automatic_backups import AutomaticBackups
from appliance.daemon.operator.directory import Directory
from appliance.daemon.operator.operator_api import URGENT, OperatorApi
from appliance.daemon.operator.people_api import PeopleApi
from appliance.daemon.operator.retention import keep_tidy
from appliance.daemon.settings import Settings
from appliance.daemon.shared_changes import SharedChanges
from appliance.daemon.store_thread import StoreThread
from appliance.daemon.transport.event_stream import EventStream
from appliance.daemon.transport.sockets import bind_sockets, guard_memory, listen
from appliance.daemon.transport.tcp_scanners import TcpScanners
from appliance.daemon.watchdog import Watchdog, notifier
from appliance.daemon.worker.manager import Worker
from appliance.errors import SetupError
from appliance.keys.folder import Keys
from appliance.protocol.messages import DoorStatus, KioskRequest, OperatorRequest, Reload, ScannerRequest
from appliance.reasons import Reason, Refusal

if TYPE_CHECKING:
    from appliance.devices.panel import Panel

# Left to their defaults, these would end or suspend the daemon in mid-unlock, with the coil on.
_STOPS = (
    *(signal.SIGTERM, signal.SIGINT, signal.SIGQUIT),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGXCPU, signal.SIGPWR),
)
_CLEAN_UP_S = 3.0
_SUSPENDS = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)


async def run_daemon(settings: Settings) -> None:
    """Serve until told to stop. An unforeseen error in any part stops them all, with the door locked."""
    os.umask(0o077)
    loop, config = asyncio.get_running_loop(), settings.config
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (*_STOPS, signal.SIGHUP):
        loop.add_signal_handler(number, signals.put_nowait, number)
    for number in _SUSPENDS:
        signal.signal(number, signal.SIG_IGN)

    with (
        bind_sockets(config.sockets) as sockets,
        closing(StoreThread(settings)) as store_thread,
        closing(TcpScanners(config, store_thread, sockets.context)) as network,
        closing(RecentFrames(config.store.path.with_suffix(".frames"))) as recent,
    ):
        panel = _panel(config, loop.time, store_thread)
        door = door_at_start(config)
        store_thread.note(
            EventKind.STARTED,
            detail=f"{config.relay.driver} relay{', in lockdown' * (door.mode is DoorMode.LOCKDOWN)}",
        )
        settings.save_copy()
        if settings.fault:
            store_thread.note_fault(Reason.CONFIG_FAULT, settings.fault)
        network.open()
        shared, clock = SharedChanges(settings, store_thread), loop.time
        stream = EventStream(
            sockets.events.socket, lambda: (store_thread.now(), store_thread.last_event_id, shared.door)
        )
        worker = Worker(store_thread, config.store.path.parent / "cache")
        store_thread.follow(worker.follow)
        lock = LockThread(config, door, clock, store_thread.note, stream.publish)

        tries, learner = (
            FailedTries(settings, store_thread, lock, clock),
            Learner(settings, store_thread, worker),
        )
        pins, badges = PinCheck(store_thread, lock, stream, tries), BadgeCheck(store_thread, tries)
        identification = Identification(settings, badges, worker, tries, pins, clock)
        admission = Admission(settings, store_thread, lock, panel, tries, pins, learner, shared, clock)
        capture = LiveCapture(settings, worker, clock)
        reports = CameraReports(clock, lambda: settings.config.cameras.by_name)
        runner = Runner(settings, identification, admission, capture, stream, clock)
        scanner_api = ScannerApi(runner, capture, tries, reports, recent, clock)

        orders, backups = DoorOrders(settings, store_thread, lock, clock), AutomaticBackups(settings)
        health = HealthCheck(
            settings,
            store_thread,
            worker,
            lock,
            panel,
            identification,
            scanner_api,
            backups,
            network,
            reports,
            shared,
        )
        screen = ScreenFeed(settings, runner, lock, health.faults, partial(guidance_now, reports, capture))
        people_api, directory = PeopleApi(settings, store_thread, worker, shared), Directory(store_thread)
        operator_api = OperatorApi(
            settings,
            store_thread,
            lock,
            people_api,
            orders,
            capture,
            network,
            health,
            backups,
            tries,
            reports,
            admission,
            badges,
            shared,
            runner.counts,
            directory,
        )
        watchdog = Watchdog(notifier(), health, worker, lock, clock)
        work = (
            *(part.run() for part in (store_thread, worker, tries, runner, orders)),
            *(part.run() for part in (stream, backups, watchdog, learner, directory)),
            _serve_site(shared, stream, operator_api, lambda: (lock.status, tuple(health.faults()))),
            keep_tidy(settings, store_thread, shared),
            learner.forget_while_off(),
            reports.log_faults(store_thread.note_fault),
            publish_guidance(reports, capture, stream),
            listen(sockets.scanner, Decoder(ScannerRequest), scanner_api.answer),
            network.serve(scanner_api.answer),
            guard_memory(
                lambda: (sockets.scanner, network.port, sockets.kiosk, sockets.events), sockets.operator
            ),
            listen(sockets.kiosk, Decoder(KioskRequest), KioskApi(settings, runner, screen, clock).answer),
            listen(sockets.operator, Decoder(OperatorRequest), operator_api.answer, URGENT),
        )
        devices: list[LockThread | Panel] = [lock, panel] if panel else [lock]

        async with asyncio.TaskGroup() as parts:
            for device in devices:
                parts.create_task(asyncio.to_thread(device.run))
            tasks = [parts.create_task(each) for each in work]
            try:
                while await signals.get() == signal.SIGHUP:
                    with suppress(Refusal):  # it is in the journal
                        await operator_api.answer(Reload(), ())
            finally:
                for device in devices:
                    device.stop()
                await _cancel(tasks)
        store_thread.note(EventKind.STOPPED)


async def _cancel(tasks: Sequence[asyncio.Task[None]]) -> None:
    """Again and again, since a library may lose a cancellation."""
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=_CLEAN_UP_S)


async def _serve_site(
    shared: SharedChanges,
    stream: EventStream,
    api: OperatorApi,
    state: Callable[[], tuple[DoorStatus, tuple[Reason, ...]]],
) -> None:
    """It ends at once at a door on its own."""
    while True:
        try:
            site = await shared.find_site()
            break
        except Refusal:
            await asyncio.sleep(1)
    if site:
        stream.on_door_change = site.door_changed
        await site.run(api.work_this_door, state)


def _panel(config: Config, clock: Callable[[], float], store_thread: StoreThread) -> Panel | None:
    if not config.osdp.port:
        return None
    try:
        from appliance.devices.panel import Panel

        key = Keys(config.store.keys).read("osdp")
    except ImportError as error:
        raise SetupError("`osdp.port` is set, so install facelatch with its `osdp` extra") from error
    except OSError as error:
        raise SetupError(str(error)) from error
    return Panel(config.osdp, key, clock, partial(store_thread.note_fault, Reason.PANEL_FAULT))
