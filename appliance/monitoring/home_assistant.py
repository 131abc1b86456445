"""The MQTT topics of one door, and the messages by which Home Assistant discovers them."""

import json
from dataclasses import dataclass

from appliance.access.records import Alarm, EventKind

DISCOVERY, BIRTH = "homeassistant", "homeassistant/status"
ALARMS = {
    Alarm.FIRE: "smoke",
    Alarm.FORCED_OPEN: "safety",
    Alarm.HELD_OPEN: "problem",
    Alarm.TAMPER: "tamper",
    Alarm.REPEATED_FAILURES: "safety",
}  # each with its device class
EVENTS = (EventKind.GRANTED, EventKind.DENIED, EventKind.UNLOCKED, EventKind.DURESS, EventKind.ALARM)


@dataclass(frozen=True)
class Topics:
    """One door's topics. `id` never changes, and `name` is for people."""

    id: str
    name: str

    def __getitem__(self, part: str) -> str:
        return f"facelatch/{self.id}/{part}"

    def discovery(self, *, has_contact: bool, takes_commands: bool) -> dict[str, str]:
        """Each retained message, by its topic. An empty one takes away an entity that no longer applies."""

        def sensor(name: str, device_class: str, is_on: str) -> dict[str, object]:
            template = f"{{{{ 'None' if ({is_on}) is none else 'ON' if ({is_on}) else 'OFF' }}}}"
            return {"name": name, "device_class": device_class, "value_template": template}

        lock = {
            "name": None,
            "command_topic": self["command"],
            "value_template": "{{ 'None' if value_json.state == 'unknown' else value_json.state | upper }}",
        }
        unlocked = "none if value_json.state == 'unknown' else value_json.state == 'unlocked'"
        entities: dict[tuple[str, str], dict[str, object] | None] = {
            ("lock", "lock"): dict(lock) if takes_commands else None,
            ("binary_sensor", "lock"): None if takes_commands else sensor("Lock", "lock", unlocked),
            ("binary_sensor", "contact"): sensor("Door", "door", "value_json.open") if has_contact else None,
            ("sensor", "mode"): {"name": "Mode", "value_template": "{{ value_json.mode }}"},
            ("event", "events"): {"name": "Events", "state_topic": self["event"], "event_types": EVENTS},
        }
        for alarm, device_class in ALARMS.items():
            name = alarm.replace("_", " ").capitalize()
            entities["binary_sensor", alarm] = sensor(name, device_class, f"'{alarm}' in value_json.alarms")
        common = {
            "state_topic": self["state"],
            "availability_topic": self["availability"],
            "device": {"identifiers": [f"facelatch_{self.id}"], "name": self.name, "model": "facelatch"},
        }
        return {
            f"{DISCOVERY}/{kind}/facelatch_{self.id}/{key}/config": json.dumps(
                common | {"unique_id": f"facelatch_{self.id}_{kind}_{key}"} | entity
            )
            if entity
            else ""
            for (kind, key), entity in entities.items()
        }
