"""The subjects and streams that a site uses, and the config of its `nats-server`."""

import json
from pathlib import Path

from appliance.site.door_keys import Member
from appliance.site.site_file import SiteFile

CHANGES, LOG = "facelatch-changes", "facelatch-log"  # the two streams
STATEMENT, ENVELOPE = "facelatch.change.statement.", "facelatch.change.envelope."  # each followed by its name
ANY_CHANGE = "facelatch.change.>"
EVENTS, REPORT, ORDER = "facelatch.log.", "facelatch.report.", "facelatch.order."  # followed by a door's id
# The subjects on which the broker says that it has stored something new.
NEW_CHANGE, NEW_EVENTS = "facelatch.new.change.>", "facelatch.new.log.>"


def inbox_of(door_id: str) -> str:
    return f"_INBOX.{door_id}"


def server_config(site: SiteFile, number: int, folder: Path) -> str:
    """For the node of that number, from 0. Its certificate, key and data are in `folder`."""
    node, members = site.nodes[number], site.membership().members
    tls = {"cert_file": str(folder / "broker.crt"), "key_file": str(folder / "broker.pem"), "timeout": 5}
    host = node.host if node.host == "localhost" or node.host.startswith("127.") else "0.0.0.0"
    config: dict[str, object] = {
        "server_name": f"node-{number + 1}",
        "listen": f"{host}:{node.port}",
        "tls": tls,
        "max_payload": 2 << 20,
        "jetstream": {"store_dir": str(folder), "max_mem": 0},
        "authorization": {
            "users": [{"nkey": each.broker_key, "permissions": _rights(each)} for each in members]
        },
    }
    if len(site.nodes) > 1:
        config["cluster"] = {
            "name": "facelatch",
            "listen": f"{host}:{node.route_port}",
            "routes": [f"nats://{each.host}:{each.route_port}" for each in site.nodes if each != node],
            "tls": tls | {"ca_file": tls["cert_file"]},
            "no_advertise": True,
        }
    return json.dumps(config, indent=2, ensure_ascii=False)


def _rights(door: Member) -> dict[str, object]:
    """Any door may refill the broker with what managers have signed. Only they may erase, or give orders."""
    calls = ("STREAM.CREATE.*", "STREAM.INFO.*", "STREAM.MSG.GET.*", f"DIRECT.GET.{CHANGES}.>")
    publish = [*(f"$JS.API.{call}" for call in calls), ANY_CHANGE, f"{EVENTS}{door.id}.*", REPORT + door.id]
    if door.is_manager:
        publish += [f"$JS.API.STREAM.MSG.DELETE.{CHANGES}", f"{ORDER}*"]
    subscribe = [f"{inbox_of(door.id)}.>", NEW_CHANGE, NEW_EVENTS, f"{REPORT}*", ORDER + door.id]
    return {"publish": publish, "subscribe": subscribe, "allow_responses": True}
