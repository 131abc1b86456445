"""Which files of DIR/<person>/<scan> enrol, and which are probes."""

from dataclasses import dataclass, field
from pathlib import Path

from appliance.errors import SetupError
from appliance.scan.files import SUFFIXES
from appliance.scan.recordings import is_recording


@dataclass(frozen=True)
class Dataset:
    """A folder's scans, split into enrolment scans and probes."""

    folder: Path
    enrolment: dict[str, list[Path]]  # by person; strangers are absent
    probes: list[tuple[str, Path]]  # with their owners
    passed_over: list[Path] = field(default_factory=list)  # in people's folders, and scans outside them


def read_dataset(folder: Path, most_enrol_scans: int | None = None) -> Dataset:
    """Files named enrol* enrol, and are never probes. If nobody has one, each person's first file does."""
    try:
        entries = _shown(folder)
        inside = {
            person.name: _shown(person) for person in entries if person.is_dir() and not is_recording(person)
        }
    except OSError as error:
        raise SetupError(f"cannot read {error.filename}: {error.strerror}") from error
    files = {person: list(filter(_is_scan, paths)) for person, paths in inside.items()}
    passed_over = [path for paths in inside.values() for path in paths if not _is_scan(path)]
    marked = {
        person: [path for path in paths if path.name.lower().startswith("enrol")]
        for person, paths in files.items()
    }
    if not any(marked.values()):
        marked = {person: paths[:1] for person, paths in files.items()}
    enrolment = {person: paths[:most_enrol_scans] for person, paths in marked.items() if paths}
    probes = [
        (person, path) for person, paths in files.items() for path in paths if path not in marked[person]
    ]
    if not enrolment:
        raise SetupError(
            f"{folder} holds no scans. Give each person a folder in it, with their scan files "
            f"({', '.join(SUFFIXES)}) or recordings directly inside."
        )
    if not probes:
        raise SetupError(
            f"every scan in {folder} is for enrolment. "
            "Give people further scans, whose names do not begin with 'enrol'."
        )
    return Dataset(folder, enrolment, probes, [*filter(_is_scan, entries), *passed_over])


def _is_scan(path: Path) -> bool:
    return is_recording(path) if path.is_dir() else path.suffix.lower() in SUFFIXES


def _shown(folder: Path) -> list[Path]:
    """Its entries by name, without those that desktops and archivers leave behind."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
