"""Names, badges and consents, as people type them."""

import re
import unicodedata

from appliance.reasons import Reason, Refusal

MAX_NAME_LENGTH = 200
MAX_BADGE_LENGTH = 64
YES, NO = ("yes", "y", "true"), ("no", "n", "false")  # as people and spreadsheets write them
# Fillers and variation selectors draw nothing, though Unicode does not class them as format characters.
_BLANKS = {*"\u034f\u115f\u1160\u2800\u3164\uffa0", *map(chr, range(0xFE00, 0xFE10))}
_NARROW = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}  # full-width forms to ASCII


def tidy_name(typed: str) -> str:
    """The name as it is kept and shown: its own spelling, without stray spaces."""
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    has_control_codes = any(unicodedata.category(character) == "Cc" for character in name)
    if has_control_codes or len(name) > MAX_NAME_LENGTH or not name_key(name):
        raise Refusal(Reason.BAD_NAME)
    return name


def name_key(typed: str) -> str:
    """Equal for two names that differ only in case, spacing, invisible marks or kind of apostrophe."""
    visible = "".join(character for character in typed if unicodedata.category(character) != "Cf")
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", visible).casefold())
    return " ".join(folded.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split())


def roster_key(roster_id: str) -> str:
    """Equal for two ids that differ only in case or leading zeros, which a spreadsheet may change."""
    return roster_id.casefold().lstrip("0") or roster_id[:1]


def number_in(typed: str) -> int | None:
    """The person's id, if that is what was typed: `#12` or `person 12`."""
    found = re.fullmatch(r"(?:#|person #?)([0-9]{1,18})", name_key(typed))
    return int(found[1]) if found else None


def is_invisible(character: str) -> bool:
    return character in _BLANKS or unicodedata.category(character) == "Cf"


def plain_text(typed: str) -> str:
    """Normalise to what a reader or a keypad gives: ASCII digits, no full-width forms, nothing invisible."""
    if not typed.isascii():
        visible = (character for character in typed.translate(_NARROW) if not is_invisible(character))
        typed = "".join(str(unicodedata.decimal(character, character)) for character in visible)
    return typed.strip()


def tidy_badge(typed: str) -> str:
    """A badge is text, not a number: 007 and 7 are two badges."""
    badge = plain_text(typed)
    if not (0 < len(badge) <= MAX_BADGE_LENGTH and badge.isprintable()):
        raise Refusal(Reason.BAD_BADGE)
    return badge


def as_answer(typed: str) -> str:
    """The word to look up in `YES` and `NO`. Case, a full stop and what cannot be seen do not count."""
    word = "".join(filter(str.isprintable, plain_text(typed))).strip().casefold()
    return word.rstrip(" .!\N{IDEOGRAPHIC FULL STOP}") or word


def tidy_consent(typed: str | None) -> str:
    """Validate a consent reference. Any text counts as consent, unless it is empty or a plain no."""
    consent = (typed or "").strip()
    if (answer := as_answer(consent)) in ("", *NO):
        raise Refusal(Reason.NO_CONSENT, f"{consent!r} is not consent" if answer else "")
    return consent
