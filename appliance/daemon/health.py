"""The daemon's health report: faults and warnings."""

from __future__ import annotations

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from appliance.access.records import DoorMode
from appliance.config.schema import Driver
from appliance.daemon.door.lock_thread import LockThread
from appliance.daemon.entry.camera_reports import CameraReports
from appliance.daemon.entry.decision_counts import DecisionCounts
from appliance.daemon.entry.identification import Identification
from appliance.daemon.entry.scanner_api import ScannerApi
from appliance.daemon.operator.automatic_backups import AutomaticBackups
from appliance.daemon.settings import Settings
from appliance.daemon.shared_changes import SharedChanges
from appliance.daemon.store_thread import StoreThread
from appliance.daemon.transport.tcp_scanners import TcpScanners
from appliance.daemon.worker.manager import Worker
from appliance.protocol.messages import Health, Metrics
from appliance.reasons import Reason, Refusal
from appliance.store.database import Store

if TYPE_CHECKING:
    from appliance.devices.panel import Panel

_STORE_WAIT_S = 3.0
_REVIEW = (
    "this site was restored from a backup. Repeat any removal, suspension or revocation that is missing, "
    "then run `facelatch reviewed`"
)


@dataclass(frozen=True)
class _Findings:
    """The part of the health report that comes from the store."""

    people: int | None = None
    time: datetime | None = None
    faults: dict[Reason, str] = field(default_factory=dict)
    warnings: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class HealthCheck:
    """The collector of faults and warnings from every part of the daemon."""

    _settings: Settings
    _store_thread: StoreThread
    _worker: Worker
    _lock: LockThread
    _panel: Panel | None
    _identification: Identification
    _scanner: ScannerApi
    _backups: AutomaticBackups
    _network: TcpScanners
    _reports: CameraReports
    _shared: SharedChanges

    def faults(self) -> dict[Reason, str]:
        """The faults that stop the door, as far as is known without asking the store."""
        faults = {
            Reason.STORE_FAULT: self._store_thread.fault,
            Reason.CONFIG_FAULT: self._settings.fault,
            Reason.NETWORK_FAULT: self._network.fault,
            Reason.CAMERA_FAULT: self._reports.fault,
            Reason.RELAY_FAULT: self._lock.fault,
            Reason.PANEL_FAULT: self._panel.fault if self._panel else None,
            Reason.WORKER_FAULT: self._worker.fault,
            Reason.NOT_READY: None if self._worker.ready else "the worker has not started yet",
        }
        if self._shared.site and (site_fault := self._shared.site.fault):
            faults[site_fault[0]] = site_fault[1]
        return {reason: fault for reason, fault in faults.items() if fault}

    async def metrics(self, counts: DecisionCounts) -> Metrics:
        site, backup_age_s = self._shared.site, None
        with suppress(OSError):
            backup_age_s = time.time() - self._settings.config.store.backup_mark.stat().st_mtime
        lag_s = None if not site else time.monotonic() if site.lag_s is None else site.lag_s
        return Metrics(
            *(await self.health(), self._shared.door, dict(counts.by_reason), counts.frames, counts.frames_s),
            *(list(counts.frames_within.items()), self._reports.cameras, backup_age_s, lag_s),
        )

    async def health(self) -> Health:
        config, found = (
            self._settings.config,
            _Findings(faults={Reason.STORE_FAULT: "the store does not answer"}),
        )
        with suppress(Refusal, TimeoutError):
            async with asyncio.timeout(_STORE_WAIT_S):
                found = await self._store_thread.do(self._look)
        faults = found.faults | self.faults()
        simulated = ["no real door opens"] * (config.relay.driver is Driver.SIMULATED)
        simulated += [
            f"{each.label} shows no real people" for each in self._reports.cameras if each.simulated
        ]
        warnings = found.warnings | {
            "simulated": "; ".join(simulated),
            "restart": ", ".join(f"[{name}] has changed" for name in self._settings.waiting),
            "passing_by": self._identification.passers_by.warning(config.scanner.zone),
            "scale": self._identification.stretched.warning,
            "config": self._settings.error and f"the last good one is in force: {self._settings.error}",
            "site": self._shared.site.warning if self._shared.site else None,
            "erasure": self._store_thread.not_erased,
            "trial": "decisions are logged, and unlock nothing" if config.door.trial else None,
        }
        seen_s = self._scanner.last_frame_s
        return Health(
            not faults,
            found.people,
            self._lock.status,
            config.relay.driver,
            found.time,
            None if seen_s is None else round(time.monotonic() - seen_s, 1),
            faults,
            {name: warning for name, warning in warnings.items() if warning},
            self._hold_ends(found.time),
        )

    def _hold_ends(self, now: datetime | None) -> datetime | None:
        door = self._lock.door
        if not now or door.mode is not DoorMode.HOLD_OPEN or door.hold_until_s == math.inf:
            return None
        left = timedelta(seconds=door.hold_until_s - time.monotonic())
        return (now.astimezone(UTC) + left).astimezone(self._settings.config.site.time_zone)

    def _look(self, store: Store) -> _Findings:
        doubt, people = store.clock_doubt(), store.people.count()
        damage = "; ".join(list(store.people.damaged.values())[:10])
        faults = {Reason.DAMAGED_RECORD: damage} if damage else {}
        if site_fault := self._shared.fault_in(store):
            faults.update([site_fault])
        return _Findings(
            people,
            store.clock.now().astimezone(self._settings.config.site.time_zone),
            faults,
            {
                "clock": doubt and f"{doubt}. Hours and dates deny until `facelatch clock set`",
                "backup": self._backup_warning(people),
                "review": _REVIEW if self._settings.config.store.review_mark.exists() else None,
            },
        )

    def _backup_warning(self, people: int) -> str | None:
        config = self._settings.config
        if self._backups.problem:
            return f"none holds the latest changes. {self._backups.problem}"
        if not people:
            return None
        if not config.store.backup_mark.exists():
            return "none has been made. Run `facelatch backup`"
        days = (time.time() - config.store.backup_mark.stat().st_mtime) / 86_400
        return f"the last is {days:.0f} days old" if days > config.backup.stale_days else None
