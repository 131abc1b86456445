"""`facelatch doctor`."""

from pathlib import Path

import click

from appliance.cli.output import Exit, json_option, show, warn
from appliance.cli.site import config_path_option
from appliance.doctor import examine
from appliance.doctor.bundle import bundle
from appliance.doctor.findings import State
from appliance.errors import failing_to
from appliance.system.files import write_whole

_COLOURS = {State.OK: "green", State.NOTE: "yellow", State.FAILED: "red"}


@click.command()
@click.option(
    "--bundle",
    "bundle_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a zip for support, with no faces, names, badges or keys.",
)
@config_path_option
@json_option
def doctor(bundle_path: Path | None, path: Path, as_json: bool) -> None:
    """Check the installation, and say how to mend it. It changes nothing, and works with the daemon down."""
    if bundle_path and bundle_path.exists():
        raise click.UsageError(f"{bundle_path} exists already. Name a new file.")
    checks, site = examine(path)
    for each in checks:
        line = f"{click.style(f'{each.state:6}', _COLOURS[each.state])}  {each.check:11}  {each.message}"
        show(each, f"{line}\n{'':21}{each.fix}" if each.fix else line, as_json=as_json)
    if bundle_path:
        with failing_to(f"write {bundle_path}"):
            write_whole(bundle_path, bundle(checks, site))
        warn(f"Wrote {bundle_path}.")
    if any(each.state is State.FAILED for each in checks):
        raise SystemExit(Exit.REFUSED if site else Exit.WRONG_CALL)
