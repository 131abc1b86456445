"""Syncing a roster: upload, review, apply. The file is sent again at each step, and is never kept."""

import hashlib
import time
from dataclasses import replace
from datetime import UTC, datetime

from flask import Blueprint, abort, flash, render_template, request

from appliance.access.roles import Right
from appliance.roster.columns import COLUMNS, Columns
from appliance.roster.results import RowOutcome, summary
from appliance.roster.sheet import headings_in, read_roster
from appliance.roster.sync import Sync, SyncOptions
from appliance.roster.table import RosterFile
from appliance.web.context import daemon, require, site

pages = Blueprint("roster", __name__, url_prefix="/roster")
_MOST_SHOWN = 1000
_UNCHANGED = (RowOutcome.SKIPPED, RowOutcome.WAITING)
# Overlooking the last two would give access, or keep a face.
_MUST_BE_CHOSEN = {"id", "name", "until", "consent"}


@pages.before_request
def require_right() -> None:
    require(Right.ADMINISTER)


@pages.get("")
def page() -> str:
    return render_template("roster.html")


@pages.post("")
def review() -> str:
    form, upload = request.form, request.files["file"]
    file = RosterFile.read(upload.filename or "The file", upload.stream)
    headings, columns, shown = headings_in(file), Columns(), dict[str, object]()
    if not all(map(columns.column_of, headings)):
        mapped = {each: form[key] for each in COLUMNS if form.get(key := f"column-{each}") in ("", *headings)}
        guessed = {columns.column_of(heading): heading for heading in headings}
        shown = {
            "headings": headings,
            "chosen": guessed | site().columns.get(tuple(headings), {}) | mapped,
            "must": _MUST_BE_CHOSEN,
        }
        if not mapped.keys() >= _MUST_BE_CHOSEN:
            flash("Say which column is which, and then press Review.", "good")
            return render_template("roster.html", **shown)
        site().columns[tuple(headings)] = mapped
        shown["ignored"] = [each for each in headings if each not in mapped.values()]
        columns = Columns(mapped, ignored=headings)
    columns = replace(columns, dates=form["dates"] if form.get("dates") in ("dmy", "mdy") else None)

    now_ms = int(1000 * time.time())
    dated = datetime.fromtimestamp(min(max(form.get("modified", now_ms, int), 0), now_ms) / 1000, UTC)
    rows = read_roster(file, columns, by_id=True)
    sync = Sync(daemon(), rows, site().config.site.time_zone, SyncOptions(dated, adopt="adopt" in form))
    plan = hashlib.sha256(
        file.content + repr([sync.doubt, *((each.id, each.changes) for each in sync.steps)]).encode()
    )
    applies = form.get("apply") == plan.hexdigest()
    if applies and sync.doubt and "confirmed" not in form:
        abort(400, "Nothing was changed. If the file is right, tick the box that says so.")
    if "apply" in form and not applies:
        flash("Nothing was changed, since the file or the people have changed. Review it again.", "bad")
    results = list(sync.run(dry_run=not applies))
    notable = [each for each in results if each.message]
    notable.sort(key=lambda each: (each.outcome is not RowOutcome.REFUSED, each.outcome in _UNCHANGED))
    return render_template(
        "roster.html",
        **shown,
        summary=summary(results),
        results=notable[:_MOST_SHOWN],
        left_out=max(len(notable) - _MOST_SHOWN, 0),
        doubt=sync.doubt,
        has_changes=any(each.changes or each.earlier_end for each in sync.steps),
        plan=None if applies else plan.hexdigest(),
    )
