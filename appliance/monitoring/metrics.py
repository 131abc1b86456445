"""Prometheus metrics and a health check, read from the daemon at each request. They name nobody."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from flask import Flask, Response
from flask.typing import ResponseReturnValue
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from appliance.access.records import Alarm, DoorMode, DoorState
from appliance.errors import Unreachable
from appliance.protocol.messages import Metrics, ReadMetrics
from appliance.protocol.operator import Operator
from appliance.reasons import Reason, Refusal

_ANSWER_S = 5.0
_LASTING_ALARMS = [each for each in Alarm if each is not Alarm.ENTERED_TWICE]  # that one is only an event


def monitoring_app(socket_path: Path) -> Flask:
    app, daemon = Flask(__name__, static_folder=None), Operator(socket_path, "monitoring", _ANSWER_S)

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(_DoorCollector(daemon)), content_type=CONTENT_TYPE_LATEST)

    @app.get("/health")
    def health() -> ResponseReturnValue:
        try:
            found = daemon.status()
        except (Unreachable, Refusal):
            return {"ready": False, "faults": ["no_daemon"], "warnings": []}, 503
        return {
            "ready": found.ready,
            "faults": list(found.faults),
            "warnings": list(found.warnings),
        }, 200 if found.ready else 503

    return app


@dataclass(frozen=True)
class _DoorCollector(Collector):
    """The source of one scrape's metrics."""

    daemon: Operator

    def collect(self) -> Iterable[Metric]:
        try:
            found = self.daemon.ask(ReadMetrics(), Metrics)
        except (Unreachable, Refusal):
            found = None
        yield GaugeMetricFamily("facelatch_up", "Whether the daemon answers.", found is not None)
        if found:
            yield from _counts(found)
            yield from _states(found)


def _counts(found: Metrics) -> Iterator[Metric]:
    decisions = CounterMetricFamily("facelatch_decisions", "Attempts, by how they ended.", labels=["reason"])
    for reason, count in ({Reason.GRANTED: 0, Reason.NO_MATCH: 0} | found.decisions).items():
        decisions.add_metric([reason], count)
    yield decisions
    buckets = [*((str(bound), count) for bound, count in found.frames_within), ("+Inf", found.frames)]
    yield HistogramMetricFamily(
        "facelatch_frame_seconds", "From a frame's arrival to its answer.", buckets, found.frames_s
    )


def _states(found: Metrics) -> Iterator[Metric]:
    health, door = found.health, found.health.door
    for name, meaning, value in (
        ("ready", "Whether it has no fault.", health.ready),
        ("people", "How many are enrolled.", health.people),
        (
            "door_unlocked",
            "Whether the lock is released.",
            None if door.state is DoorState.UNKNOWN else door.state is DoorState.UNLOCKED,
        ),
        ("door_open", "What the door contact says.", door.open),
        ("clock_trusted", "Whether it trusts its clock.", "clock" not in health.warnings),
        ("clock_seconds", "The door's time.", health.time.timestamp() if health.time else None),
        ("last_frame_age_seconds", "Since a scanner last sent a frame.", health.last_frame_s),
        ("backup_age_seconds", "Since the last backup.", found.backup_age_s),
        ("site_lag_seconds", "Since it was last in step with its site's broker.", found.site_lag_s),
    ):
        if value is not None:
            yield GaugeMetricFamily(f"facelatch_{name}", meaning, value)
    yield _flags("door_mode", "The door's mode.", "mode", {each: each is door.mode for each in DoorMode})
    yield _flags(
        "alarm", "The alarms that are on.", "alarm", {each: each in door.alarms for each in _LASTING_ALARMS}
    )
    yield _flags("fault", "The faults that it has.", "reason", dict.fromkeys(health.faults, True))
    yield _flags("warning", "The warnings of `status`.", "warning", dict.fromkeys(health.warnings, True))
    yield _flags(
        "camera_up",
        "Whether each camera works.",
        "camera",
        {each.name: not each.fault for each in found.cameras},
    )


def _flags(name: str, meaning: str, label: str, flags: Mapping[str, bool]) -> Metric:
    family = GaugeMetricFamily(f"facelatch_{name}", meaning, labels=[label])
    for key, is_on in flags.items():
        family.add_metric([key], is_on)
    return family
