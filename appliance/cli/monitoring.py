"""`monitor` and `mqtt`."""

import hmac
import signal

import click

from appliance.cli.output import warn
from appliance.cli.site import config_option
from appliance.cli.stopping import until_stopped
from appliance.config.schema import Config
from appliance.errors import failing_to
from appliance.keys.folder import Keys

_THREADS = 4


@click.command()
@config_option
def monitor(config: Config) -> None:
    """Serve Prometheus metrics at /metrics and a health check at /health, until SIGTERM."""
    from appliance.monitoring.metrics import monitoring_app
    from appliance.web.connections import Server

    host, _, port = config.monitoring.listen.rpartition(":")
    server = Server((host, int(port)), monitoring_app(config.sockets.operator), _THREADS)
    with until_stopped(), failing_to(f"listen at {config.monitoring.listen}"):
        server.prepare()
        try:
            warn(f"Serving http://{config.monitoring.listen}/metrics")
            server.serve()
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            server.stop()


@click.command()
@config_option
def mqtt(config: Config) -> None:
    """Publish the door to an MQTT broker, with Home Assistant's discovery, until SIGTERM."""
    from appliance.monitoring.mqtt import MqttBridge

    with until_stopped(), failing_to("start the MQTT bridge"):
        door_id = hmac.digest(Keys(config.store.keys).read("backup"), b"mqtt", "sha256")[:4].hex()
        path = config.store.keys / "mqtt.password"
        password = path.read_text("utf-8-sig").rstrip("\r\n") if path.exists() else None
        warn(f"Publishing under facelatch/{door_id}/")
        MqttBridge(config, door_id, password, warn).run()
