"""Looks up whose badge was shown, or whose name was given. `admission` confirms it again at the grant."""

from dataclasses import dataclass, field
from functools import partial

from cachetools import TTLCache

from appliance.access.rules import Claim
from appliance.daemon.entry.failed_tries import FailedTries
from appliance.daemon.store_thread import StoreThread
from appliance.reasons import Reason, Refusal
from appliance.store.database import Store
from appliance.store.person_record import Record

_UNKNOWN_KEPT_S = 300


@dataclass(frozen=True)
class BadgeCheck:
    """The checker of badges and names, which counts unknown badges towards the back-off."""

    _store_thread: StoreThread
    _tries: FailedTries
    # In memory alone, and briefly: it may be a real badge of another site, or a PIN.
    unknown: TTLCache[str, None] = field(default_factory=lambda: TTLCache(5, _UNKNOWN_KEPT_S))

    async def claimant(self, claim: Claim) -> Record | None:
        """Whom to compare a face with, or `None` for everyone. Raises `Refusal` if they are not known."""
        await self._tries.load()
        if not (claim.names_someone or self._store_thread.fault):  # report a faulty store at once
            return None
        try:
            return await self._store_thread.do(partial(_look_up, claim))
        except Refusal as refusal:
            if refusal.reason is Reason.UNKNOWN_BADGE:
                self._tries.guessed()
                self.unknown[claim.badge or ""] = None
            raise


def _look_up(claim: Claim, store: Store) -> Record | None:
    if claim.name is not None:
        if record := store.people.with_name(claim.name):
            return record
        raise Refusal(Reason.UNKNOWN_PERSON)
    if claim.badge is not None:
        if record := store.people.with_badge(claim.badge):
            return record
        raise Refusal(Reason.UNKNOWN_BADGE)
    return None
