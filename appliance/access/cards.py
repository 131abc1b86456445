"""A badge as the bits of a card, which is all that an access panel knows of a person."""

import re

from appliance.reasons import Reason, Refusal

# The widths with a parity bit at each end (H10301, H10306, H10304), and the facility code's share of each.
FACILITY_BITS = {26: 8, 34: 16, 37: 16}

# No leading zeros: 007 and 7 are two people's badges, and would be one card.
_NUMBER = "(0|[1-9][0-9]{0,19})"
_BADGE = re.compile(f"(?:{_NUMBER}:)?{_NUMBER}")


def card_of(badge: str, bits: int) -> bytes:
    """Encode a badge as card data: most significant bit first, padded with zeros on the right.

    Two badges give one card only as `facility:number` and as the single number for the same data field.
    """
    if not (parts := _BADGE.fullmatch(badge)):
        raise Refusal(Reason.BAD_BADGE, "a panel needs a number or facility:number, with no leading zeros")
    facility, number = parts.groups()
    if bits in FACILITY_BITS:
        data_bits = bits - 2
        number_bits = data_bits if facility is None else data_bits - FACILITY_BITS[bits]
        data = _field("facility code", facility or "0", FACILITY_BITS[bits]) << number_bits
        card = _with_parity(data | _field("number", number, number_bits), data_bits)
    elif facility is None:
        card = _field("number", number, bits)
    else:
        raise Refusal(Reason.BAD_BADGE, f"a card of {bits} bits has no facility code")
    return (card << -bits % 8).to_bytes((bits + 7) // 8)


def _field(name: str, digits: str, bits: int) -> int:
    if int(digits) >> bits:
        raise Refusal(Reason.BAD_BADGE, f"the card's {name} can be at most {2**bits - 1}")
    return int(digits)


def _with_parity(data: int, data_bits: int) -> int:
    """Even parity over the first half, odd over the last. The halves of an odd field share a bit."""
    half_bits = (data_bits + 1) // 2
    even = (data >> (data_bits - half_bits)).bit_count() % 2
    odd = 1 - (data % (1 << half_bits)).bit_count() % 2
    return even << (data_bits + 1) | data << 1 | odd
