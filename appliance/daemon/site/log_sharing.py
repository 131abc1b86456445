"""Sends this door's events to the broker, and takes in those of the other doors."""

import asyncio
from contextlib import suppress
from functools import partial

from appliance.daemon.site.replication import Replication
from appliance.daemon.store_thread import StoreThread
from appliance.site.broker_config import EVENTS, LOG
from appliance.site.envelopes import Envelope, Forged, NotYetReadable, opened, sealed
from appliance.site.link import Link, Overtaken, Stored
from appliance.site.membership import name_of
from appliance.site.shared_log import Batch, next_batch, take_batch
from appliance.store.database import Store

_READ_AFTER_S = 0.2  # a change comes together with its event, and is the more urgent of the two


class LogSharing:
    """Both directions of the log, for one connection."""

    def __init__(self, link: Link, replication: Replication, store_thread: StoreThread, board: str) -> None:
        self.sent_through = 0  # the id of the last own event that the broker has
        self._link = link
        self._replication = replication
        self._store_thread = store_thread
        self._subject = f"{EVENTS}{replication.site.own.id}.{board}"
        self._looked_through, self._last_own, self._read_to = 0, 0, 0

    async def begin(self) -> None:
        """Go on from what the broker really has, in case it has lost some."""
        if last := await self._link.last_of(LOG, self._subject):
            self._last_own = last.sequence
            with suppress(Forged, NotYetReadable):
                _, batch = opened(self._replication.site, "log", last.content, Batch)
                self.sent_through = self._looked_through = batch.through
        sequence, name = await self._store_thread.do(lambda store: store.log_position.get())
        if (
            sequence
            and (found := await self._link.first_after(LOG, sequence - 1))
            and name_of(found.content) == name
        ):
            self._read_to = sequence

    async def send(self) -> None:
        more = self._store_thread.last_event_id != self._looked_through
        while more:
            batch, more = await self._store_thread.do(partial(next_batch, self._looked_through))
            if batch.events:
                content = sealed(self._replication.site, "log", batch)
                try:
                    self._last_own = await self._link.append(self._subject, content, after_own=self._last_own)
                except Overtaken:
                    raise ConnectionError("the broker has lost events") from None
                self.sent_through = batch.through
            self._looked_through = batch.through

    async def read(self) -> None:
        await asyncio.sleep(_READ_AFTER_S)
        while stored := await self._link.first_after(LOG, self._read_to):
            await self._store_thread.do(partial(self._take, stored))
            self._read_to = stored.sequence

    def _take(self, stored: Stored, store: Store) -> None:
        site = self._replication.site
        with suppress(Forged, NotYetReadable):
            # What a door sent before it was revoked is still part of the log.
            envelope = Envelope.of(stored.content).verify(site, "log", even_if_revoked=True)
            batch = envelope.open(site, Batch)
            take_batch(site.ever[envelope.signer].name, batch, store, keeps_events=site.me.is_manager)
        store.log_position.put((stored.sequence, name_of(stored.content)))
