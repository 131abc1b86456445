"""Every learned parameter, in one file of plain arrays that `tools/train.py` writes."""

import dataclasses
import zlib
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from appliance.recognition.face.atlas import Atlas
from appliance.recognition.match.matcher import Matcher

SHIPPED = Path(__file__).with_name("parameters.npz")


@dataclasses.dataclass(frozen=True)
class Parameters:
    """All learned parameters: the atlas and the matchers."""

    atlas: Atlas
    matcher: Matcher

    @cached_property
    def checksum(self) -> str:
        return f"{zlib.crc32(b''.join(array.tobytes() for _, array in _flatten(self))):08x}"


@cache
def shipped() -> Parameters:
    return load(SHIPPED)


def load(path: Path) -> Parameters:
    with np.load(path, allow_pickle=False) as arrays:
        parameters: Parameters = _build(Parameters, arrays)
    return parameters


def save(parameters: Parameters, path: Path) -> None:
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **dict(_flatten(parameters)))


def _flatten(value: Any, name: str = "") -> Iterator[tuple[str, np.ndarray]]:
    if dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            yield from _flatten(getattr(value, field.name), f"{name}.{field.name}")
    else:
        yield name[1:], np.asarray(value)


def _build(kind: Any, arrays: Mapping[str, np.ndarray], name: str = "") -> Any:
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(
            *(_build(field.type, arrays, f"{name}.{field.name}") for field in dataclasses.fields(kind))
        )
    return arrays[name[1:]]
