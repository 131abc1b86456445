"""`people`, `change`, `withdraw` and `remove`."""

from collections import Counter
from datetime import datetime, time, timedelta

import click
import msgspec

from appliance.access.identity import name_key
from appliance.access.records import Person
from appliance.access.terms import Terms
from appliance.cli.confirmation import warn_of_unconfirmed
from appliance.cli.output import confirm, json_option, require_terminal, show, show_all, yes_option
from appliance.cli.refusals import operator
from appliance.cli.site import config_option
from appliance.cli.terms import terms_options
from appliance.cli.text import text
from appliance.config.schema import Config
from appliance.protocol.messages import FindPeople, PeopleList, Remove, Removed, Withdraw

_CLEARED: dict[str, dict[str, object]] = {
    "badge": {"badge": None},
    "groups": {"groups": ()},
    "from": {"valid_from": None},
    "until": {"valid_until": None},
    "pin": {"pin": None, "duress_pin": None},
    "duress-pin": {"duress_pin": None},
}


@click.command()
@click.argument("name", type=text, required=False)
@click.option(
    "--search", "sought", type=text, default="", help="Part of a name, or a badge, group or roster id."
)
@click.option("--scans-due", is_flag=True, help="Only those who are often refused or barely pass.")
@config_option
@json_option
def people(name: str | None, sought: str, scans_due: bool, config: Config, as_json: bool) -> None:
    """List who is enrolled, by name, or show one person."""
    with operator(config, as_json) as daemon:
        if sought or scans_due:
            everyone = daemon.find_people(
                FindPeople(sought, "due" if scans_due else None, count=2**62)
            ).people
            if name is not None:
                everyone = [each for each in daemon.people(name) if each in everyone]
        else:
            everyone = daemon.people(name)
    if not everyone and not as_json:
        click.echo(f"Nobody {'is due for new scans' if scans_due else 'fits' if sought else 'is enrolled'}.")
    names = Counter(name_key(person.name) for person in everyone)
    width = min(max((len(person.name) for person in everyone), default=0), 40)

    def line(person: Person) -> str:
        return describe(person, config, width) + f"  #{person.id}" * (names[name_key(person.name)] > 1)

    show_all(everyone, line, as_json=as_json)


@click.command()
@click.argument("name", type=text)
@terms_options
@click.option("--suspend/--resume", "suspended", default=None, help="Shut them out, or let them in again.")
@click.option("--needs-badge/--no-needs-badge", default=None, help="Never take their face alone.")
@click.option("--clear", type=click.Choice(_CLEARED), multiple=True, help="Take this away. May be repeated.")
@click.option("--rename", type=text, metavar="NAME", help="Their new name.")
@click.option("--namesake", is_flag=True, help="Allow a new name that someone else has.")
@config_option
@json_option
def change(
    name: str,
    terms: Terms,
    clear: tuple[str, ...],
    rename: str | None,
    namesake: bool,
    config: Config,
    as_json: bool,
) -> None:
    """Change a person's badge, groups, dates, PIN or name, or suspend them. The rest stays as it is."""
    cleared = {term: value for each in clear for term, value in _CLEARED[each].items()}
    if cleared.keys() & terms.given.keys():
        raise click.UsageError("The same thing is both set and cleared.")
    if not (cleared or terms.given or rename is not None):
        raise click.UsageError("Say what to change.")
    with operator(config, as_json) as daemon:
        person = daemon.change(name, msgspec.structs.replace(terms, **cleared), rename, namesake=namesake)
        if cleared or terms.given:
            warn_of_unconfirmed(daemon)
    show(person, describe(person, config), as_json=as_json)


@click.command()
@click.argument("name", type=text)
@yes_option
@config_option
@json_option
def withdraw(name: str, yes: bool, config: Config, as_json: bool) -> None:
    """Record that a person has withdrawn consent. Their face is erased; their badge and PIN stay."""
    require_terminal(question := f"Erase the face of {name}? This cannot be undone.", yes)
    with operator(config, as_json) as daemon:
        who = name if yes else daemon.ask(Withdraw(name, dry_run=True), PeopleList).people[0].id
        confirm(question, yes)
        person = daemon.withdraw(who)  # the name may be another's by now
        warn_of_unconfirmed(daemon)
    way_in = "They may use their" if person.has_a_way_in else "To get in, they need a"
    show(person, f"Erased the face of {person.name}. {way_in} badge and PIN.", as_json=as_json)


@click.command()
@click.argument("name", type=text)
@yes_option
@config_option
@json_option
def remove(name: str, yes: bool, config: Config, as_json: bool) -> None:
    """Erase a person and their face. Their events stay in the log, without the name."""
    require_terminal(question := f"Erase {name} and their face? This cannot be undone.", yes)
    with operator(config, as_json) as daemon:
        who = name if yes else daemon.ask(Remove(name, dry_run=True), Removed).id
        confirm(question, yes)
        removed = daemon.remove(who)  # the name may be another's by now
        warn_of_unconfirmed(daemon)
    show(msgspec.structs.asdict(removed), f"Removed {removed.name}.", as_json=as_json)


def describe(person: Person, config: Config, width: int = 0) -> str:
    zone = config.site.time_zone
    lack = "waits for scans" if person.awaits_face else f"needs a badge{' and a PIN' * (not person.scans)}"
    facts = (
        f"{person.name:{width}}",
        f"scans {person.scans}" if person.scans else "no face",
        f"groups {', '.join(person.groups)}" if person.groups else "in no group",
        person.badge and f"badge {person.badge}",
        "PIN" if person.has_pin else None,
        f"from {person.valid_from.astimezone(zone):%F %R}" if person.valid_from else None,
        _ending(person.valid_until.astimezone(zone), person.expired) if person.valid_until else None,
        f"roster id {person.roster.id}" if person.roster else None,
        None if person.has_a_way_in else f"NO WAY IN: {lack}",
        "long unlock" if person.long_unlock else None,
        "needs badge" if person.needs_badge else None,
        _learning(person, config) if person.learn_from_entries else None,
        f"NEEDS NEW SCANS: {person.scans_due.replace('_', ' ')}" if person.scans_due else None,
        "SUSPENDED" if person.suspended else None,
        "(not in the roster)" if person.roster and person.roster.is_missing else None,
    )
    return "  ".join(filter(None, facts))


def _learning(person: Person, config: Config) -> str:
    if config.privacy.learn_from_entries:
        return f"kept entries {len(person.kept_entries)}"
    return "agrees to learning, which is off at this site"


def _ending(until: datetime, expired: bool) -> str:
    said = f"through {until - timedelta(1):%F}" if until.time() == time() else f"until {until:%F %R}"
    return f"{said} (EXPIRED)" if expired else said
