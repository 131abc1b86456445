"""Where `facelatch camera` gets its frames: live cameras, or recordings."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from appliance.camera.live import LiveCameras, Report
from appliance.camera.recording import Recording
from appliance.camera.replay import replayed
from appliance.config.schema import CameraConfig, CameraKind, Config
from appliance.errors import SetupError


@dataclass(frozen=True)
class Source:
    """A source of frames: either live `cameras` or `recordings`, by name."""

    cameras: Mapping[str, CameraConfig]
    recordings: Mapping[str, Recording]
    fps: int = 0

    @classmethod
    def live(cls, config: Config) -> Self:
        if not config.cameras.by_name:
            raise SetupError(
                "the config names no camera. Name one with "
                """`facelatch config set cameras.first '{ kind = "d415" }'`, or give --replay."""
            )
        return cls(config.cameras.by_name, {})

    @classmethod
    def replay(cls, recordings: Sequence[Recording], fps: int) -> Self:
        return cls({}, {f"replay {number}": each for number, each in enumerate(recordings, 1)}, fps)

    @property
    def names(self) -> list[str]:
        return [*self.cameras, *self.recordings]

    @property
    def kinds(self) -> dict[str, CameraKind | None]:
        return dict.fromkeys(self.recordings) | {name: each.kind for name, each in self.cameras.items()}

    @contextmanager
    def reports(self) -> Iterator[Iterator[Report | None]]:
        if self.recordings:
            yield replayed(self.recordings, self.fps)
        else:
            with LiveCameras(self.cameras) as cameras:
                yield cameras.reports()
