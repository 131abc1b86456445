"""`facelatch camera` as the door's scanner."""

import time
from collections.abc import Callable
from pathlib import Path

from appliance.access.entry.hints import Hint
from appliance.camera.condition import FROZEN
from appliance.camera.live import LiveCameras, Report
from appliance.camera.recording import FRAMES_PER_S
from appliance.camera.replay import FASTEST_CAMERA_FPS, replayed
from appliance.camera.sender import DepthSender
from appliance.cli.camera_source import Source
from appliance.cli.output import show, warn
from appliance.config.loading import load_config
from appliance.config.schema import Config
from appliance.daemon.watchdog import notifier
from appliance.errors import SetupError
from appliance.protocol.connection import Pairing
from appliance.protocol.messages import Decision
from appliance.protocol.scanner import Scanner
from appliance.recognition.verdict import Zone

_CHORES_EVERY_S = 1.0


def serve(config: Config, path: Path, pairing: Pairing | None, as_json: bool) -> None:
    """Run the cameras for ever, restarting them when their settings change."""
    notify = notifier() or (lambda _: None)
    while True:
        config = _serve_until_changed(config, path, pairing, notify, as_json)


def replay(source: Source, place: Path | Pairing, zone: Zone, as_json: bool) -> None:
    scanner, attempts, hint = Scanner(place), 0, Hint.NOBODY
    with scanner.attempt():  # with no daemon, say so now. An attempt with no frame leaves no event
        pass
    with DepthSender(scanner, zone, source.names, simulated=True) as sender:
        for report in replayed(source.recordings, source.fps):
            attempts += _print(_pass_on(report, sender), as_json)
            hint = hint if sender.hint is Hint.NOBODY else sender.hint
        attempts += _print(sender.finish(), as_json)
    if not attempts:
        advice = "" if hint is Hint.NOBODY else f" The last hint was {hint}."
        if FRAMES_PER_S < source.fps <= FASTEST_CAMERA_FPS:
            advice += f" If it was recorded at fewer than {source.fps} frames a second, lower --fps."
        warn(f"No attempt: nobody in the recording stood within reach and faced the camera.{advice}")


def _serve_until_changed(
    config: Config, path: Path, pairing: Pairing | None, notify: Callable[[str], object], as_json: bool
) -> Config:
    source, scanner = Source.live(config), Scanner(pairing or config.sockets.scanner)
    due_s, faults, watch = 0.0, dict[str, str](), _ConfigWatch(path, config)
    with (
        DepthSender(scanner, config.scanner.zone, source.names) as sender,
        LiveCameras(source.cameras) as cameras,
    ):
        warn(f"Running the cameras: {', '.join(source.names)}.")
        notify("READY=1")  # even with a camera missing, since a restart would not bring it back
        for report in cameras.reports():
            _print(_pass_on(report, sender), as_json)
            if sender.faults != faults:
                _tell_of_faults(faults, faults := sender.faults)
            if report and faults.get(report.camera) == FROZEN:
                cameras.reopen(report.camera)
            if time.monotonic() > due_s:
                due_s = time.monotonic() + _CHORES_EVERY_S
                notify(f"WATCHDOG=1\nSTATUS={'faulty: ' + ', '.join(faults) if faults else 'ready'}")
                if watch.has_changed():
                    break
    return watch.config


def _pass_on(report: Report | None, sender: DepthSender) -> list[Decision]:
    if not report:
        return sender.idle()
    if not (frame := report.frame):
        sender.camera_failed(report.camera, report.problem)
        return []
    return sender.see(
        frame.depth,
        frame.intrinsics,
        unit_mm=frame.unit_mm,
        captured_s=frame.captured_s,
        camera=report.camera,
    )


def _print(decisions: list[Decision], as_json: bool) -> int:
    for decision in decisions:
        record = {key: getattr(decision, key) for key in ("granted", "person", "reason", "message")}
        # Without the person: these lines may end in the journal, from which nobody can be erased.
        show(record, f"{decision.reason}: {decision.message}", as_json=as_json)
    return len(decisions)


def _tell_of_faults(before: dict[str, str], now: dict[str, str]) -> None:
    for name in before | now:
        if before.get(name) != now.get(name):
            warn(f"Camera {name}: {now.get(name, 'it works again')}.")


class _ConfigWatch:
    """A watch for changes to the config's file."""

    def __init__(self, path: Path, config: Config) -> None:
        self._path, self.config = path, config
        self._written_ns: int | None = None

    def has_changed(self) -> bool:
        """Whether the cameras' settings changed. A file with an error is ignored, and `status` reports it."""
        try:
            if (written_ns := self._path.stat().st_mtime_ns) == self._written_ns:
                return False
            self._written_ns = written_ns
            old, self.config = self.config, load_config(self._path)
        except (OSError, SetupError):
            return False
        return (old.cameras, old.scanner.zone) != (self.config.cameras, self.config.scanner.zone)
