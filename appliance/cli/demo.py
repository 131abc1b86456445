"""`facelatch demo`."""

import secrets
import signal
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from msgspec.structs import asdict

from appliance.access.terms import Terms
from appliance.cli.kiosk import describe
from appliance.cli.output import Exit, json_option, show, warn
from appliance.cli.refusals import exit_if_refused
from appliance.cli.stopping import until_stopped
from appliance.keys.folder import Keys
from appliance.keys.logins import Logins
from appliance.protocol.arrays import pack_scan
from appliance.protocol.messages import Decision
from appliance.scan.arrays import Scan
from appliance.sim.boards import Command
from appliance.sim.heads import head
from appliance.sim.live_camera import walk_up
from appliance.sim.scanner import photograph, scan_head
from appliance.sim.site import PATIENT, SimulatedSite

_STAFF = {"Ada": 1, "Bashir": 2, "Chloé": 3}  # name: the seed of their head
_STRANGER = 4


@click.command()
@click.option(
    "--web", is_flag=True, help="Stay up, with the kiosk screen, the console and simulated visitors."
)
@click.option(
    "--doors", type=click.IntRange(1, 6), default=1, help="Run so many doors as one site. Needs nats-server."
)
@json_option
def demo(web: bool, doors: int, as_json: bool) -> None:
    """Run a whole site in a temporary folder, with simulated people, depth camera and relay board."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too stops the daemon
    if doors > 1:
        from appliance.cli.demo_building import show_building

        raise SystemExit(show_building(doors, web=web, as_json=as_json))
    warn("Starting the daemon. The very first start compiles the geometry, which can take a minute.")
    with (
        TemporaryDirectory(prefix="facelatch-demo-") as folder,
        closing(SimulatedSite(Path(folder), {"door.unlock_s": 3.0 if web else 1.0, **PATIENT})) as site,
        exit_if_refused(as_json=as_json),
    ):
        site.start()
        _show_step("start", "The daemon is ready.", [site.board.next_command()], as_json)

        rng = np.random.default_rng(0)
        for name, seed in _STAFF.items():
            scans = [pack_scan(scan_head(head(seed), rng)) for _ in range(2)]
            site.operator.enrol(name, scans, consent="a simulated person")
            show({"step": "enrol", "name": name}, f"Enrolled {name} from two scans.", as_json=as_json)

        if web:
            return _stay_up(site)
        admitted = [
            _visit(site, "Ada", scan_head(head(_STAFF["Ada"]), rng), as_json),
            _visit(site, "A stranger", scan_head(head(_STRANGER), rng), as_json),
            _visit(site, "A photograph", photograph(rng), as_json),
            _walk_up(site, "Bashir", rng, as_json),
        ]
        site.stop()
        _show_step("stop", "The daemon has stopped.", [site.board.next_command()], as_json)
    raise SystemExit(Exit.DONE if admitted == ["Ada", None, None, "Bashir"] else Exit.REFUSED)


def _stay_up(site: SimulatedSite) -> None:
    from appliance.sim.visitors import visitors_page
    from appliance.web.server import serving

    site.operator.set_clock()
    site.operator.enrol("Dana", [], terms=Terms(badge="1004", pin="2468"))
    Logins(Keys(site.config.store.keys)).set("demo", password := secrets.token_urlsafe(9))
    page = visitors_page(site.scanner, _STAFF | {"A stranger": _STRANGER}, password)
    with until_stopped(), serving(site.config_path, port=0, extra=page) as (address,):
        warn(f"\nOpen {address}/demo in a browser. Sign in as demo, with {password}. Ctrl-C ends it all.")
        signal.pause()


def _visit(site: SimulatedSite, visitor: str, scan: Scan, as_json: bool) -> str | None:
    """Returns whom the door let in."""
    decision = site.scanner.present(pack_scan(scan), captured_s=site.scanner.clock())
    commands = _commands_after(decision, site)
    line = f"{visitor} is at the door: {describe(decision)}"
    _show_step("present", line, commands, as_json, visitor=visitor, **asdict(decision))
    return decision.person


def _walk_up(site: SimulatedSite, visitor: str, rng: np.random.Generator, as_json: bool) -> str | None:
    """Returns whom the door let in."""
    outcomes, frames = walk_up(site.scanner, head(_STAFF[visitor]), rng)
    for decision in outcomes:
        line = f"{visitor} walks up to a simulated depth camera. After {frames} frames: {describe(decision)}"
        commands = _commands_after(decision, site)
        _show_step("walk", line, commands, as_json, visitor=visitor, frames=frames, **asdict(decision))
    return outcomes[-1].person if outcomes else None


def _commands_after(decision: Decision, site: SimulatedSite) -> list[Command]:
    board = site.board
    return [board.next_command(), board.next_command()] if decision.granted else board.take_commands()


def _show_step(step: str, line: str, commands: list[Command], as_json: bool, **facts: object) -> None:
    received = [command.data.hex(" ").upper() for command in commands]
    meanings = [
        f"{data} ({'unlock' if command.on else 'lock'})"
        for data, command in zip(received, commands, strict=True)
    ]
    line += f"\n    The board received {', then '.join(meanings) or 'nothing'}."
    show({"step": step, **facts, "board": received}, line, as_json=as_json)
