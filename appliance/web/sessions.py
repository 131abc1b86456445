"""Who is signed in to the console, and how fast a password may be guessed. All of it is in memory."""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from threading import Lock

from cachetools import TTLCache
from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from appliance.protocol.messages import Login
from appliance.reasons import Reason, Refusal
from appliance.recognition.verdict import MAX_CAPTURES, Portrait

IDLE_S = 30 * 60
PORTRAITS_S = 15 * 60  # faces that were never saved are forgotten after this
WRONG_PASSWORDS = RateLimitItemPerSecond(5, 150)
_MOST_SESSIONS, _MOST_PORTRAITS = 1000, 50 * MAX_CAPTURES


@dataclass(frozen=True)
class Sessions:
    """The console's sessions, each known by a token in its browser's cookie."""

    _logins: TTLCache[str, Login] = field(default_factory=lambda: TTLCache(_MOST_SESSIONS, IDLE_S))
    _portraits: TTLCache[tuple[str, str], Portrait] = field(
        default_factory=lambda: TTLCache(_MOST_PORTRAITS, PORTRAITS_S)
    )
    _guesses: MovingWindowRateLimiter = field(
        default_factory=lambda: MovingWindowRateLimiter(MemoryStorage())
    )
    _lock: Lock = field(default_factory=Lock)
    _signing_in: Lock = field(default_factory=Lock)

    def begin(self, address: str, sign_in: Callable[[], Login]) -> str:
        """Raises `Refusal`. Guesses count by computer, so that a guesser cannot shut the operator out."""
        with self._signing_in:  # or guesses in parallel would all pass the limit
            if not self._guesses.test(WRONG_PASSWORDS, address):
                raise Refusal(Reason.BACKED_OFF)
            try:
                login = sign_in()
            except Refusal:
                self._guesses.hit(WRONG_PASSWORDS, address)
                raise
        with self._lock:
            self._logins[token := secrets.token_urlsafe()] = login
        return token

    def find(self, token: str, *, is_at_work: bool) -> Login | None:
        with self._lock:
            if (login := self._logins.get(token)) and is_at_work:
                self._logins[token] = login
            return login

    def end(self, token: str) -> None:
        with self._lock:
            self._logins.pop(token, None)
            keys = [key for owner, key in self._portraits if owner == token]
        self.drop_portraits(token, keys)

    def hold_portrait(self, token: str, portrait: Portrait) -> str:
        with self._lock:
            self._portraits[token, (key := secrets.token_hex(8))] = portrait
        return key

    def portraits(self, token: str, keys: Iterable[str]) -> dict[str, Portrait]:
        """Those that are still held."""
        with self._lock:
            return {key: portrait for key in keys if (portrait := self._portraits.get((token, key)))}

    def drop_portraits(self, token: str, keys: Iterable[str]) -> None:
        with self._lock:
            for key in keys:
                self._portraits.pop((token, key), None)

    def forget_old(self) -> None:
        with self._lock:
            self._logins.expire()
            self._portraits.expire()
