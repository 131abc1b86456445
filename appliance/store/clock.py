"""The site's time, and its age: seconds that are known to have passed, whatever the clock has said."""

import ctypes
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import msgspec

from appliance.store.documents import Document

_LONGEST_REST = timedelta(days=4)  # a long weekend. A longer gap between two runs may be a jump of the clock
_SAVE_S = 600.0
_RTC = Path("/sys/class/rtc/rtc0/since_epoch")
_RTC_SLIP_S = 15 * 3600  # a battery clock may be kept in local time
_TIME_ERROR = 5  # from adjtimex(2): no time source has set the clock


class ClockRecord(msgspec.Struct, frozen=True):
    """The clock's stored state."""

    read: datetime
    age_s: float = 0.0  # at that time
    set_in_boot: str = ""  # the boot in which an operator last set the clock
    boot_time: datetime | None = None  # when that boot began, if they gave a time of their own


class Clock:
    """The site's clock: the time of day, and an age that does not follow jumps of the system's clock."""

    def __init__(self, record: Document[ClockRecord]) -> None:
        self._document = record
        self._record = record.get()
        self._age_at_boot_s = self._record.age_s - _uptime_s()

    def now(self) -> datetime:
        if self._record.boot_time and self._record.set_in_boot == _boot():
            return self._record.boot_time + timedelta(seconds=_uptime_s())
        return datetime.now(UTC)

    def age_s(self) -> float:
        return self._age_at_boot_s + _uptime_s()

    def age_days(self) -> int:
        return int(self.age_s() // 86_400)

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        before = self._record
        try:
            yield
        except BaseException:
            self._record = before
            raise

    def age_at(self, time: datetime) -> float:
        """The site's age when the clock will read `time`, or now if that is past."""
        return self.age_s() + max((time - self.now()).total_seconds(), 0)

    def has_source(self) -> bool:
        """Whether the time in this boot comes from the operator, a time source or a battery clock."""
        return self._record.set_in_boot == _boot() or _is_synchronised() or _has_battery_clock()

    def count_rest(self, doubt: Callable[[], str | None]) -> None:
        """Add the daemon's downtime to the age, if the clock can be trusted."""
        if timedelta() < (rest := self.now() - self._record.read) < _LONGEST_REST and not doubt():
            self._age_at_boot_s += rest.total_seconds()

    def keep_up_with(self, other: "Clock") -> None:
        """Advance the age to that of `other`, so that it never goes back, even in a restore."""
        self._age_at_boot_s = max(self._age_at_boot_s, other._age_at_boot_s)
        self._save()

    def save_if_stale(self) -> None:
        """Save only now and then, to limit flash wear. `count_rest` recovers what a sudden stop loses."""
        if self.age_s() > self._record.age_s + _SAVE_S:
            self._save()

    def _save(self) -> None:
        self._record = msgspec.structs.replace(self._record, read=self.now(), age_s=self.age_s())
        self._document.put(self._record)

    def set(self, now: datetime | None) -> None:
        """Until the next boot, run on from `now`, or with `None` believe the system's clock."""
        boot_time = now and now - timedelta(seconds=_uptime_s())
        self._record = msgspec.structs.replace(self._record, set_in_boot=_boot(), boot_time=boot_time)
        self._save()


def _uptime_s() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


@cache
def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _is_synchronised() -> bool:
    only_read = ctypes.create_string_buffer(512)  # a `struct timex` of zeros changes nothing
    return 0 <= int(_libc().adjtimex(only_read)) < _TIME_ERROR


@cache
def _has_battery_clock() -> bool:
    """Whether the RTC agrees with the system's time. Without a battery it would have restarted in 1970."""
    try:
        return abs(int(_RTC.read_text()) - time.time()) < _RTC_SLIP_S
    except OSError:
        return False
