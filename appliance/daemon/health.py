"""How the daemon is doing."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from appliance.config import Driver
from appliance.daemon.backups import Backups
from appliance.daemon.camera_reports import CameraReports
from appliance.daemon.entrance import Entrance
from appliance.daemon.keeper import Keeper
from appliance.daemon.lock import Lock
from appliance.daemon.network import Network
from appliance.daemon.settings import Settings
from appliance.daemon.worker import Worker
from appliance.protocol.messages import Health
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
    people: int | None = None
    time: datetime | None = None
    damage: str | None = None
    warnings: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Monitor:
    _settings: Settings
    _keeper: Keeper
    _worker: Worker
    _lock: Lock
    _panel: Panel | None
    _entrance: Entrance
    _backups: Backups
    _network: Network
    _reports: CameraReports

    async def health(self) -> Health:
        config, found = self._settings.config, _Findings()
        with suppress(Refusal, TimeoutError):
            found = await asyncio.wait_for(self._keeper.do(self._look), _STORE_WAIT_S)
        faults = {
            Reason.STORE_FAULT: self._keeper.fault or (None if found.time else "the store does not answer"),
            Reason.DAMAGED_RECORD: found.damage,
            Reason.CONFIG_FAULT: self._settings.fault,
            Reason.NETWORK_FAULT: self._network.fault,
            Reason.CAMERA_FAULT: self._reports.fault,
            Reason.RELAY_FAULT: self._lock.fault,
            Reason.PANEL_FAULT: self._panel.fault if self._panel else None,
            Reason.WORKER_FAULT: self._worker.fault,
            Reason.NOT_READY: None if self._worker.ready else "the worker has not started yet",
        }
        simulated = ["no real door opens"] * (config.relay.driver is Driver.SIMULATED)
        simulated += [
            f"{each.label} shows no real people" for each in self._reports.cameras if each.simulated
        ]
        warnings = found.warnings | {
            "simulated": "; ".join(simulated),
            "restart": ", ".join(f"[{name}] has changed" for name in self._settings.waiting),
            "passing_by": self._entrance.passers_by.warning(config.scanner.zone),
            "scale": self._entrance.stretched.warning,
            "config": self._settings.error and f"the last good one is in force: {self._settings.error}",
            "erasure": self._keeper.not_erased,
            "trial": "decisions are logged, and unlock nothing" if config.door.trial else None,
        }
        seen_s = self._entrance.last_frame_s
        return Health(
            not any(faults.values()),
            found.people,
            self._lock.status,
            config.relay.driver,
            found.time,
            None if seen_s is None else round(time.monotonic() - seen_s, 1),
            {reason: fault for reason, fault in faults.items() if fault},
            {name: warning for name, warning in warnings.items() if warning},
        )

    def _look(self, store: Store) -> _Findings:
        doubt, people = store.clock_doubt(), store.people.count()
        return _Findings(
            people,
            store.clock.now().astimezone(self._settings.config.site.time_zone),
            "; ".join(list(store.people.damaged.values())[:10]),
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
