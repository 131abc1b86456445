"""`door test`, which works the relay board itself while no daemon runs."""

import signal
import time
from collections.abc import Callable, Iterator, Set
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

import click

from appliance.cli.door_secure import exit_on_relay_fault
from appliance.cli.numbers import NumberRange
from appliance.cli.output import Exit, json_option, show, warn
from appliance.cli.site import config_option
from appliance.config.schema import Circuit, Config, Wire
from appliance.devices import connect_relay
from appliance.devices.modbus import ModbusRelay
from appliance.devices.relay import Relay
from appliance.errors import SetupError
from appliance.new_site import note_offline

_POLL_S = 0.04
_PULSE_S = 2.0  # for the timer check: long enough that a slow host does not change its answer
_SILENT_S = 0.5  # a board that is silent for this long has lost its power, and not just a reply
_LONGEST_CUT_WAIT_S = 120.0  # the door is unlocked while the power check waits
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_INPUT_STEPS = {  # name: how to bring it to rest, and how to work it
    "contact": ("Shut the door", "Open the door"),
    "exit": ("Let go of the exit button", "Press and hold the exit button"),
    "fire": ("Reset the fire signal", "Set off the fire signal"),
    "tamper": ("Shut the enclosure", "Open the enclosure"),
}


@click.command(name="test")
@click.option(
    "--wait",
    "wait_s",
    metavar="SECONDS",
    type=NumberRange(0, 3600, min_open=True),
    default=30.0,
    help="How long to wait for each input to change, and for the power cut. Default: 30.",
)
@config_option
@json_option
def test(wait_s: float, config: Config, as_json: bool) -> None:
    """Try the lock, the outputs and each input, with the daemon stopped. Exits with 0 only if all pass."""
    if not config.relay.driver.has_port:
        raise SetupError(f'the driver is "{config.relay.driver}", so there is no board to test.')
    failed = []
    with (
        exit_on_relay_fault(as_json, passed=False),
        closing(connect_relay(config.relay, [wire.input for wire in config.inputs.wires.values()])) as relay,
        _off_before_and_after(relay, config.relay.channels),
    ):
        for check, problem in _Walk(relay, config, wait_s).run():
            line = f"{check}: FAILED. {problem}" if problem else f"{check}: passed"
            show({"check": check, "passed": not problem, "problem": problem}, line, as_json=as_json)
            if problem:
                failed.append(check)
    summary = f"Failed: {', '.join(failed)}." if failed else "All passed."
    show({"passed": not failed, "failed": failed}, f"{summary} The lock's relay is off.", as_json=as_json)
    raise SystemExit(Exit.REFUSED if failed else Exit.DONE)


@contextmanager
def _off_before_and_after(relay: Relay, channels: list[int]) -> Iterator[None]:
    """The first signal ends the test. No signal cuts short the locking that follows."""

    def ignore_signals() -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)

    def stop(*_: object) -> None:
        ignore_signals()
        raise KeyboardInterrupt

    def put_off() -> None:
        for channel in channels:
            relay.switch(channel, 0)

    with ExitStack() as at_end:
        for number in _STOP_SIGNALS:
            at_end.callback(signal.signal, number, signal.getsignal(number))
        at_end.callback(put_off)
        at_end.callback(ignore_signals)
        for number in _STOP_SIGNALS:
            signal.signal(number, stop)
        put_off()
        yield


@dataclass(frozen=True)
class _Walk:
    """The checks of `door test`.

    Each returns what is wrong, or `None`. No question is asked while a coil has power.
    """

    relay: Relay
    config: Config
    wait_s: float

    def run(self) -> Iterator[tuple[str, str | None]]:
        outputs = {"alarm": self.config.relay.alarm_channel, "duress": self.config.relay.duress_channel}
        yield "lock", self._lock()
        if isinstance(self.relay, ModbusRelay):
            yield "timer", self._timer(self.relay)
        for name, channel in outputs.items():
            if channel:
                yield name, self._output(name, channel)
        if isinstance(self.relay, ModbusRelay):
            if wires := self.config.inputs.wires:
                self.relay.watch_every_input()
            for name, wire in wires.items():
                yield name, self._input(name, wire)
            yield "power", self._power(self.relay)

    def _lock(self) -> str | None:
        channel = self.config.relay.channel
        if not _ask(f"Relay {channel} is off. Is the door locked?"):
            return "Coil off must mean locked. Put a fail-secure lock on NO, and a fail-safe one on NC."
        if not self._may_unlock(f"Unlock the door for {self.config.door.unlock_s:g} s?"):
            return "It was skipped."
        self._work(channel)
        if not _ask("Did it unlock, and lock again?"):
            return f"Check the lock's supply, and that it is wired through relay {channel}."
        return None

    def _timer(self, relay: ModbusRelay) -> str | None:
        channel = self.config.relay.channel
        if not self._may_unlock(f"Unlock the door for {1.6 * _PULSE_S:g} s, to try the board's timer?"):
            return "It was skipped."
        # No `check` here: it would make up for the very fault that is looked for.
        relay.switch(channel, _PULSE_S)
        time.sleep(0.6 * _PULSE_S)
        relay.switch(channel, _PULSE_S)
        time.sleep(0.7 * _PULSE_S)  # now the first pulse is over, and the second is not
        restarted = channel in relay.coils_on()
        ended = _within(_PULSE_S, lambda: channel not in relay.coils_on())
        relay.switch(channel, 0)
        if not ended:
            return "The board does not end a pulse by itself: the door would stay unlocked if the host died."
        if not restarted:
            return "A second pulse does not restart the timer: a door held open would lock briefly every 2 s."
        return None

    def _power(self, relay: ModbusRelay) -> str | None:
        """Only a power cut is known to tell a latching board from a plain one."""
        channel, wait_s = self.config.relay.channel, min(self.wait_s, _LONGEST_CUT_WAIT_S)
        if not self._may_unlock(f"Unlock the door for up to {wait_s:g} s, while you cut the board's power?"):
            return "It was skipped."
        relay.switch(channel, wait_s + _PULSE_S)  # so that it is not the pulse's end that locks the door
        warn("Cut the relay board's power now. Leave the lock's supply and the host on.")
        if not _within(wait_s, lambda: not relay.answers(), _SILENT_S):
            relay.switch(channel, 0)
            return "The board went on answering, so its power was not cut."
        locked = _ask("With the board dead, is the door locked?")
        way_out = _ask("Does each way out open the door at once?")
        while not relay.answers():
            _wait_for("Restore the board's power")
        latched = channel in relay.coils_on()
        relay.switch(channel, 0)
        if latched:
            return "The relay kept its state without power. Replace the board: it must not be a latching one."
        if not locked:
            return "The door was unlocked. The relay must not latch, or share its supply with the lock."
        if not way_out:
            return "The way out must work with the board dead. If a maglock is slow, take off any diode."
        return None

    def _output(self, name: str, channel: int) -> str | None:
        if not _ask(f"Set off the {name} output for {self.config.door.unlock_s:g} s? Warn whoever hears it."):
            return "It was skipped."
        self._work(channel)
        return None if _ask("Did it come on, and go off again?") else f"Check the wiring of relay {channel}."

    def _input(self, name: str, wire: Wire) -> str | None:
        to_rest, to_work = _INPUT_STEPS[name]
        _wait_for(to_rest)
        at_rest = self.relay.closed_inputs()
        rest = Circuit.CLOSED if wire.input in at_rest else Circuit.OPEN
        worked = Circuit.OPEN if rest is Circuit.CLOSED else Circuit.CLOSED
        changed: set[int] = set()

        def differing() -> Set[int]:
            now = self.relay.closed_inputs() ^ at_rest
            changed.update(now)
            return now

        warn(f"Input {wire.input} is {rest} at rest. {to_work} within {self.wait_s:g} s.")
        # Another input may rightly change first: the door is opened with the exit button.
        if not _within(self.wait_s, lambda: wire.input in differing(), self.config.inputs.debounce_s):
            if others := ", ".join(map(str, sorted(changed - {wire.input}))):
                return f"Input {wire.input} stayed {rest}, but input {others} changed. Is the wire there?"
            return f"Input {wire.input} stayed {rest}. Check its wiring."
        warn(f"Input {wire.input} is {worked}. {to_rest}.")
        if not _within(self.wait_s, lambda: wire.input not in differing(), self.config.inputs.debounce_s):
            return f"Input {wire.input} stayed {worked}. Is the switch stuck?"
        if wire.active is not worked:
            return f'The polarity is wrong. Set `active = "{worked}"` in `inputs.{name}`.'
        return None

    def _may_unlock(self, question: str) -> bool:
        if agreed := _ask(question):
            note_offline(self.config, "door test")
        return agreed

    def _work(self, channel: int) -> None:
        on_s = self.config.door.unlock_s
        self.relay.switch(channel, on_s)
        off_s = time.monotonic() + on_s
        while time.monotonic() < off_s:
            self.relay.check()
            time.sleep(_POLL_S)
        self.relay.switch(channel, 0)


def _ask(question: str) -> bool:
    return click.confirm(question, default=None, err=True)


def _wait_for(step: str) -> None:
    click.prompt(f"{step}, then press Enter", default="", show_default=False, err=True)


def _within(wait_s: float, is_so: Callable[[], bool], steady_s: float = 0.0) -> bool:
    """Whether the condition becomes true in time, and stays true for `steady_s`."""
    deadline_s = time.monotonic() + wait_s
    since_s = None
    while (now_s := time.monotonic()) < deadline_s:
        since_s = (since_s or now_s) if is_so() else None
        if since_s and now_s - since_s >= steady_s:
            return True
        time.sleep(_POLL_S)
    return False
