"""A site's settings. `firmware-config/facelatch.toml` says what each one means."""

from enum import StrEnum
from itertools import combinations
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta
from msgspec.structs import asdict, fields

from appliance.hours import parse_span
from appliance.reasons import Refusal
from appliance.recognition.verdict import Zone
from appliance.scan.units import Unit

_Channel = Annotated[int, Meta(ge=1, le=8)]
_Address = Annotated[str, Meta(pattern=r"^[A-Za-z0-9.-]+:[1-9]\d{0,4}\Z")]
_Baud = Annotated[int, Meta(ge=4800, le=256_000)]


class Driver(StrEnum):
    """A kind of relay board."""

    MODBUS = "modbus"
    LCUS = "lcus"
    NUMATO = "numato"
    SIMULATED = "simulated"
    NONE = "none"

    @property
    def has_port(self) -> bool:
        return self not in (Driver.SIMULATED, Driver.NONE)


class Circuit(StrEnum):
    """The state of an input's circuit."""

    OPEN = "open"
    CLOSED = "closed"


class Asks(StrEnum):
    """What the door asks of someone who has a face enrolled."""

    FACE = "face"
    BADGE_FACE = "badge_face"
    FACE_PIN = "face_pin"
    BADGE = "badge"
    BADGE_PIN = "badge_pin"

    @property
    def face(self) -> bool:
        return self not in (Asks.BADGE, Asks.BADGE_PIN)

    @property
    def badge(self) -> bool:
        return self not in (Asks.FACE, Asks.FACE_PIN)

    @property
    def pin(self) -> bool:
        return self in (Asks.FACE_PIN, Asks.BADGE_PIN)


class Direction(StrEnum):
    """Which way people go through a door."""

    IN = "in"
    OUT = "out"


class CameraKind(StrEnum):
    """A RealSense model."""

    D415 = "d415"
    D435 = "d435"
    D405 = "d405"


class Preset(StrEnum):
    """The maker's sets of values for a RealSense's stereo matcher."""

    DEFAULT = "default"
    HIGH_ACCURACY = "high_accuracy"
    MEDIUM_DENSITY = "medium_density"
    HIGH_DENSITY = "high_density"


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of the config's tables: frozen, and strict about unknown keys."""


class SiteConfig(_Section, frozen=True):
    """The `[site]` table: the time zone, and where the broker is if it has moved."""

    time_zone: ZoneInfo | None = None
    brokers: tuple[_Address, ...] = ()


class RelayConfig(_Section, frozen=True):
    """The `[relay]` table: the board, and the channels in use."""

    driver: Driver  # no default: a simulated relay runs only where it is named
    port: Path | None = None
    baud: _Baud = 9600
    address: Annotated[int, Meta(ge=1, le=255)] = 1
    channel: _Channel = 1
    alarm_channel: _Channel | None = None
    duress_channel: _Channel | None = None

    def __post_init__(self) -> None:
        if self.driver.has_port and self.port is None:
            raise ValueError(f"The {self.driver} driver needs a `port`")
        if len(set(self.channels)) < len(self.channels):
            raise ValueError("`channel`, `alarm_channel` and `duress_channel` must differ")

    @property
    def channels(self) -> list[int]:
        """Those in use, the lock's first."""
        return [channel for channel in (self.channel, self.alarm_channel, self.duress_channel) if channel]


class Wire(_Section, frozen=True):
    """One wired input: its number, and the state in which it is active."""

    input: _Channel
    active: Circuit  # no default: a wrong guess would unlock


class InputsConfig(_Section, frozen=True):
    """The `[inputs]` table: the door contact, the exit button, and the fire and tamper inputs."""

    contact: Wire | None = None
    exit: Wire | None = None
    fire: Wire | None = None
    tamper: Wire | None = None
    debounce_s: Annotated[float, Meta(ge=0, le=1)] = 0.02

    def __post_init__(self) -> None:
        if len({wire.input for wire in self.wires.values()}) < len(self.wires):
            raise ValueError("Two inputs have the same number")

    @property
    def wires(self) -> dict[str, Wire]:
        return {name: wire for name, wire in asdict(self).items() if isinstance(wire, Wire)}


class DoorConfig(_Section, frozen=True):
    """The `[door]` table: what it asks for, its false-accept risk, and its timings."""

    mode: Asks = Asks.FACE
    risk: Annotated[float, Meta(ge=1e-9, le=0.01)] = 1e-4
    unlock_s: Annotated[float, Meta(ge=0.2, le=60)] = 3.0
    long_unlock_s: Annotated[float, Meta(ge=0.2, le=120)] = 10.0
    relock_on_close: bool = True
    held_open_s: Annotated[float, Meta(ge=0.5, le=3600)] = 30.0
    free_passage: tuple[str, ...] = ()
    trial: bool = False
    direction: Direction | None = None
    alarm_if_entered_twice: bool = False

    def __post_init__(self) -> None:
        try:
            list(map(parse_span, self.free_passage))
        except Refusal as refusal:
            raise ValueError(f"`free_passage`: {refusal}") from None


class AttemptConfig(_Section, frozen=True):
    """The `[attempt]` table: the limits on frames, tries and failures."""

    max_age_s: Annotated[float, Meta(ge=0.1, le=10)] = 2.0
    max_scored: Annotated[int, Meta(ge=1, le=10)] = 3
    timeout_s: Annotated[float, Meta(ge=0.5, le=60)] = 10.0
    max_failures: Annotated[int, Meta(ge=1, le=1000)] = 5
    back_off_s: Annotated[float, Meta(ge=1, le=900)] = 30.0


class ScannerConfig(_Section, frozen=True):
    """The `[scanner]` table: its unit, and the zone in which faces count."""

    unit: Unit | None = None
    zone_min_mm: tuple[float, float, float] | None = None
    zone_max_mm: tuple[float, float, float] | None = None
    max_distance_mm: Annotated[float, Meta(ge=100, le=10_000)] = 1500.0
    max_turn_deg: Annotated[float, Meta(ge=5, le=90)] | None = None
    position_mm: tuple[float, float, float] = (0.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        low, high = self.zone_min_mm, self.zone_max_mm
        if (low or high) and not (low and high and all(a < b for a, b in zip(low, high, strict=True))):
            raise ValueError("Give both `zone_min_mm` and `zone_max_mm`, the first lower on every axis")

    @property
    def zone(self) -> Zone:
        return Zone(
            self.zone_min_mm, self.zone_max_mm, self.max_turn_deg, self.position_mm, self.max_distance_mm
        )


class CameraConfig(_Section, frozen=True):
    """The settings of one depth camera."""

    kind: CameraKind
    name: Annotated[str, Meta(pattern=r"^\w[\w -]{0,31}\Z")] | None = None
    serial: Annotated[str, Meta(pattern=r"^[0-9A-Za-z]{1,32}\Z")] | None = None
    width: Annotated[int, Meta(ge=240, le=1280)] | None = None
    height: Annotated[int, Meta(ge=240, le=800)] | None = None
    fps: Annotated[int, Meta(ge=10, le=90)] = 30
    preset: Preset = Preset.DEFAULT
    laser_mw: Annotated[int, Meta(ge=0, le=360)] = 150

    def __post_init__(self) -> None:
        if bool(self.width) != bool(self.height):
            raise ValueError("Give both `width` and `height`, or neither")

    @property
    def size(self) -> tuple[int, int]:
        """The frame's size. By default, that at which the maker says this model measures best."""
        if self.width and self.height:
            return self.width, self.height
        return (1280, 720) if self.kind is CameraKind.D415 else (848, 480)


class CamerasConfig(_Section, frozen=True):
    """The `[cameras]` table: up to three depth cameras."""

    first: CameraConfig | None = None
    second: CameraConfig | None = None
    third: CameraConfig | None = None

    def __post_init__(self) -> None:
        cameras = [(key, camera) for key, camera in asdict(self).items() if camera]
        for (key, one), (other_key, other) in combinations(cameras, 2):
            both = f"`cameras.{key}` and `cameras.{other_key}`"
            if (one.name or key) == (other.name or other_key):
                raise ValueError(f"{both} have the same `name`")
            if one.kind is other.kind and not (one.serial and other.serial and one.serial != other.serial):
                raise ValueError(f"{both} are of one kind, so each needs its own `serial`")

    @property
    def by_name(self) -> dict[str, CameraConfig]:
        return {camera.name or key: camera for key, camera in asdict(self).items() if camera}


class OsdpConfig(_Section, frozen=True):
    """The `[osdp]` table: the line to an access panel."""

    port: Path | None = None
    baud: _Baud = 9600
    address: Annotated[int, Meta(ge=0, le=126)] = 0
    card_bits: Annotated[int, Meta(ge=8, le=64)] = 26


class WorkerConfig(_Section, frozen=True):
    """The `[worker]` table: the deadline for a recognition job."""

    deadline_s: Annotated[float, Meta(ge=0.1, le=15)] = 4.0


class StoreConfig(_Section, frozen=True):
    """The `[store]` table: the paths of the database and the keys."""

    path: Path
    keys: Path

    # Marker files. They are empty, so they need neither a working store nor free disk space.

    @property
    def lockdown_mark(self) -> Path:
        return self.path.with_suffix(".lockdown")

    @property
    def backup_mark(self) -> Path:
        return self.path.with_suffix(".backed-up")

    @property
    def backup_due_mark(self) -> Path:
        return self.path.with_suffix(".backup-due")

    @property
    def review_mark(self) -> Path:
        return self.path.with_suffix(".restored")


class LogConfig(_Section, frozen=True):
    """The `[log]` table: the event log's size."""

    max_events: Annotated[int, Meta(ge=100, le=100_000_000)] = 5_000_000


class PrivacyConfig(_Section, frozen=True):
    """The `[privacy]` table: retention periods, and learning from entries."""

    unused_days: Annotated[float, Meta(gt=0, le=36_500)] = 1095.0
    expired_days: Annotated[float, Meta(ge=0, le=365)] = 1.0
    learn_from_entries: bool = False


class BackupConfig(_Section, frozen=True):
    """The `[backup]` table: where backups go, and how long they are kept."""

    folder: Path | None = None
    keep_days: Annotated[int, Meta(ge=1, le=3650)] = 30
    stale_days: Annotated[float, Meta(gt=0, le=3650)] = 7.0


class NetworkConfig(_Section, frozen=True):
    """The `[network]` table: the TCP address for scanners."""

    listen: Annotated[str, Meta(pattern=r"^tcp://[\w.*-]+:\d{1,5}$")] | None = None


class WebConfig(_Section, frozen=True):
    """The `[web]` table: where the kiosk screen and the console listen."""

    port: Annotated[int, Meta(ge=1, le=65_535)] = 8080
    tls_listen: Annotated[str, Meta(pattern=r"^[\w.-]+:\d{1,5}$")] | None = None


class MonitoringConfig(_Section, frozen=True):
    """The `[monitoring]` table: where `facelatch monitor` listens."""

    listen: _Address = "127.0.0.1:9466"


class MqttConfig(_Section, frozen=True):
    """The `[mqtt]` table: the broker for `facelatch mqtt`, and what it is trusted with."""

    broker: _Address | None = None
    user: str | None = None
    tls: bool | None = None
    ca_file: Path | None = None
    names: bool = False
    commands: bool = False

    @property
    def is_local(self) -> bool:
        return (self.broker or "").rpartition(":")[0] in ("localhost", "127.0.0.1")

    @property
    def uses_tls(self) -> bool:
        return bool(self.ca_file) or (not self.is_local if self.tls is None else self.tls)


class SocketsConfig(_Section, frozen=True):
    """The `[sockets]` table: the folder of the daemon's sockets."""

    folder: Path

    @property
    def scanner(self) -> Path:
        return self.folder / "scanner.sock"

    @property
    def kiosk(self) -> Path:
        return self.folder / "kiosk.sock"

    @property
    def events(self) -> Path:
        return self.folder / "events.sock"

    @property
    def operator(self) -> Path:
        return self.folder / "operator.sock"


class Config(_Section, frozen=True):
    """A site's whole config."""

    relay: RelayConfig
    store: StoreConfig
    sockets: SocketsConfig
    site: SiteConfig = SiteConfig()
    inputs: InputsConfig = InputsConfig()
    door: DoorConfig = DoorConfig()
    attempt: AttemptConfig = AttemptConfig()
    scanner: ScannerConfig = ScannerConfig()
    cameras: CamerasConfig = CamerasConfig()
    osdp: OsdpConfig = OsdpConfig()
    worker: WorkerConfig = WorkerConfig()
    log: LogConfig = LogConfig()
    privacy: PrivacyConfig = PrivacyConfig()
    backup: BackupConfig = BackupConfig()
    network: NetworkConfig = NetworkConfig()
    web: WebConfig = WebConfig()
    monitoring: MonitoringConfig = MonitoringConfig()
    mqtt: MqttConfig = MqttConfig()

    def __post_init__(self) -> None:
        driver = self.relay.driver
        if self.inputs.wires and driver is not Driver.MODBUS:
            name = next(iter(self.inputs.wires))
            raise ValueError(
                f"`inputs.{name}` is set, but the {driver} driver has no inputs. Only modbus has"
            )
        if self.door.free_passage and driver is Driver.NONE:
            raise ValueError("`door.free_passage` is set, but there is no relay to unlock")
        if self.osdp.port and driver is not Driver.NONE:
            raise ValueError('With `osdp.port` the panel works the lock, so `relay.driver` must be "none"')


KEYS = [f"{section.name}.{key.name}" for section in fields(Config) for key in fields(section.type)]


def flattened(config: Config) -> dict[str, object]:
    """Each of `KEYS`, with its value in plain types."""
    sections = msgspec.to_builtins(config, enc_hook=str)
    return {f"{name}.{key}": value for name, section in sections.items() for key, value in section.items()}
