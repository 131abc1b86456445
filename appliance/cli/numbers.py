"""Numbers that an operator types."""

import math
from typing import Any

import click


class NumberRange(click.FloatRange):  # noqa: TID251
    """Unlike click's, it refuses NaN, which passes every bound and would be sent as "no limit"."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return number
