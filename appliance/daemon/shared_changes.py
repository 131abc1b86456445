"""Commits a change to people, hours or logins, at a door on its own or in a site."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from appliance.daemon.settings import Settings
from appliance.daemon.store_thread import StoreThread
from appliance.reasons import Reason, Refusal
from appliance.store.database import Store

if TYPE_CHECKING:
    from appliance.daemon.site.site_service import SiteService

T = TypeVar("T")


@dataclass
class SharedChanges:
    """The committer of changes. `site` is set by `find_site`, and stays `None` at a door on its own."""

    _settings: Settings
    _store_thread: StoreThread
    site: SiteService | None = None
    _is_known: bool = False

    async def find_site(self) -> SiteService | None:
        """Raises `Refusal` while the store, or the site's file, cannot be read."""
        if not self._is_known:
            place = await self._store_thread.do(lambda store: store.place.get())
            if place.door and not self.site:
                from appliance.daemon.site.site_service import SiteService

                self.site = SiteService(self._settings, self._store_thread, place)
            self._is_known = True
        return self.site

    async def require_site(self) -> SiteService:
        if site := await self.find_site():
            await site.notice_invitations()
            return site
        raise Refusal(Reason.NO_SITE)

    @property
    def door(self) -> str | None:
        return self.site.place.door if self.site else None

    def fault_in(self, store: Store) -> tuple[Reason, str] | None:
        """Why this door's copy may not be used to let anyone in, if there is a reason."""
        if self.site:
            return self.site.fault
        return (
            (Reason.SITE_FAULT, "its site's file has not been read")
            if not self._is_known and store.place.get().door
            else None
        )

    async def commit(
        self, work: Callable[[Store], T], *, use_reserve: bool = False, touched: Collection[str] = ()
    ) -> T:
        """Raises `Refusal`. In a site, `work` may be run and rolled back more than once."""
        if site := await self.find_site():
            return await site.change(work, touched)
        return await self._store_thread.do(work, use_reserve=use_reserve)
