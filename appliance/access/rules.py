"""Who may enter when, and what they must show."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from appliance.access.identity import tidy_badge
from appliance.access.pins import tidy_pin
from appliance.access.records import Person, Timetable
from appliance.config.schema import Asks, Direction
from appliance.hours import holiday_in_the_way, is_always, within
from appliance.reasons import Reason, Refusal

_SECOND_TRY, _ONE_STAY = timedelta(seconds=10), timedelta(hours=14)


@dataclass(frozen=True)
class Claim:
    """What someone offers besides their face. Only a claim that `opens` can unlock."""

    badge: str | None = None
    name: str | None = None
    pin: str | None = None
    opens: bool = True

    @property
    def without_pin(self) -> "Claim":
        """The claim with its PIN blanked, safe to keep. It still shows whether there was a PIN."""
        return replace(self, pin=self.pin and "")

    @property
    def names_someone(self) -> bool:
        return self.badge is not None or self.name is not None


def claim_of(badge: str | None, pin: str | None, name: str | None = None, *, opens: bool = True) -> Claim:
    """Build a claim from typed or read text. Raises `Refusal`."""
    return Claim(
        None if badge is None else tidy_badge(badge), name, None if pin is None else tidy_pin(pin), opens
    )


def require_shown(claim: Claim, asks: Asks, person: Person | None) -> None:
    """Raises `Refusal` if more must be shown. `person` is the one claimed or recognised, once known."""
    asked = asks if claim.opens else Asks.FACE
    if person and person.awaits_face and asked.face:
        raise Refusal(Reason.AWAITS_FACE)
    faceless = asked.face and person is not None and not person.scans
    if claim.badge is None and (asked.badge or faceless or (person and person.needs_badge)):
        raise Refusal(Reason.BADGE_NEEDED)
    if claim.pin is None and (asked.pin or faceless):
        raise Refusal(Reason.PIN_NEEDED)


def require_allowed(person: Person, timetable: Timetable, local: datetime, doubt: str | None) -> None:
    """Raises `Refusal`. `local` is now, in the site's time zone, and `doubt` says why it may be wrong."""
    if person.suspended:
        raise Refusal(Reason.SUSPENDED)
    groups = {name: timetable.groups[name] for name in person.groups if name in timetable.groups}
    if not groups:
        raise Refusal(Reason.NO_GROUP)
    hours = [span for group in groups.values() for span in group]
    if doubt and (person.valid_from or person.valid_until or not is_always(hours)):
        raise Refusal(Reason.CLOCK_UNTRUSTED, doubt)
    if person.valid_from and local.timestamp() < person.valid_from.timestamp():
        raise Refusal(Reason.NOT_YET_VALID)
    if person.valid_until and local.timestamp() >= person.valid_until.timestamp():
        raise Refusal(Reason.EXPIRED)
    if not within(hours, local, timetable.holidays):
        facts = [f"{name} may enter {' and '.join(spans) or 'at no time'}" for name, spans in groups.items()]
        if holiday := holiday_in_the_way(hours, local, timetable.holidays):
            facts.append(
                f"hours that start on the holiday of {holiday:%a %F} do not count, even after midnight"
            )
        raise Refusal(Reason.OUTSIDE_HOURS, "; ".join([f"it was {local:%a %R}", *facts]))


def enters_twice(person: Person, direction: Direction, now: datetime) -> bool:
    """Whether they enter without having left. A second try does not count, nor does the next shift."""
    last = person.passage
    return bool(
        last and last.direction is direction is Direction.IN and _SECOND_TRY < now - last.time < _ONE_STAY
    )
