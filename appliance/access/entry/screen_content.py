"""What a screen is sent. Clients load this, and not the state machine from which it is derived."""

from typing import Literal

import msgspec

Sign = Literal["face", "turn", "badge", "pin", "yes", "no", "hint", "lockdown", "fault", "wait"]


class Screen(msgspec.Struct, frozen=True):
    """The screen's content.

    `digits` is how many have been typed, and `None` with no keypad. `progress` is an enrolment's.
    """

    sign: Sign
    title: str
    advice: str
    digits: int | None = None
    can_cancel: bool = False
    progress: float | None = None
