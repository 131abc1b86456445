"""A recording: a folder with Open3D's `intrinsic.json`, and `depth/*.png` in 16-bit millimetres."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import msgspec
import numpy as np
from PIL import Image

from appliance.camera.frames import MOST_PIXELS, DepthFrame, Intrinsics
from appliance.scan.limits import ScanError
from appliance.scan.recordings import FRAMES_FOLDER, INTRINSICS_FILE

FRAMES_PER_S = 10
MOST_FRAMES = 3000
_MOST_JSON_BYTES = 65_536


class _Described(msgspec.Struct):
    """The content of `intrinsic.json`."""

    width: int
    height: int
    intrinsic_matrix: Annotated[list[float], msgspec.Meta(min_length=9, max_length=9)]  # by columns
    depth_scale: Annotated[float, msgspec.Meta(ge=100)] = 1000.0  # steps in a metre


@dataclass(frozen=True)
class Recording:
    """A folder of recorded depth frames. Its methods raise a `ScanError` that names the file at fault."""

    intrinsics: Intrinsics
    size: tuple[int, int]  # width and height
    unit_mm: float
    files: list[Path]

    @classmethod
    def open(cls, folder: Path) -> Self:
        path = folder / INTRINSICS_FILE
        try:
            if not path.is_file():
                raise ScanError("not a regular file")
            with path.open(encoding="utf-8-sig") as file:
                described = msgspec.json.decode(file.read(_MOST_JSON_BYTES), type=_Described)
            fx, _, by_rows, _, fy, _, cx, cy, _ = described.intrinsic_matrix
            if by_rows:
                raise ScanError("`intrinsic_matrix` is written by rows. Write it as fx 0 0 0 fy 0 cx cy 1")
            if described.width * described.height > MOST_PIXELS:
                raise ScanError(f"too large: the limit is {MOST_PIXELS:,} pixels")
            lens = Intrinsics(fx, fy, cx, cy)
            path = folder / FRAMES_FOLDER
            files = [
                each
                for each in path.iterdir()
                if each.suffix.lower() == ".png" and each.name[0] != "." and each.is_file()
            ]
        except OSError as error:
            raise ScanError(f"{path}: cannot be read: {error.strerror}") from error
        except (ValueError, RecursionError) as error:
            raise ScanError(f"{path}: {error}") from error
        if not files:
            raise ScanError(f"{path}: empty: no PNG files")
        if len(files) > MOST_FRAMES:
            raise ScanError(f"{path}: too large: the limit is {MOST_FRAMES:,} frames")
        return cls(
            lens,
            (described.width, described.height),
            1000 / described.depth_scale,
            sorted(files, key=_in_order),
        )

    def frames(self) -> Iterator[DepthFrame]:
        return map(self.frame, range(len(self.files)))

    def frame(self, number: int) -> DepthFrame:
        """The first is captured at time 0."""
        path = self.files[number]
        try:
            with Image.open(path, formats=["PNG"]) as picture:
                if picture.size != self.size or picture.mode != "I;16":
                    found = f"{picture.width} by {picture.height} in mode {picture.mode}"
                    raise ScanError(f"it is {found}, and not {self.size[0]} by {self.size[1]} in 16-bit grey")
                return DepthFrame(np.asarray(picture), self.intrinsics, number / FRAMES_PER_S, self.unit_mm)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise ScanError(f"{path}: damaged: {error}") from error


def write_recording(folder: Path, frames: Sequence[DepthFrame]) -> None:
    """Into a new folder. The frames are one camera's. They may show a face, so the files are private."""
    lens, (height, width) = frames[0].intrinsics, frames[0].depth.shape
    matrix = [lens.fx, 0, 0, 0, lens.fy, 0, lens.cx, lens.cy, 1]
    folder.mkdir(0o700, parents=True, exist_ok=True)
    (folder / FRAMES_FOLDER).mkdir(0o700)
    described = _Described(width, height, matrix, 1000 / frames[0].unit_mm)
    (folder / INTRINSICS_FILE).write_bytes(msgspec.json.encode(described))
    for number, frame in enumerate(frames):
        (path := folder / FRAMES_FOLDER / f"{number:06d}.png").touch(0o600)
        Image.fromarray(frame.depth).save(path, compress_level=1)


def _in_order(path: Path) -> list[str]:
    """So that 2.png comes before 10.png."""
    return [part.zfill(20) for part in re.split(r"(\d+)", path.name)]
