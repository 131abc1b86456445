"""The roll-call and the attendance sheet, for the command line and the console alike."""

import csv
import io
from datetime import datetime, timedelta, tzinfo

from appliance.access.attendance import LONGEST_STAY, attendance
from appliance.access.records import EventFilter, EventKind
from appliance.access.times import parse_time, with_day_spelt_out
from appliance.protocol.messages import Inside, ReadRollCall, RollCall
from appliance.protocol.operator import Operator
from appliance.spreadsheet_cells import as_cell


def who_is_inside(daemon: Operator) -> list[Inside]:
    return daemon.ask(ReadRollCall(), RollCall).people


def attendance_csv(daemon: Operator, since: str, until: str, zone: tzinfo | None) -> bytes:
    """Raises `Refusal`. It has a byte-order mark, without which spreadsheets garble accents."""
    daemon.require_whole_log()
    today = (daemon.status().time or datetime.now(zone)).date()
    start = parse_time(with_day_spelt_out(since, today), zone)
    end = parse_time(with_day_spelt_out(until, today), zone, end_of_day=True)
    # A night shift may begin before the period, or end after it.
    around = EventFilter(
        None, (start - LONGEST_STAY).isoformat(), (end + LONGEST_STAY).isoformat(), (EventKind.GRANTED,)
    )
    first, last = start.astimezone(zone).date(), (end - timedelta(seconds=1)).astimezone(zone).date()
    ids = {each.id: each.roster.id for each in daemon.people() if each.roster}
    rows = csv.writer(table := io.StringIO())
    rows.writerow(("date", "person", "person_id", "roster_id", "first_in", "last_out", "hours", "complete"))
    for day in attendance(daemon.oldest(around), zone):
        if first <= day.date <= last:
            times = (
                f"{each.astimezone(zone):%F %T}" if each else "" for each in (day.first_in, day.last_out)
            )
            who = (as_cell(day.person or ""), day.person_id, as_cell(ids.get(day.person_id, "")))
            rows.writerow(
                (
                    day.date,
                    *who,
                    *times,
                    f"{day.inside / timedelta(hours=1):.2f}",
                    "yes" if day.complete else "no",
                )
            )
    return table.getvalue().encode("utf-8-sig")
