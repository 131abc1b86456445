"""The command line: a thin client of the daemon."""

import atexit
import gc

import click

from appliance.cli.lazy import LazyGroup
from appliance.cli.output import Exit, warn
from appliance.errors import SetupError, Unreachable

atexit.register(gc.freeze)  # skips garbage collection at exit, which takes a fifth of a command's time

COMMANDS = {
    "demo": ("demo", "Run a whole simulated site."),
    "init": ("init", "Make a site: a config, keys and an empty store."),
    "serve": ("serve", "Run the daemon."),
    "web": ("web", "Serve the kiosk screen and the operator's console."),
    "status": ("status", "Show the daemon's health."),
    "config": ("config", "Show, change or reload the config."),
    "clock": ("status", "Set the site's time."),
    "door": ("door", "Unlock, hold open, lock down or test the door."),
    "alarms": ("alarms", "Show or acknowledge alarms and duress PINs."),
    "enrol": ("enrol", "Add a person, or change their scans."),
    "roster": ("roster", "Enrol the people in a spreadsheet, or keep them in step with it."),
    "people": ("people", "List who is enrolled."),
    "change": ("people", "Change a person's badge, groups, dates or PIN, or suspend them."),
    "entries": ("entries", "Show or forget the scans that were kept from a person's entries."),
    "withdraw": ("people", "Erase a person's face, and keep their badge."),
    "remove": ("people", "Erase a person and their face."),
    "group": ("timetable", "Set the hours in which groups may enter."),
    "holiday": ("timetable", "Set the holidays."),
    "present": ("present", "Send scan files to the door, as a scanner would."),
    "bridge": ("bridge", "Send the door what a scanner exports to a folder, or sends with Open3D."),
    "camera": ("camera", "Be the door's scanner, with depth cameras or their recordings."),
    "enter": ("kiosk", "Offer a badge or a PIN at the door, as a kiosk would."),
    "verify": ("kiosk", "Ask whether the next face is a given person's."),
    "watch": ("kiosk", "Show decisions, door state and alarms as they happen."),
    "log": ("log", "Show, search, export or verify the event log."),
    "roll-call": ("presence", "List who is inside."),
    "attendance": ("presence", "Write who was inside on each day, as CSV."),
    "site": ("site_commands", "Make several doors one site."),
    "monitor": ("monitoring", "Serve Prometheus metrics and a health check."),
    "mqtt": ("monitoring", "Bridge the door to MQTT and Home Assistant."),
    "backup": ("backup", "Write the whole site to one encrypted file."),
    "restore": ("backup", "Bring a site back from a backup."),
    "reviewed": ("backup", "Say that who may enter has been checked since a restore."),
    "export": ("transfer", "Write people to a file, for another door or for themselves."),
    "import": ("transfer", "Enrol the people in another door's export."),
    "scanner": ("scanner", "Pair or revoke a scanner that connects over TCP."),
    "login": ("login", "Set who may use the console."),
    "certificate": ("certificate", "Let other computers reach the console, over TLS."),
    "inspect": ("analyse", "Find the face in scan files, and say whether it is usable."),
    "compare": ("analyse", "Say whether two scan files show the same person."),
    "evaluate": ("evaluate", "Measure error rates on a folder of scans."),
    "doctor": ("doctor", "Check the installation, and say how to mend it."),
    "completion": ("completion", "Print a shell's completion script."),
}


class _Commands(LazyGroup):
    """The top-level group. It turns setup and connection errors into exit statuses."""

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except (SetupError, Unreachable) as error:
            warn(f"Error: {error}")
            ctx.exit(Exit.UNREACHABLE if isinstance(error, Unreachable) else Exit.WRONG_CALL)


@click.group(cls=_Commands, modules=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--config", metavar="FILE", help="The site's config. It may also follow the command.")
@click.version_option(package_name="facelatch")
def main(config: str | None) -> None:
    """An offline 3D face door controller."""
