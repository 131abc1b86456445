"""Fixtures for tests that drive a real daemon, on a simulated board. Loaded as a pytest plugin."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import numpy as np
import pytest
from click.testing import CliRunner

from appliance.access.terms import Terms
from appliance.cli import main
from appliance.config.editing import edited
from appliance.config.schema import KEYS
from appliance.protocol.arrays import pack, unpack
from appliance.protocol.connection import RequestRefused, connect
from appliance.protocol.messages import Decision, Enter, Status, Verification, Verify
from appliance.scan.units import Unit
from appliance.sim.frames import frame_of, shifts
from appliance.sim.site import SimulatedSite
from tests.forked_daemon import ForkedDaemon

ADA, BO, CY, STRANGER = 1, 2, 3, 4  # seeds of simulated heads
# The shortest unlock, and limits that a busy machine does not run into.
PATIENT = {"unlock_s": 0.2, "max_age_s": 10, "timeout_s": 60, "deadline_s": 15, "max_failures": 1000}
_KEYS = {key.partition(".")[2]: key for key in reversed(KEYS)}


def facelatch(*args, **options):
    """Run a command in this process. `.records` holds its lines, if they are JSON."""
    result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **options)
    result.records = [json.loads(line) for line in result.stdout.splitlines() if "--json" in args]
    return result


def wait_until(condition):
    """For a state that no event announces. Returns the condition's value."""
    give_up_s = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < give_up_s
        time.sleep(0.01)
    return value


def has_trace(folder, secret):
    """Whether any file holds a piece of it. A long value is spread over several pages."""
    on_disk = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return any(secret[start : start + 16] in on_disk for start in range(0, max(len(secret) - 16, 1), 64))


def junk():
    """A frame with no face in it."""
    return pack(shifts.normal(0, 50, (100, 3)), [], Unit.MM)


def _keyed(settings):
    """A key needs its section only where an earlier section has one of the same name."""
    return {_KEYS.get(key, key): value for key, value in settings.items()}


class Site(SimulatedSite):
    def __init__(self, folder, forked=True, **settings):
        super().__init__(folder, _keyed(settings))
        self._is_forked = forked

    def start(self, until="worker ready", unless="fault: "):
        """A forked worker can be ready before the board has been told to lock, so that is waited for too."""
        super().start(until, unless)
        if self._is_forked and until == "worker ready":
            wait_until(
                lambda: (now := self.operator.status()).door.state != "unknown" or "relay_fault" in now.faults
            )

    def _launch(self, arguments):
        return ForkedDaemon(arguments) if self._is_forked else super()._launch(arguments)

    def configure(self, **settings):
        self.config_path.write_text(edited(self.config_path.read_text(), _keyed(settings)))
        self.operator.reload()

    @contextmanager
    def running(self, *args, as_json=True):
        """A command that does not end by itself, in a process of its own. Gives its lines of JSON."""
        command = [
            sys.executable,
            "-m",
            "appliance",
            "--config",
            self.config_path,
            *args,
            *["--json"] * as_json,
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                yield map(json.loads, process.stdout)
            finally:
                process.kill()

    @contextmanager
    def claiming(self, name=None, *, opens=False, timeout_s=60, **shown):
        """A kiosk's claim that the daemon has received. Gives a function that waits for its answer."""
        with connect(self.config.sockets.kiosk, timeout_s=60) as line:
            if opens:
                line.send(Enter(time.monotonic(), timeout_s=timeout_s, **shown))
            else:
                line.send(Verify(name, timeout_s=timeout_s, **shown))
            line.send(Status())  # which this socket refuses at once
            with pytest.raises(RequestRefused):
                line.receive(Decision)
            yield lambda: line.receive(Decision if opens else Verification)

    def run(self, *args):
        return facelatch("--config", self.config_path, *args)

    def enrol(self, name, seed, **terms):
        """With no seed, they have no face."""
        return self.operator.enrol(
            name, [frame_of(seed, visit=0)] if seed else [], "on paper", Terms(**terms)
        )

    def present(self, frame, badge=None, pin=None):
        """Captured once its attempt has begun, and so surely after any claim that is waiting."""
        with self.scanner.attempt(badge, pin) as attempt:
            attempt.send(frame, self.scanner.clock(), last=True)
            return attempt.decision()

    def outcome(self, seed, badge=None, pin=None):
        """The reason that this head is given. A grant, and nothing else, must move the relay."""
        decision = self.present(frame_of(seed), badge, pin)
        if decision.granted:
            self.expect_pulse()
        self.expect_no_command()
        return decision.reason

    def present_face(self, seed):
        return self.present(frame_of(seed)).reason

    def expect_pulse(self):
        assert [self.board.next_command().on, self.board.next_command().on] == [True, False]

    def expect_no_command(self):
        assert self.board.take_commands() == []

    def new_events(self):
        """(event, person, reason) of each event since the last call."""
        events = list(self.operator.log())
        new, self._events_seen = events[self._events_seen :], len(events)
        return [(event.event, event.person, event.reason) for event in new]

    def ready(self):
        """Start the daemon, and pass over the "locked" and the event that it starts with."""
        self.start()
        assert self.board.next_command().on is False
        self.new_events()
        return self

    def start_with_worker_stopped(self):
        """Quicker than `ready`, for all that needs no face."""
        self.start(until="started")
        wait_until(self.worker)
        self._stopped_worker = os.pidfd_open(self.signal_worker(signal.SIGSTOP))
        return self

    def kill(self):
        """The daemon, and a worker that was stopped before it could arrange to die with it."""
        self.daemon.kill()
        self.daemon.wait()
        if self._stopped_worker:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._stopped_worker, signal.SIGKILL)
        self.stop()

    _events_seen = 0
    _stopped_worker = None


@pytest.fixture
def make_site(tmp_path):
    """Makes a site that is not started yet, from config keys such as `unlock_s=5`."""
    with ExitStack() as sites:
        yield lambda folder="site", **settings: sites.enter_context(
            closing(Site(tmp_path / folder, **PATIENT | settings))
        )


@pytest.fixture
def site(make_site):
    """A running site of the test's own, with nobody enrolled."""
    return make_site().ready()


@pytest.fixture
def staffed(make_site, tmp_path_factory):
    """A running site of the test's own, with Ada (badge 007) and Bo (badge 7).

    A test that leaves a relay command unexpected fails.
    """
    site = make_site(tmp_path_factory.mktemp("staffed")).ready()
    site.enrol("Ada", ADA, badge="007")
    site.enrol("Bo", BO, badge="7")
    site.operator.set_clock()
    site.new_events()
    yield site
    site.expect_no_command()


@pytest.fixture(autouse=True)
def _same_frames_in_any_order():
    shifts.bit_generator.state = np.random.default_rng(0).bit_generator.state


@pytest.fixture
def file(tmp_path):
    """Saves a frame as a PLY file."""
    import trimesh

    numbers = itertools.count()

    def save(frame, per_mm=1):
        scan, path = unpack(frame), tmp_path / f"scan {next(numbers)}.ply"
        trimesh.Trimesh(np.nan_to_num(scan.vertices) * per_mm, scan.faces, process=False).export(path)
        return path

    return save
