"""Finding people by what an operator types: part of a name, a badge, a group or a number."""

import re
from collections.abc import Iterable

from anyascii import anyascii

from appliance.access.identity import name_key, number_in, plain_text
from appliance.access.records import Person

_SHORTEST_INFIX = 3  # letters. Fewer would match inside most names


def search(people: Iterable[Person], typed: str) -> list[Person]:
    """Those whose name fits, or whose badge, group, roster id or number is the whole of `typed`."""
    words, key, badge, number = _words(typed), name_key(typed), plain_text(typed), number_in(typed)

    def fits(person: Person) -> bool:
        exact = (person.badge, person.roster and person.roster.id)
        return (
            person.id == number
            or badge in exact
            or key in map(name_key, person.groups)
            or (number is None and _fits_name(words, person.name))
            or (not key.isascii() and key in name_key(person.name))  # some scripts have no spaces
        )

    return [person for person in people if not key or fits(person)]


def _fits_name(sought: list[str], name: str) -> bool:
    """Each sought word begins a word of the name, in any order. A longer one may also be inside a word."""
    spaced = " " + " ".join(_words(name))
    return bool(sought) and all(
        (word if len(word) >= _SHORTEST_INFIX else f" {word}") in spaced for word in sought
    )


def _words(text: str) -> list[str]:
    """In plain letters. Müller is also written Mueller, so an e after a, o or u does not count."""
    return re.findall("[a-z0-9]+", re.sub("(?<=[aou])e|'", "", anyascii(text).lower()))
