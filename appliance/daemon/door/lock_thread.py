"""The thread that times the lock and reads the inputs. It blocks on nothing but the relay board."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Protocol

from appliance.access.door import Door
from appliance.access.records import Alarm, DoorMode, DoorState, EventKind
from appliance.config.schema import Circuit, Config
from appliance.devices import connect_relay
from appliance.devices.relay import CHECK_S, Relay, RelayError
from appliance.protocol.messages import DoorStatus
from appliance.reasons import Reason, Refusal

_POLL_S = 0.04  # with the debounce and two exchanges at 9600 baud, a press unlocks within 100 ms
_RETRY_S = 1.0
_DURESS_S = 5.0
# A board can miss a command, so each coil's state is sent again: soon after a change, then regularly.
_RESTATE_SOON_S, _RESTATE_S = 0.25, 1.25
_OFF = -math.inf

Step = Callable[[Door, float], Door]


class LogEvent(Protocol):
    """A callback that logs an event without waiting."""

    def __call__(self, kind: EventKind, reason: Reason | None = None, detail: str = "") -> object: ...


@dataclass(frozen=True)
class _Request:
    """A queued change to the door's state. `fresh_until_s` is `None` if it unlocks nothing."""

    step: Step
    fresh_until_s: float | None
    done: Future[DoorStatus]


class LockThread:
    """The thread that owns the relay board and the door's state.

    `note` and `publish` are called on this thread, and must not block.
    """

    def __init__(
        self,
        config: Config,
        door: Door,
        clock: Callable[[], float],
        note: LogEvent,
        publish: Callable[[DoorStatus], None],
    ) -> None:
        self.status = DoorStatus(DoorState.UNKNOWN, door.mode)
        self.door = door  # only the lock's thread changes it
        self.fault: str | None = None
        self.turned_s = clock()  # when the loop last went round
        self._relay = config.relay
        self._wires = config.inputs.wires
        self._clock = clock
        self._note = note
        self._publish = publish
        self._requests: SimpleQueue[_Request | None] = SimpleQueue()
        self._stopping = False
        self._duress_until_s = _OFF
        self._on_until_s: dict[int, float] = {}  # the last command sent to each coil
        self._restate_s: dict[int, float] = {}  # when to send it again
        publish(self.status)

    def unlock(self, step: Step, fresh_until_s: float) -> Future[DoorStatus]:
        """Queue a step that unlocks, unless it is late. The future holds a `Refusal` if it was not sent."""
        return self._submit(step, fresh_until_s)

    def adjust(self, step: Step) -> Future[DoorStatus]:
        """Queue a step that unlocks nothing. It is applied even while the board is disconnected."""
        return self._submit(step, None)

    def signal_duress(self) -> None:
        self._duress_until_s = self._clock() + _DURESS_S
        self._requests.put(None)

    def stop(self) -> None:
        self._stopping = True
        self._requests.put(None)

    def run(self) -> None:
        """Command "locked" at the start, after each reconnect, and at the end, whatever ends it."""
        while True:
            try:
                with closing(
                    connect_relay(self._relay, [wire.input for wire in self._wires.values()])
                ) as relay:
                    try:
                        self._all_off(relay)
                        if self.door.mode is DoorMode.HOLD_OPEN:
                            self._note(EventKind.UNLOCKED, detail="held open again, with the board back")
                        self._drive(relay)
                    finally:
                        # Send "off" twice, as nothing will resend it.
                        if self.status.state is DoorState.UNLOCKED:
                            self._tell(relay, self._relay.channel, _OFF)
                        self._all_off(relay)
                return
            except RelayError as error:
                self.door = self.door.cut_off()
                self._set_fault(str(error))
                self._show(DoorState.UNKNOWN)
            if self._stopping:
                return
            self._do_without_board(until_s=self._clock() + _RETRY_S)

    def _submit(self, step: Step, fresh_until_s: float | None) -> Future[DoorStatus]:
        request = _Request(step, fresh_until_s, Future())
        self._requests.put(request)
        return request.done

    def _drive(self, relay: Relay) -> None:
        check_s = poll_s = self._clock()
        while not self._stopping:
            self._switch(relay)
            if self._wires and self._clock() >= poll_s:
                poll_s = self._clock() + _POLL_S
                self._sense(relay)
                self._switch(relay)
            if self._clock() >= check_s:
                check_s = self._clock() + CHECK_S
                relay.check()
                self._set_fault(None)
                self._restate(relay)
            poll_s = min(poll_s if self._wires else math.inf, self.door.next_change_s(self.turned_s))
            if request := self._next_request(min(poll_s, check_s)):
                self._take(relay, request)

    def _take(self, relay: Relay, request: _Request) -> None:
        now_s = self._clock()
        if request.fresh_until_s is not None and not now_s < request.fresh_until_s:
            request.done.set_exception(Refusal(Reason.LATE))
            return
        before, self.door = self.door, request.step(self.door, now_s)
        try:
            if self.door.mode is DoorMode.LOCKDOWN:  # resend, whatever was last sent
                self._on_until_s.pop(self._relay.channel)
            self._switch(relay)
        except RelayError as error:
            self.door = before  # or a hold that was refused would begin when the board is back
            self._take_without_board(request, str(error))
            raise
        request.done.set_result(self.status)

    def _do_without_board(self, until_s: float) -> None:
        while not self._stopping and (now_s := self._clock()) < until_s:
            self.turned_s = now_s
            if request := self._next_request(until_s):
                self._take_without_board(request, self.fault or "")

    def _take_without_board(self, request: _Request, fault: str) -> None:
        if request.fresh_until_s is None:
            self.door = request.step(self.door, self._clock())
            self._show(DoorState.UNKNOWN)
            request.done.set_result(self.status)
        else:
            request.done.set_exception(Refusal(Reason.RELAY_FAULT, fault))

    def _next_request(self, wake_s: float) -> _Request | None:
        try:
            request = self._requests.get(timeout=max(wake_s - self._clock(), 0))
        except Empty:
            return None
        return request if request and request.done.set_running_or_notify_cancel() else None

    def _sense(self, relay: Relay) -> None:
        closed = relay.closed_inputs()
        readings = {
            name: (wire.input in closed) == (wire.active is Circuit.CLOSED)
            for name, wire in self._wires.items()
        }
        before, self.door = self.door, self.door.sensed(self._clock(), readings)
        if self.door.exit_until_s > before.exit_until_s:
            self._note(EventKind.UNLOCKED, detail="exit button")
        if self.door.active("fire") and not before.active("fire"):
            self._note(EventKind.UNLOCKED, detail="fire input")

    def _switch(self, relay: Relay) -> None:
        """Bring the coils to what the door's state asks for, the lock's first."""
        now_s = self.turned_s = self._clock()
        unlocked_until_s = self.door.unlocked_until_s(now_s)
        wanted = {
            self._relay.channel: unlocked_until_s,
            self._relay.alarm_channel: math.inf if self.door.alarms - {Alarm.FIRE} else _OFF,
            self._relay.duress_channel: self._duress_until_s if now_s < self._duress_until_s else _OFF,
        }
        for channel, until_s in wanted.items():
            if channel and until_s != self._on_until_s.get(channel):
                self._tell(relay, channel, until_s)
        self._show(DoorState.LOCKED if unlocked_until_s == _OFF else DoorState.UNLOCKED)

    def _restate(self, relay: Relay) -> None:
        """Resend one coil's state, but never just before a change: a board may need a gap between sends."""
        now_s, channel = self._clock(), min(self._restate_s, key=self._restate_s.__getitem__)
        ends_s = [until_s for until_s in self._on_until_s.values() if until_s != _OFF]
        if now_s >= self._restate_s[channel] and all(now_s + CHECK_S < end_s for end_s in ends_s):
            self._tell(relay, channel, self._on_until_s[channel], again_in_s=_RESTATE_S)

    def _all_off(self, relay: Relay) -> None:
        for channel in self._relay.channels:
            self._tell(relay, channel, _OFF)

    def _tell(self, relay: Relay, channel: int, until_s: float, again_in_s: float = _RESTATE_SOON_S) -> None:
        relay.switch(channel, max(until_s - self._clock(), 0))
        self._on_until_s[channel], self._restate_s[channel] = until_s, self._clock() + again_in_s

    def _show(self, state: DoorState) -> None:
        door = self.door
        cause = door.cause(self.turned_s) if state is DoorState.UNLOCKED else None
        status = DoorStatus(state, door.mode, cause, door.active("contact"), tuple(sorted(door.alarms)))
        for alarm in sorted(door.alarms.symmetric_difference(self.status.alarms)):
            self._note(EventKind.ALARM if alarm in door.alarms else EventKind.ALARM_ENDED, detail=alarm)
        if status != self.status:
            self.status = status
            self._publish(status)

    def _set_fault(self, fault: str | None) -> None:
        if (fault is None) != (self.fault is None):  # log once for each outage, however its message varies
            self._note(
                EventKind.MENDED if fault is None else EventKind.FAULT, Reason.RELAY_FAULT, fault or ""
            )
        self.fault = fault
