"""Who is signed in to the console, and how fast a password may be guessed. All of it is in memory."""

import secrets
import time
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

IDLE_S = 30 * 60  # after this a session can only watch, and it ends if it does not even do that
PORTRAITS_S = 15 * 60  # faces that were never saved are forgotten after this
WRONG_PASSWORDS = RateLimitItemPerSecond(5, 150)
_MOST_SESSIONS, _MOST_PORTRAITS = 1000, 50 * MAX_CAPTURES


@dataclass
class Session:
    """One browser's login, and when someone last did something with it."""

    login: Login
    worked_s: float = field(default_factory=time.monotonic)

    @property
    def is_idle(self) -> bool:
        return time.monotonic() > self.worked_s + IDLE_S


@dataclass(frozen=True)
class Sessions:
    """The console's sessions, each known by a token in its browser's cookie."""

    _sessions: TTLCache[str, Session] = field(default_factory=lambda: TTLCache(_MOST_SESSIONS, IDLE_S))
    _portraits: TTLCache[str, tuple[str, Portrait]] = field(  # each with the token that took it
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
            self._sessions[token := secrets.token_urlsafe()] = Session(login)
        return token

    def find(self, token: str, *, is_at_work: bool) -> Session | None:
        with self._lock:
            if session := self._sessions.get(token):
                self._sessions[token] = session
                if is_at_work and not session.is_idle:
                    session.worked_s = time.monotonic()
            return session

    def end(self, token: str) -> None:
        with self._lock:
            self._sessions.pop(token, None)
            keys = [key for key, (owner, _) in self._portraits.items() if owner == token]
        self.drop_portraits(keys)

    def hold_portrait(self, token: str, portrait: Portrait) -> str:
        """Returns a secret key, which still serves if the operator has to sign in again."""
        with self._lock:
            self._portraits[key := secrets.token_urlsafe()] = token, portrait
        return key

    def portraits(self, keys: Iterable[str]) -> dict[str, Portrait]:
        """Those that are still held."""
        with self._lock:
            return {key: held[1] for key in keys if (held := self._portraits.get(key))}

    def drop_portraits(self, keys: Iterable[str]) -> None:
        with self._lock:
            for key in keys:
                self._portraits.pop(key, None)

    def forget_old(self) -> None:
        with self._lock:
            self._sessions.expire()
            self._portraits.expire()
