import json
import queue
import shutil
import subprocess
import threading

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from prometheus_client.parser import text_string_to_metric_families

from appliance.access.records import DoorMode
from appliance.config.schema import MqttConfig
from appliance.monitoring.metrics import monitoring_app
from appliance.sim.building import free_ports
from tests.site import ADA, STRANGER, wait_until


def test_metrics_and_health_follow_the_daemon_and_name_nobody(staffed):
    client = monitoring_app(staffed.config.sockets.operator).test_client()
    assert [staffed.outcome(seed) for seed in (ADA, STRANGER)] == ["granted", "no_match"]
    text = client.get("/metrics").text
    found = {
        (each.name, *each.labels.values()): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }
    assert [found["facelatch_decisions_total", reason] for reason in ("granted", "no_match")] == [1, 1]
    assert (found["facelatch_frame_seconds_count",], found["facelatch_door_mode", "normal"]) == (2, 1)
    assert ("Ada" not in text, client.get("/health").status_code) == (True, 200)
    staffed.stop()
    staffed.board.take_commands()
    assert ("facelatch_up 0" in client.get("/metrics").text, client.get("/health").status_code) == (True, 503)


def test_watch_and_follow_ride_out_a_restart_and_notices_name_their_event(make_site):
    site = make_site(mode="badge").start_with_worker_stopped()
    site.enrol("Di", None, badge="4", pin="1234")
    with site.running("watch") as notices, site.running("log", "--follow") as events:
        assert (next(notices)["type"], next(events)["id"]) == ("door", 1)
        site.kill()
        site.start_with_worker_stopped()
        assert next(notices)["type"] == "door"
        site.kiosk.enter("5")
        site.kiosk.enter("4")
        decisions = (each for each in notices if each["type"] == "decision")
        logged = list(site.operator.log())
        assert [next(decisions)["event_id"] for _ in range(2)] == [each.id for each in logged[-2:]]
        assert [next(events)["id"] for _ in logged[1:]] == [each.id for each in logged[1:]]


@pytest.fixture
def mosquitto():
    """Its port, a client of it, and a function that waits for the next message on a topic."""
    if not (program := shutil.which("mosquitto", path="/usr/sbin:/usr/bin")):
        pytest.skip("needs mosquitto")
    (port,), messages, is_subscribed = free_ports(1), queue.SimpleQueue(), threading.Event()
    with subprocess.Popen([program, "-p", str(port)], stderr=subprocess.DEVNULL) as server:
        client = Client(CallbackAPIVersion.VERSION2)
        client.on_message = lambda _, __, message: messages.put(message)
        client.on_connect = lambda *_: client.subscribe("#")
        client.on_subscribe = lambda *_: is_subscribed.set()
        client.connect_async("127.0.0.1", port)
        client.loop_start()
        assert is_subscribed.wait(60)

        def next_on(ending, payload=None):
            coming = iter(lambda: messages.get(timeout=60), None)
            return next(
                each
                for each in coming
                if each.topic.endswith(ending) and each.payload and payload in (None, each.payload)
            )

        yield port, client, next_on
        client.loop_stop()
        server.kill()


@pytest.mark.parametrize("is_trusted", [False, True])
def test_mqtt_gives_names_and_takes_commands_only_when_told_to(make_site, mosquitto, is_trusted):
    port, client, next_on = mosquitto
    site = make_site(mode="badge", broker=f"127.0.0.1:{port}", names=is_trusted, commands=is_trusted)
    site.start_with_worker_stopped().enrol("Di", None, badge="4", pin="1234")
    with site.running("mqtt", as_json=False):
        found = next_on("/lock/config")
        topics = json.loads(found.payload)
        assert found.topic.split("/")[1] == ("lock" if is_trusted else "binary_sensor")
        next_on("/availability", b"online")
        client.publish(command := topics["state_topic"].replace("state", "command"), "UNLOCK")
        if is_trusted:
            assert json.loads(next_on("/event").payload)["by"] == "MQTT"
        site.kiosk.enter("4")
        event = json.loads(next_on("/event").payload)
        assert (event["event_type"], event.get("person")) == ("granted", "Di" if is_trusted else None)
        site.operator.set_mode(DoorMode.LOCKDOWN)
        for payload in ("UNLOCK", "LOCK"):
            client.publish(command, payload).wait_for_publish()
        wait_until(lambda: json.loads(next_on("/state").payload)["mode"] == "lockdown")
        assert sum(each.event == "unlocked" for each in site.operator.log()) == is_trusted
        site.kill()
        next_on("/availability", b"offline")


def test_mqtt_to_another_computer_is_encrypted_unless_told_otherwise_and_then_takes_no_commands(make_site):
    kinds = [
        ("door.invalid:1", None),
        ("localhost:1", None),
        ("door.invalid:1", False),
        ("localhost:1", True),
    ]
    assert [MqttConfig(broker, tls=tls).uses_tls for broker, tls in kinds] == [True, False, False, True]
    result = make_site(broker="door.invalid:1", tls=False, commands=True).run("mqtt")
    assert (result.exit_code, "needs `mqtt.tls`" in result.stderr) == (2, True)


def test_a_port_that_cannot_exist_is_named(make_site):
    result = make_site(**{"monitoring.listen": "127.0.0.1:99999"}).run("monitor")
    assert (result.exit_code, "cannot listen at 127.0.0.1:99999" in result.stderr) == (2, True)
