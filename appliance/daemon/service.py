"""The daemon from start to stop."""

from __future__ import annotations

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec.json import Decoder

from appliance.config import Config
from appliance.daemon.backups import Backups
from appliance.daemon.camera_reports import CameraReports
from appliance.daemon.enrolment import Registrar
from appliance.daemon.entrance import Entrance
from appliance.daemon.gate import Gate
from appliance.daemon.guidance import publish_guidance
from appliance.daemon.health import Monitor
from appliance.daemon.keeper import Keeper
from appliance.daemon.kiosk import KioskDesk
from appliance.daemon.lock import Lock
from appliance.daemon.network import Network
from appliance.daemon.office import URGENT, Office
from appliance.daemon.porter import Porter, door_at_start
from appliance.daemon.repeats import RecentFrames
from appliance.daemon.settings import Settings
from appliance.daemon.sockets import bind_sockets, guard_memory, listen
from appliance.daemon.stream import Stream
from appliance.daemon.studio import Studio
from appliance.daemon.supervisor import Supervisor, notifier
from appliance.daemon.worker import Worker
from appliance.errors import SetupError
from appliance.keys import Keys
from appliance.protocol.messages import KioskRequest, OperatorRequest, Reload, ScannerRequest
from appliance.reasons import Reason, Refusal
from appliance.records import DoorMode, EventKind

if TYPE_CHECKING:
    from appliance.devices.panel import Panel

# Left to their defaults, these would end or suspend the daemon in mid-unlock, with the coil on.
_STOPS = (
    *(signal.SIGTERM, signal.SIGINT, signal.SIGQUIT),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGXCPU, signal.SIGPWR),
)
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
        closing(Keeper(settings)) as keeper,
        closing(Network(config, keeper, sockets.context)) as network,
        closing(RecentFrames(config.store.path.with_suffix(".frames"))) as recent,
    ):
        panel = _panel(config, loop.time, keeper)
        door = door_at_start(config)
        keeper.note(
            EventKind.STARTED,
            detail=f"{config.relay.driver} relay{', in lockdown' * (door.mode is DoorMode.LOCKDOWN)}",
        )
        settings.save_copy()
        if settings.fault:
            keeper.note_fault(Reason.CONFIG_FAULT, settings.fault)
        network.open()
        stream, worker = Stream(sockets.events.socket), Worker(keeper, config.store.path.parent / "cache")
        lock = Lock(config, door, loop.time, keeper.note, stream.publish)
        gate = Gate(settings, keeper, worker, lock, panel, stream, loop.time)
        studio = Studio(settings, worker, loop.time)
        reports = CameraReports(loop.time, lambda: settings.config.cameras.by_name)
        entrance = Entrance(settings, gate, studio, reports, recent, stream, loop.time)
        registrar, porter = Registrar(settings, keeper, worker), Porter(settings, keeper, lock, loop.time)
        backups = Backups(settings)
        monitor = Monitor(settings, keeper, worker, lock, panel, entrance, backups, network, reports)
        office = Office(
            settings, keeper, lock, registrar, porter, studio, network, monitor, backups, gate.tries, reports
        )
        supervisor = Supervisor(notifier(), monitor, worker, lock, loop.time)
        work = (
            *(part.run() for part in (keeper, worker, gate.tries, entrance, registrar, porter)),
            *(part.run() for part in (stream, backups, supervisor, gate.learner)),
            gate.learner.forget_while_off(),
            reports.log_faults(keeper.note_fault),
            publish_guidance(reports, studio, stream),
            listen(sockets.scanner, Decoder(ScannerRequest), entrance.answer),
            network.serve(entrance.answer),
            guard_memory(lambda: (sockets.scanner, network.port, sockets.kiosk, sockets.events)),
            listen(sockets.kiosk, Decoder(KioskRequest), KioskDesk(entrance, loop.time).answer),
            listen(sockets.operator, Decoder(OperatorRequest), office.answer, URGENT),
        )
        devices: list[Lock | Panel] = [lock, panel] if panel else [lock]

        async with asyncio.TaskGroup() as parts:
            for device in devices:
                parts.create_task(asyncio.to_thread(device.run))
            tasks = [parts.create_task(each) for each in work]
            try:
                while await signals.get() == signal.SIGHUP:
                    with suppress(Refusal):  # it is in the journal
                        await office.answer(Reload(), ())
            finally:
                for device in devices:
                    device.stop()
                for task in tasks:
                    task.cancel()
        keeper.note(EventKind.STOPPED)


def _panel(config: Config, clock: Callable[[], float], keeper: Keeper) -> Panel | None:
    if not config.osdp.port:
        return None
    try:
        from appliance.devices.panel import Panel

        key = Keys(config.store.keys).read("osdp")
    except ImportError as error:
        raise SetupError("`osdp.port` is set, so install facelatch with its `osdp` extra") from error
    except OSError as error:
        raise SetupError(str(error)) from error
    return Panel(config.osdp, key, clock, partial(keeper.note_fault, Reason.PANEL_FAULT))
