"""`facelatch demo --doors`: several simulated doors as one site."""

import secrets
import signal
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from appliance.access.records import DoorMode, EventFilter, EventKind
from appliance.access.terms import Terms
from appliance.cli.output import Exit, show, warn
from appliance.cli.refusals import exit_if_refused
from appliance.cli.stopping import until_stopped
from appliance.protocol.arrays import pack_scan
from appliance.protocol.messages import Names, SetLogin
from appliance.reasons import Reason
from appliance.reports import who_is_inside
from appliance.sim.building import SimulatedBuilding, eventually
from appliance.sim.heads import head
from appliance.sim.scanner import scan_head
from appliance.sim.site import PATIENT, SimulatedSite

_DOORS = ("front", "lab", "way out", "store", "roof", "garage")
_DIRECTIONS = {"front": "in", "way out": "out"}
_HEADS = {"Ada": 1, "Bashir": 2}
Building = SimulatedBuilding[SimulatedSite]


def show_building(count: int, *, web: bool, as_json: bool) -> Exit:
    with TemporaryDirectory(prefix="facelatch-demo-") as folder, exit_if_refused(as_json=as_json):

        def make_door(name: str) -> SimulatedSite:
            facing = {"door.direction": _DIRECTIONS[name]} if name in _DIRECTIONS else {}
            return SimulatedSite(
                Path(folder, name), {"door.unlock_s": 3.0 if web else 0.5, **PATIENT, **facing}
            )

        with closing(SimulatedBuilding(make_door, _DOORS[0])) as building:
            warn(f"Starting a broker and {count} daemons. The very first start can take a minute.")
            for name in _DOORS[1:count]:
                building.add(name)
            building.start_broker()
            for door in building.doors.values():
                door.start()
                door.operator.set_clock()
            building.wait_until_in_step()
            _enrol(building, as_json)
            return _stay_up(building) if web else _tour(building, as_json)


def _enrol(building: Building, as_json: bool) -> None:
    operator, rng = building.first.operator, np.random.default_rng(0)
    groups = {"everywhere": tuple(building.doors), "lobby": ("front",)}
    operator.timetable(dict.fromkeys(groups, ("always",)), doors=groups)
    for (name, seed), group in zip(_HEADS.items(), groups, strict=True):
        scans = [pack_scan(scan_head(head(seed), rng)) for _ in range(2)]
        operator.enrol(name, scans, "a simulated person", Terms(groups=(group,)))
        show(
            {"step": "enrol", "name": name},
            f"Enrolled {name} at front, for {', '.join(groups[group])}.",
            as_json=as_json,
        )
    building.wait_until_in_step()


def _tour(building: Building, as_json: bool) -> Exit:
    operator, rng, surprises = building.first.operator, np.random.default_rng(1), list[bool]()

    def say(step: str, line: str, **facts: object) -> None:
        show({"step": step, **facts}, line, as_json=as_json)

    def visit(name: str, at: str, expected: Reason) -> None:
        scanner = building.doors[at].scanner
        reason = scanner.present(pack_scan(scan_head(head(_HEADS[name]), rng)), scanner.clock()).reason
        surprises.append(reason is not expected)
        say("present", f"    {name} is at {at}: {reason}.", visitor=name, door=at, reason=reason)

    visit("Ada", "front", Reason.GRANTED)
    visit("Ada", "lab", Reason.GRANTED)
    visit("Bashir", "lab", Reason.NO_GROUP)
    inside = [each.name for each in who_is_inside(operator)]
    say("roll_call", f"The roll-call lists {', '.join(inside)}.", inside=inside)

    operator.at_doors(
        list(building.doors), lambda daemon, name: daemon.set_mode(DoorMode.LOCKDOWN, door=name)
    )
    say("lockdown", "Every door is locked down, from front.")
    visit("Ada", "lab", Reason.LOCKDOWN)
    operator.at_doors(list(building.doors), lambda daemon, name: daemon.set_mode(DoorMode.NORMAL, door=name))

    building.kill_broker()
    say("broker_down", "The lockdown is ended, and the broker is killed. Each door goes on alone.")
    visit("Ada", "lab", Reason.GRANTED)
    operator.change("Ada", Terms(suspended=True))
    building.start_broker()
    building.wait_until_in_step()
    say(
        "suspend",
        "Ada was suspended at front meanwhile. The broker is back, and every door has confirmed it.",
    )
    visit("Ada", "lab", Reason.SUSPENDED)

    grants = EventFilter(outcomes=(EventKind.GRANTED,))
    eventually(lambda: operator.count_events(grants) == 3)
    doors = [each.door for each in operator.log(only=grants)]
    say("log", f"The site's one log has grants at {', '.join(map(str, doors))}.", doors=doors)
    return Exit.REFUSED if any(surprises) else Exit.DONE


def _stay_up(building: Building) -> Exit:
    from appliance.sim.visitors import visitors_page
    from appliance.web.server import serving

    first = building.first
    first.operator.enrol("Dana", [], terms=Terms(badge="1004", pin="2468", groups=("lobby",)))
    first.operator.ask(SetLogin("demo", password := secrets.token_urlsafe(9)), Names)
    scanners = {name: door.scanner for name, door in building.doors.items()}
    page = visitors_page(first.scanner, _HEADS | {"A stranger": 4}, password, scanners)
    with until_stopped(), serving(first.config_path, port=0, extra=page) as (address,):
        warn(f"\nOpen {address}/demo in a browser. Sign in as demo, with {password}. Ctrl-C ends it all.")
        signal.pause()
    return Exit.DONE
