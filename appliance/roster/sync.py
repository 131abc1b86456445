"""Carries out a sync's plan through the daemon, for the command line and the console alike."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path

from msgspec.structs import replace

from appliance.access.identity import MAX_NAME_LENGTH, name_key, roster_key
from appliance.access.records import Person
from appliance.access.terms import Terms
from appliance.explanations import explained
from appliance.protocol import messages
from appliance.protocol.connection import RequestRefused
from appliance.protocol.messages import Change, Enrol, EnrolMode, PeopleList
from appliance.protocol.operator import Operator
from appliance.reasons import Reason
from appliance.roster.enrolling import enrol_scans, read_scans
from appliance.roster.plan import Planner, Step
from appliance.roster.results import Result, RowOutcome, summary
from appliance.roster.rows import Row
from appliance.roster.scans import find_scans
from appliance.scan.units import Unit

# These are about the door or the login, and not about one row.
_ENDS_THE_RUN = (Reason.STORE_FAULT, Reason.SIGNED_OUT, Reason.NOT_ALLOWED)
_REMOVED = (
    "Someone with this id or name was removed here, so the row may be stale. "
    "If they are to be let in, enrol them yourself, and then sync with adoption (`--adopt`)."
)


@dataclass(frozen=True)
class SyncOptions:
    """How a roster is synced. `dated` is when its file was written, and `folder` holds any scans."""

    dated: datetime
    adopt: bool = False
    folder: Path | None = None
    consent: str | None = None
    unit: Unit | None = None


class Sync:
    """One sync. Its methods raise `Refusal`.

    `doubt` says why the file may be stale or damaged. It should then be applied only if someone confirms it.
    """

    def __init__(
        self, daemon: Operator, rows: Sequence[Row], zone: tzinfo | None, options: SyncOptions
    ) -> None:
        self._daemon, self._options = daemon, options
        last = daemon.ask(messages.ReadLastSync(), messages.LastSync)
        people, now = daemon.people(), daemon.status().time or options.dated
        planner = Planner(people, daemon.timetable(), zone, now, options.adopt)
        self._badge_holders = {person.badge: person for person in people if person.roster and person.badge}
        self._revisions = {person.id: person.revision for person in people}
        if options.folder:  # first, since it may find fault with a row
            self._find_scans(rows, people, options.folder)
        self.steps = planner.steps(rows)
        doubts = list(planner.doubts(self.steps))
        self._checksum = zlib.crc32("\n".join(sorted({roster_key(row.id) for row in rows})).encode())
        returning = sum(step.terms.get("suspended") is False for step in self.steps)
        if returning and self._checksum in last.checksums:
            doubts.append(
                "It lists exactly the people of an earlier file, so it may be an old export that was "
                f"saved again. It would end the suspension of {returning} who had left."
            )
        if last.dated and options.dated < last.dated:
            doubts.append(
                f"The file is older than the one last synced, of {last.dated.astimezone(zone):%F %T}."
            )
        self.doubt = " ".join(doubts) or None

    def run(self, *, dry_run: bool) -> Iterator[Result]:
        """One result for each step. Those who are missing are suspended first."""
        results = []
        for step in sorted(self.steps, key=lambda each: each.row is not None):
            outcome, said = self._carry_out(step, dry_run)
            name = step.row.name if step.row else step.person.name if step.person else ""
            results.append(
                Result(step.row.number if step.row else None, name, outcome, " ".join(said), step.id)
            )
            yield results[-1]
        if not dry_run:
            note = messages.NoteSync(self._options.dated, summary(results), self._checksum)
            self._daemon.ask(note, messages.LastSync)

    def _carry_out(self, step: Step, dry_run: bool) -> tuple[RowOutcome, list[str]]:
        problems, person = list(step.problems), step.person
        if person and step.erases_face:
            with _noting(problems):
                person = self._order(person, messages.Withdraw("", dry_run=dry_run))
        if step.changes and not problems:
            with _noting(problems):
                person = self._apply(step, person, dry_run)
        if problems or not person:
            return RowOutcome.REFUSED, [*problems, *self._restrict(step, person, dry_run)]

        said = [*step.changes, *step.notes]
        face = (
            self._give_face(step.row, person, problems, dry_run) if person.awaits_face and step.row else None
        )
        waits = bool(person.awaits_face and step.row and not face)
        said += [face] if face else ["They wait to be scanned at the door."] * (waits and not step.person)
        if step.changes and step.row and not (face or waits or person.has_a_way_in):
            said.append("With no face, they need a badge and a PIN.")
        if problems:
            return RowOutcome.REFUSED, [*problems, *said]
        if not (step.changes or face):
            return RowOutcome.WAITING if waits else RowOutcome.SKIPPED, said
        if dry_run:
            return RowOutcome.READY, said
        if face or not step.person:
            return RowOutcome.WAITING if waits else RowOutcome.ENROLLED, said
        return RowOutcome.UPDATED if step.row else RowOutcome.SUSPENDED, said

    def _apply(self, step: Step, person: Person | None, dry_run: bool) -> Person:
        terms = dict(step.terms)
        if (holder := self._badge_holders.get(terms.get("badge") or "")) and holder.roster:
            if dry_run:
                del terms["badge"]  # which a real run would take from its holder first
            else:
                self._apply(step, person, dry_run=True)  # so that a refused row takes nobody's badge
                self._order(holder, Change("", Terms(badge=None), roster_id=holder.roster.id))
        if person and person.roster and not (terms or step.rename):
            return person
        if person:
            return self._order(
                person, Change("", Terms(**terms), step.rename, roster_id=step.id, dry_run=dry_run)
            )
        assert step.row
        consent = step.row.consent_or(self._options.consent)
        new = Enrol(step.row.name, (), consent, Terms(**terms), awaits_face=not step.row.declines)
        added = self._daemon.enrol_with(replace(new, roster_id=step.id, dry_run=dry_run)).person
        self._revisions[added.id] = added.revision
        return added

    def _restrict(self, step: Step, person: Person | None, dry_run: bool) -> Iterator[str]:
        """A refused row still takes away what it clearly takes away. Says what that is."""
        if person and step.erases_face and not person.scans:
            yield "Even so, no face is kept, since they do not consent."
        if person and step.earlier_end:
            with _noting([]):
                self._order(
                    person,
                    Change(
                        "",
                        Terms(valid_until=step.earlier_end.isoformat()),
                        roster_id=step.id,
                        dry_run=dry_run,
                    ),
                )
                yield "Even so, the earlier end date applies."

    def _give_face(self, row: Row, person: Person, problems: list[str], dry_run: bool) -> str | None:
        """Enrol the row's scans, if it has any and consents. Says which they were."""
        if (consent := row.consent_or(self._options.consent)) is None or not (
            row.scans or "scans" in row.cells
        ):
            return None
        problems += row.missing
        scans, facts = read_scans(row, self._daemon, self._options.unit, problems, appraise=dry_run)
        if not (problems or dry_run):
            order = Enrol(
                "", (), consent, mode=EnrolMode.ADD, id=person.id, revision=self._revisions[person.id]
            )
            facts += enrol_scans(row, self._daemon, order, scans, problems)
        return None if problems else f"Enrol their face: {'; '.join(facts)}."

    def _order(self, person: Person, order: Change | messages.Withdraw) -> Person:
        """It is refused as stale if it could give access, and anyone but this run has changed the person."""
        order = replace(order, id=person.id, revision=self._revisions[person.id])
        changed = self._daemon.ask(order, PeopleList).people[0]
        if not order.dry_run:
            self._revisions[person.id] += 1
            if changed.badge != person.badge:
                self._badge_holders.pop(person.badge or "", None)
        return changed

    def _find_scans(self, rows: Sequence[Row], people: Sequence[Person], folder: Path) -> None:
        """By id, or by a name that is and was nobody else's, since a namesake's files may still be there."""
        from appliance.scan.files import SUFFIXES

        settled = {roster_key(each.roster.id) for each in people if each.roster and not each.awaits_face}
        wanting = [row for row in rows if roster_key(row.id) not in settled]
        owners = {(name_key(row.name), roster_key(row.id)) for row in rows}
        owners |= {
            (name_key(each.name), roster_key(each.roster.id) if each.roster else "") for each in people
        }
        counts = Counter(name for name, _ in owners)
        former = self._daemon.former_names(row.name[:MAX_NAME_LENGTH] for row in wanting)

        def stems(row: Row) -> list[str]:
            return [row.id] + [row.name] * (counts[name_key(row.name)] == 1 and row.name not in former)

        if wanting:
            find_scans(rows, folder, SUFFIXES, stems)


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except RequestRefused as refusal:
        if refusal.reason in _ENDS_THE_RUN:
            raise
        for each in (refusal, *refusal.others):
            problems.append(_REMOVED if each.reason is Reason.REMOVED_PERSON else explained(each))
