"""The units of length that a scan may arrive in."""

from enum import StrEnum


class Unit(StrEnum):
    """A unit of length."""

    M = "m"
    CM = "cm"
    MM = "mm"

    @property
    def to_mm(self) -> float:
        """The factor that turns a length in this unit into millimetres."""
        return {Unit.M: 1000.0, Unit.CM: 10.0, Unit.MM: 1.0}[self]
