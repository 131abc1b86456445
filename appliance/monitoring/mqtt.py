"""Publishes the door's state and events over MQTT and, only if the config says so, takes commands."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import msgspec
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from appliance.access.records import DoorMode, Event, EventFilter
from appliance.config.schema import Config
from appliance.errors import SetupError, Unreachable
from appliance.monitoring.home_assistant import BIRTH, EVENTS, Topics
from appliance.protocol.kiosk import notices
from appliance.protocol.messages import DoorStatus, Metrics, ReadMetrics, SetMode
from appliance.protocol.operator import Operator
from appliance.reasons import Refusal

_LOOK_S, _RETRY_S, _KEEP_ALIVE_S = 0.5, 1.0, 15
_MOST_QUEUED = 1000


class MqttBridge:
    """The bridge. `door_id` names its topics, and `warn` is told of what goes wrong."""

    def __init__(
        self, config: Config, door_id: str, password: str | None, warn: Callable[[str], None]
    ) -> None:
        self._config, self._warn = config, warn
        self._daemon = Operator(config.sockets.operator, "MQTT")
        self._topics = Topics(door_id, "Door")
        self._retained: dict[str, str] = {self._topics["availability"]: "offline"}
        self._last_event: int | None = None
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, f"facelatch-{door_id}", clean_session=True
        )
        client.will_set(self._topics["availability"], "offline", qos=1, retain=True)
        client.max_queued_messages_set(_MOST_QUEUED)
        client.reconnect_delay_set(1, 10)
        client.on_connect = lambda _, __, ___, outcome, ____: self._connected(
            str(outcome) if outcome.is_failure else None
        )
        client.on_connect_fail = lambda _, __: warn(f"Cannot reach {config.mqtt.broker}. Trying again.")
        client.on_message = lambda _, __, message: self._take(message)
        if config.mqtt.user:
            client.username_pw_set(config.mqtt.user, password)
        if config.mqtt.uses_tls:
            client.tls_set(str(config.mqtt.ca_file) if config.mqtt.ca_file else None)

    def run(self) -> NoReturn:
        """Through any restart of the daemon or of the broker. Raises `SetupError`."""
        if not self._config.mqtt.broker:
            raise SetupError("no MQTT broker is set. Run `facelatch config set mqtt.broker HOST:PORT`.")
        if self._config.mqtt.commands and not (self._config.mqtt.uses_tls or self._config.mqtt.is_local):
            raise SetupError("`mqtt.commands` needs `mqtt.tls`, unless the broker is on this computer.")
        host, _, port = self._config.mqtt.broker.rpartition(":")
        self._client.connect_async(host, int(port), _KEEP_ALIVE_S)
        self._client.loop_start()
        while True:  # at the end, the broker says "offline" for us
            with suppress(Unreachable, Refusal):
                self._follow()
            self._keep(self._topics["availability"], "offline")
            time.sleep(_RETRY_S)

    def _follow(self) -> None:
        with notices(self._config.sockets.events) as stream:
            name = self._daemon.ask(ReadMetrics(), Metrics).name
            entities = Topics(self._topics.id, name or "Door").discovery(
                has_contact=bool(self._config.inputs.contact), takes_commands=self._config.mqtt.commands
            )
            for topic, payload in entities.items():
                self._keep(topic, payload)
            while True:
                with suppress(Refusal):  # the door's state is published even with a faulty store
                    self._publish_events(EventFilter(outcomes=EVENTS, door=name))
                if isinstance(notice := stream.next_within(_LOOK_S), DoorStatus):
                    state = {key: getattr(notice, key) for key in DoorStatus.__struct_fields__}
                    self._keep(self._topics["state"], msgspec.json.encode(state).decode())
                    self._keep(self._topics["availability"], "online")

    def _publish_events(self, only: EventFilter) -> None:
        """From the log, so that none is missed while the daemon restarts."""
        newest = next(self._daemon.newest(most=1), None)
        if self._last_event is not None and newest and newest.id != self._last_event:
            for event in self._daemon.oldest(only, self._last_event):
                if event.id <= newest.id:
                    self._client.publish(self._topics["event"], msgspec.json.encode(self._said(event)), qos=1)
        self._last_event = newest.id if newest else 0

    def _said(self, event: Event) -> dict[str, object]:
        said: dict[str, object] = {
            "event_type": event.event,
            "id": event.id,
            "time": event.time,
            "door": event.door,
            "reason": event.reason,
        }
        said |= {} if event.event == "denied" else {"detail": event.detail}
        return said | {"person": event.person, "by": event.by} if self._config.mqtt.names else said

    def _keep(self, topic: str, payload: str) -> None:
        if self._retained.get(topic) != payload:
            self._retained[topic] = payload
            self._client.publish(topic, payload, retain=True)

    def _connected(self, failure: str | None) -> None:
        if failure:
            return self._warn(f"The MQTT broker refuses the connection: {failure}.")
        self._client.subscribe([(BIRTH, 0), *[(self._topics["command"], 0)] * self._config.mqtt.commands])
        return self._publish_all()

    def _publish_all(self) -> None:
        for topic in list(self._retained):
            self._client.publish(topic, self._retained[topic], retain=True)

    def _take(self, message: MQTTMessage) -> None:
        """A command that the broker had kept is never obeyed, and none ends or overrides a lockdown."""
        if message.topic == BIRTH:
            return self._publish_all()
        try:
            if self._config.mqtt.commands and not message.retain:
                if message.payload == b"UNLOCK":
                    self._daemon.unlock(unless_lockdown=True)
                elif message.payload == b"LOCK" and self._daemon.status().door.mode is DoorMode.HOLD_OPEN:
                    order = SetMode(DoorMode.NORMAL, time.monotonic(), unless_lockdown=True)
                    self._daemon.ask(order, DoorStatus)
                elif message.payload == b"LOCKDOWN":
                    self._daemon.set_mode(DoorMode.LOCKDOWN)
        except (Unreachable, Refusal) as error:
            self._warn(f"A command was not carried out: {error}")
        return None
