"""A change to someone's PINs, which is applied to the PINs that they have when it is committed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from appliance.access.pins import Pins


@dataclass(frozen=True)
class PinChange:
    """A pending change of PINs, hashed in advance.

    `typed` holds a new `usual` PIN, a new `duress` PIN or both. `None` removes one.
    """

    typed: Mapping[str, str | None] = field(repr=False)
    before: Pins | None
    after: Pins

    @classmethod
    def hashed(cls, before: Pins | None, typed: Mapping[str, str | None]) -> Self:
        """Slow. Raises `Refusal`."""
        return cls(typed, before, (before or Pins()).changed(**typed))

    def applied_to(self, pins: Pins | None) -> Pins:
        """The new PINs. It hashes again (slowly) only if `pins` changed meanwhile. Raises `Refusal`."""
        return self.after if pins == self.before else self.hashed(pins, self.typed).after
