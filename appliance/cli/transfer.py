"""`export` and `import`: people to another door, or one person's data to themselves."""

import io
import zipfile
from collections import Counter
from pathlib import Path

import click
import msgspec

from appliance.access.identity import name_key
from appliance.access.records import EventFilter
from appliance.access.terms import Terms
from appliance.backup import archive
from appliance.cli.output import Exit, json_option, show, warn
from appliance.cli.people import describe
from appliance.cli.refusals import operator
from appliance.cli.secret import secret_option
from appliance.cli.site import config_option
from appliance.cli.text import text
from appliance.config.schema import Config
from appliance.errors import SetupError, failing_to
from appliance.protocol.messages import Enrol, Parcel
from appliance.protocol.operator import Operator
from appliance.reasons import Reason, Refusal
from appliance.system.files import whole_file


@click.command()
@click.argument("names", metavar="NAME...", type=text, nargs=-1)
@click.option("--out", required=True, metavar="FILE", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--all", "everyone", is_flag=True, help="Everyone who is enrolled.")
@click.option("--readable", is_flag=True, help="One person's data for themselves: a zip file, not encrypted.")
@config_option
@json_option
def export(
    names: tuple[str, ...], out: Path, everyone: bool, readable: bool, config: Config, as_json: bool
) -> None:
    """Write people to an encrypted file that another door can import, and show the secret that opens it."""
    if everyone == bool(names) or (readable and len(names) != 1):
        raise click.UsageError("Give names or --all, and with --readable just one name.")
    if out.exists():
        raise SetupError(f"{out} exists already.")
    file_name = click.format_filename(out)
    with operator(config, as_json) as daemon, failing_to(f"write {file_name}"):
        parcels = [
            daemon.export(name) for name in dict.fromkeys(names) or [person.id for person in daemon.people()]
        ]
        if everyone and len(parcels) != daemon.status().people:
            raise Refusal(Reason.DAMAGED_RECORD, "`facelatch status` says whose")
        if readable:
            _write_readable(parcels[0], daemon, out)
            show(
                {"file": file_name, "people": 1}, f"Wrote {file_name}. It is not encrypted.", as_json=as_json
            )
            return
        secret, public_key = archive.new_secret()
        with archive.writing(out, "export", public_key) as file:
            file.write(msgspec.msgpack.encode(parcels))
    line = f"Wrote {len(parcels)} to {file_name}. Carry its secret apart from it:\n\n    {secret}\n"
    show({"file": file_name, "people": len(parcels), "secret": secret}, line, as_json=as_json)


@click.command("import")
@click.argument("path", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@secret_option
@click.option("--group", "groups", type=text, multiple=True, help="Their groups here. May be repeated.")
@click.option("--even-removed", is_flag=True, help="Also those who were removed or renamed at this door.")
@config_option
@json_option
def import_people(
    path: Path, secret: str, groups: tuple[str, ...], even_removed: bool, config: Config, as_json: bool
) -> None:
    """Enrol the people in another door's export. Without --group, they keep those that exist here."""
    with failing_to(f"read {path}"):
        archive.read_into(plain := io.BytesIO(), path, "export", secret)
    status = Exit.DONE
    with operator(config, as_json) as daemon:
        here = set(map(name_key, daemon.timetable().groups))
        parcels = msgspec.msgpack.decode(plain.getvalue(), type=list[Parcel])
        names = Counter(name_key(parcel.person.name) for parcel in parcels)
        is_meant = (
            even_removed or len(parcels) == 1
        )  # among many, someone who was removed is easily overlooked
        former = set() if is_meant else daemon.former_names(each.person.name for each in parcels)
        for parcel in parcels:
            name, kept = parcel.person.name, tuple(g for g in parcel.person.groups if name_key(g) in here)
            try:
                if name in former:
                    raise Refusal(
                        Reason.REMOVED_PERSON,
                        "someone of that name was removed or renamed here; see --even-removed",
                    )
                person = daemon.enrol_with(
                    _enrolment(parcel, groups or kept, names[name_key(name)] > 1)
                ).person
            except Refusal as refusal:
                status = Exit.REFUSED
                record = {"name": name, "reason": refusal.reason, "message": str(refusal)}
                show(record, f"{name}: not imported, {refusal.reason}: {refusal}", as_json=as_json)
            else:
                show(person, f"Imported {describe(person, config)}", as_json=as_json)
                if not groups and (dropped := [each for each in parcel.person.groups if each not in kept]):
                    warn(f"Warning: this door has no group {' or '.join(dropped)}, in which {name} was.")
    raise SystemExit(status)


def _enrolment(parcel: Parcel, groups: tuple[str, ...], is_namesake: bool) -> Enrol:
    person = parcel.person
    valid_from, valid_until = (
        time.isoformat() if time else None for time in (person.valid_from, person.valid_until)
    )
    terms = Terms(
        person.badge,
        groups,
        valid_from,
        valid_until,
        person.suspended,
        person.long_unlock,
        person.needs_badge,
        learn_from_entries=person.learn_from_entries,
    )
    return Enrol(
        person.name,
        (),
        person.consent,
        terms,
        surfaces=parcel.surfaces,
        pins=parcel.pins,
        consented=person.consented,
        namesake=is_namesake,
        awaits_face=person.awaits_face,
    )


def _write_readable(parcel: Parcel, daemon: Operator, out: Path) -> None:
    from appliance.recognition.face import surface
    from appliance.scan.files import as_ply

    daemon.require_whole_log()
    events = list(daemon.log(only=EventFilter(person=parcel.person.id)))
    surfaces = {f"face-{number}": each for number, each in enumerate(parcel.surfaces, 1)}
    surfaces |= {f"entry-{each.time:%F}": each.surface for each in parcel.entries}
    facts = dict(zip(surfaces, parcel.facts, strict=True))
    with whole_file(out) as file, zipfile.ZipFile(file, "w") as contents:
        for name, value in (("person.json", parcel.person), ("events.json", events), ("scans.json", facts)):
            contents.writestr(zipfile.ZipInfo(name), msgspec.json.format(msgspec.json.encode(value)))
        for name, packed in surfaces.items():
            mesh = surface.unpack(packed)
            contents.writestr(zipfile.ZipInfo(f"{name}.ply"), as_ply(mesh.vertices, mesh.faces))
