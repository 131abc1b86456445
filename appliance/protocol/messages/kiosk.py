"""The kiosk's socket. `sent_s` is the board's monotonic clock, by which a request can be late."""

from enum import StrEnum

from appliance.access.entry.keypad import Key
from appliance.access.entry.screen_content import Screen
from appliance.protocol.messages.base import Reply, Request, Timeout
from appliance.reasons import Reason


class Enter(Request, frozen=True, tag="enter"):
    """A request to enter, with a badge or a PIN that goes with the next face."""

    sent_s: float
    badge: str | None = None
    pin: str | None = None
    timeout_s: Timeout = 10.0


class Verify(Request, frozen=True, tag="verify"):
    """A request to check the next face against a name or a badge, without unlocking."""

    name: str | None = None
    badge: str | None = None
    pin: str | None = None
    timeout_s: Timeout = 10.0

    def __post_init__(self) -> None:
        if (self.name is None) == (self.badge is None):
            raise ValueError("give a `name` or a `badge`, and not both")


class Answer(StrEnum):
    """The verdict of a verification."""

    YES = "yes"
    NO = "no"
    COULD_NOT_TELL = "could_not_tell"


class Verification(Reply, frozen=True, tag="verification"):
    """The reply to `Verify`."""

    answer: Answer
    person: str | None
    reason: Reason
    message: str


class ShowBadge(Request, frozen=True, tag="show_badge"):
    """A badge from the reader at the door's own screen."""

    sent_s: float
    badge: str


class PressKey(Request, frozen=True, tag="press_key"):
    """A key from the keypad at the door's own screen."""

    sent_s: float
    key: Key


class ReadScreen(Request, frozen=True, tag="read_screen"):
    """A request for the screen. It waits up to two seconds for a version other than the one `seen`."""

    seen: int | None = None


class ScreenNow(Reply, frozen=True, tag="screen"):
    """What the screen at the door is to draw."""

    screen: Screen
    version: int


KioskRequest = Enter | Verify | ShowBadge | PressKey | ReadScreen
