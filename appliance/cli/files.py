"""Files that a command writes."""

from pathlib import Path
from typing import Any

import click


class OutputFile(click.Path):
    """An output path. It overwrites only a file with its suffix, so a typo cannot destroy other data."""

    def __init__(self, suffix: str, *, allow_dash: bool = False) -> None:
        super().__init__(dir_okay=False, writable=True, allow_dash=allow_dash, path_type=Path)
        self._suffix = suffix

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if Path(value).is_file() and Path(value).suffix.lower() != self._suffix:
            self.fail(f"{click.format_filename(value)} exists, and is no {self._suffix} file.", param, ctx)
        return super().convert(value, param, ctx)
