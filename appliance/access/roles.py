"""What each kind of console login may do."""

from enum import StrEnum


class Right(StrEnum):
    """One thing that a login may be allowed to do."""

    WATCH = "watch"  # the door, its alarms, the hours and the log
    SEE_PEOPLE = "see_people"
    CHANGE_PEOPLE = "change_people"
    UNLOCK = "unlock"  # once, and not in a lockdown
    LOCK_DOWN = "lock_down"
    RUN_DOOR = "run_door"  # hold it open, end a lockdown or unlock in one, and acknowledge alarms
    ADMINISTER = "administer"


class Role(StrEnum):
    """A login's role."""

    ADMIN = "admin"
    RECEPTION = "reception"
    GUARD = "guard"
    AUDITOR = "auditor"

    def may(self, right: Right) -> bool:
        return right in _RIGHTS[self]


_RIGHTS = {
    Role.ADMIN: {*Right},
    Role.RECEPTION: {Right.WATCH, Right.SEE_PEOPLE, Right.CHANGE_PEOPLE, Right.UNLOCK, Right.LOCK_DOWN},
    Role.GUARD: {Right.WATCH, Right.UNLOCK, Right.LOCK_DOWN, Right.RUN_DOOR},
    Role.AUDITOR: {Right.WATCH, Right.SEE_PEOPLE},
}
