"""What the doors report of themselves each second, and a manager's orders to them."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from cachetools import TTLCache
from nats.aio.msg import Msg

from appliance.daemon.site.replication import Replication
from appliance.protocol.messages import DoorStatus, Refused, SetMode, SiteDoor, Unlock
from appliance.reasons import Reason, Refusal
from appliance.site.broker_config import ORDER, REPORT
from appliance.site.door_keys import Member
from appliance.site.envelopes import Forged, NotYetReadable, opened, sealed
from appliance.site.link import FAILURES, Link

ONLINE_S = 4.0  # since its last report
_ORDERS_KEPT_S = 60.0


class Report(msgspec.Struct, frozen=True):
    """A door's state. An order must quote `run` and `sent_s`, so an old one cannot be played again."""

    run: str
    sent_s: float
    board: str
    digest: int
    is_trusted: bool  # its copy is not from an old backup
    logged_through: int
    door: DoorStatus
    faults: tuple[Reason, ...]


class _Order(msgspec.Struct, frozen=True):
    """An order for the daemon's `run` of another door. Its `sent_s` is by that door's clock."""

    run: str
    id: str
    order: Unlock | SetMode


@dataclass(frozen=True)
class _Heard:
    """A door's last report. It has held all that this door did in the state numbered `confirmed`."""

    report: Report
    at_s: float
    confirmed: int

    @property
    def is_online(self) -> bool:
        return time.monotonic() < self.at_s + ONLINE_S


class OtherDoors:
    """The other doors of the site, as they last reported. `obey` carries out an order from a manager."""

    def __init__(
        self, replication: Replication, obey: Callable[[Unlock | SetMode], Awaitable[DoorStatus]]
    ) -> None:
        self.run = secrets.token_hex(8)
        self.heard: dict[str, _Heard] = {}
        self.news = asyncio.Event()
        self._replication = replication
        self._obey = obey
        self._boards: dict[str, set[str]] = {}
        self._doubled: set[str] = set()  # doors whose invitation two running boards have used
        self._obeyed: TTLCache[str, None] = TTLCache(10_000, _ORDERS_KEPT_S)

    async def hear(self, message: Msg) -> None:
        with suppress(Forged, NotYetReadable):
            door_id, report = opened(self._replication.site, "report", message.data, Report)
            if message.subject == REPORT + door_id and door_id != self._replication.site.own.id:
                last, boards = self.heard.get(door_id), self._boards.setdefault(door_id, set())
                if last and last.report.board != report.board and report.board in boards:
                    self._doubled.add(door_id)
                boards.add(report.board)
                kept = last.confirmed if last and last.report.run == report.run else 0
                self.heard[door_id] = _Heard(
                    report, time.monotonic(), self._replication.states.get(report.digest, kept)
                )
                self.news.set()

    def state_of(self, member: Member, state: int) -> SiteDoor:
        """It has `confirmed` if it holds all that this door did in that `state`."""
        if not (heard := self.heard.get(member.id)):
            return SiteDoor(member.name, member.is_manager, online=False, confirmed=False)
        if member.id in self._doubled:
            return SiteDoor(member.name, member.is_manager, False, False, faults=(Reason.SITE_FAULT,))
        report, is_online = heard.report, heard.is_online
        confirmed = max(heard.confirmed, self._replication.states.get(report.digest, 0)) >= state
        door, faults = (report.door, report.faults) if is_online else (None, ())
        return SiteDoor(
            member.name,
            member.is_manager,
            is_online,
            confirmed,
            round(time.monotonic() - heard.at_s, 1),
            door,
            faults,
        )

    async def command(self, link: Link | None, member: Member, order: Unlock | SetMode) -> DoorStatus:
        """Raises `Refusal`."""
        if member.id in self._doubled:
            raise Refusal(
                Reason.DOOR_AWAY, f"two boards have joined as {member.name}, so invite one of them again"
            )
        if not (link and (heard := self.heard.get(member.id)) and heard.is_online):
            raise Refusal(Reason.DOOR_AWAY, member.name)
        site, late_s = self._replication.site, time.monotonic() - order.sent_s
        # Timed from the report's arrival, which errs towards seeming late.
        order = msgspec.structs.replace(
            order, login=None, sent_s=heard.report.sent_s + (time.monotonic() - heard.at_s) - late_s
        )
        request = _Order(heard.report.run, secrets.token_hex(8), order)
        try:
            content = await link.ask(ORDER + member.id, sealed(site, "order", request))
            signer, (id, answer) = opened(site, "answer", content, tuple[str, DoorStatus | Refused])
            if (signer, id) != (member.id, request.id):
                raise Forged
        except (*FAILURES, Forged, NotYetReadable):
            raise Refusal(
                Reason.DOOR_AWAY, f"{member.name}, so the order may not have been carried out"
            ) from None
        if isinstance(answer, Refused):
            raise Refusal(answer.reason, f"at {member.name}{': ' * bool(answer.detail)}{answer.detail}")
        return answer

    async def take_order(self, message: Msg) -> None:
        with suppress(Forged, NotYetReadable, *FAILURES):
            site = self._replication.site
            signer, request = opened(site, "order", message.data, _Order)
            is_recent = request.order.sent_s > time.monotonic() - _ORDERS_KEPT_S / 2
            if (
                site.is_manager(signer)
                and request.run == self.run
                and is_recent
                and request.id not in self._obeyed
            ):
                self._obeyed[request.id] = None
                by = f"{request.order.by} at {site.ever[signer].name}"[:200]
                try:
                    answer: DoorStatus | Refused = await self._obey(
                        msgspec.structs.replace(request.order, by=by)
                    )
                except Refusal as refusal:
                    answer = Refused.of(refusal)
                await message.respond(sealed(site, "answer", (request.id, answer)))
