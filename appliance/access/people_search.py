"""Finding people by what an operator types: part of a name, a badge, a group or a number."""

import re
from functools import lru_cache

import msgspec
from anyascii import anyascii

from appliance.access.identity import name_key, number_in, plain_text
from appliance.access.records import Person

_SHORTEST_INFIX = 3  # letters. Fewer would match inside most names


class Listing(msgspec.Struct, frozen=True, gc=False):
    """A person, with all that a search compares ready to hand."""

    person: Person
    id: int
    name_key: str
    words: str  # of the name, each after a space
    groups: tuple[str, ...]
    codes: tuple[str | None, str | None]  # the badge, and the id in the roster

    @classmethod
    def of(cls, person: Person) -> "Listing":
        words = "".join(f" {word}" for word in _words(person.name))
        codes = (person.badge, person.roster.id if person.roster else None)
        return cls(person, person.id, name_key(person.name), words, _group_keys(person.groups), codes)

    @property
    def sort_key(self) -> tuple[str, int]:
        return self.name_key, self.id


def search(everyone: list[Listing], typed: str) -> list[Listing]:
    """Those whose name fits, or whose badge, group, roster id or number is the whole of `typed`.

    Each typed word must begin a word of the name, in any order. A longer one may also be inside a word.
    """
    key, code, number = name_key(typed), plain_text(typed), number_in(typed)
    if not key:
        return everyone
    words = [word if len(word) >= _SHORTEST_INFIX else f" {word}" for word in _words(typed) if number is None]
    longest = max(words, key=len, default=None)  # tried first, since that is quick and rules out most people
    may_lack_spaces = not key.isascii()  # as some scripts do
    return [
        each
        for each in everyone
        if key in each.groups
        or (longest and longest in each.words and all(word in each.words for word in words))
        or code in each.codes
        or each.id == number
        or (may_lack_spaces and key in each.name_key)
    ]


@lru_cache(256)  # many people have the same groups
def _group_keys(groups: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(name_key, groups))


def _words(text: str) -> list[str]:
    """In plain letters. Müller is also written Mueller, so an e after a, o or u does not count."""
    return re.findall("[a-z0-9]+", re.sub("(?<=[aou])e|'", "", anyascii(text).lower()))
