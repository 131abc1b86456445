"""The scan files that belong to each row of a roster."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from appliance.access.identity import name_key
from appliance.recognition.verdict import MAX_CAPTURES
from appliance.roster.rows import Row, listed, refuse_shared
from appliance.scan.recordings import is_recording

# What may follow a name in a file's name. Any other word might make it someone else's: Ann-Marie.
_TAKE = re.compile(r"([ _.-]+(\(?\d++\)?|(scan|enrol|face|front|left|right|neutral)\d*+)|(?<!\d)\d++)*")
_WILDCARD = re.compile(r"[*?]|\[.*\]")

_Files = list[tuple[str, Path]]  # each with its path within the folder, as `name_key` gives it


def find_scans(
    rows: Sequence[Row],
    folder: Path,
    suffixes: Sequence[str],
    stems: Callable[[Row], list[str]] = lambda row: [row.name],
) -> None:
    """Fills in each row's `scans`. `stems` gives what a row's files may be named after, the best first.

    Names compare as people's do, whatever their case or form of accents.
    """
    files = [
        (name_key("/".join(path.parts[len(folder.parts) :])), path)
        for pattern in ("[!.]*", "*/[!.]*")
        for path in sorted(folder.glob(pattern), key=str)
        if path.suffix.lower() in suffixes or is_recording(path)
    ]
    names, owned, at = (
        {name_key(each) for row in rows for each in (row.name, row.id) if each},
        defaultdict(list),
        defaultdict(list),
    )
    for key, path in files:
        owned[_owner(key, names, has_suffix=path.suffix.lower() in suffixes)].append(path)
        at[key].append(path)
        if "/" in key:
            at[key.rpartition("/")[0]].append(path)
    patterns = {key for row in rows for key in _wanted(row) if "*" in key}
    at.update(_matches(patterns, files))

    for row in rows:
        if "scans" not in row.cells:
            row.scans = next(filter(None, (owned[name_key(stem)] for stem in stems(row))), [])
            if row.name and not row.scans:
                row.missing.append(
                    f"No scans. Name them like '{row.name}-1.ply', or list them under `scans`."
                )
            continue
        wanted = _wanted(row)
        # One too many is enough to refuse the row, and a wide pattern in every row must stay cheap.
        found = dict.fromkeys(path for key in wanted for path in at[key][: MAX_CAPTURES + 1])
        if len(found) > MAX_CAPTURES:
            row.problems.append(f"`scans` names over {MAX_CAPTURES} files. Name only this person's best.")
        row.scans = list(islice(found, MAX_CAPTURES))
        row.missing += [
            f"There is no scan {typed!r} in {folder}. Part several with `;`."
            for key, typed in wanted.items()
            if not at[key]
        ]
    refuse_shared(rows, "scan", lambda row: row.scans)


def _wanted(row: Row) -> dict[str, str]:
    """What its `scans` cell lists: each as a file's key, and as it was typed."""
    items = [] if row.no_face or "scans" not in row.cells else listed(row.cells["scans"], ";|\n")
    return {name_key(typed).replace("\\", "/").removeprefix("./").rstrip("/"): typed for typed in items}


def _owner(key: str, names: set[str], *, has_suffix: bool) -> str | None:
    """The longest name that fits, so that `Guard 2.ply` is not a scan of `Guard`."""
    if "/" in key:
        return key.partition("/")[0]
    stem = key.rpartition(".")[0] if has_suffix else key
    ends = range(len(stem), 0, -1)
    return next((stem[:end] for end in ends if stem[:end] in names and _TAKE.fullmatch(stem, end)), None)


def _matches(patterns: Collection[str], files: _Files) -> dict[str, list[Path]]:
    """Each pattern's first few files. It is tried only on those that hold its rarest piece of plain text."""
    holding: dict[str, _Files] = {piece: [] for pattern in patterns for piece in _WILDCARD.split(pattern)}
    lengths = set(map(len, holding))
    for key, path in files:
        pieces = {key[start : start + length] for length in lengths for start in range(len(key) - length + 1)}
        for piece in filter(holding.__contains__, pieces):
            holding[piece].append((key, path))

    def matching(pattern: str) -> list[Path]:
        likely = min((holding[piece] for piece in _WILDCARD.split(pattern)), key=len)
        return list(islice((path for key, path in likely if fnmatchcase(key, pattern)), MAX_CAPTURES + 1))

    return {pattern: matching(pattern) for pattern in patterns}
