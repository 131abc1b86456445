"""The migration that splits a person's usage data from their record, and their face into a row for each scan.

It works on plain values, so that later changes to the records' classes cannot alter what it does.
"""

from contextlib import suppress
from typing import Any

from sqlite_utils import Database

from appliance.store.seal import Damaged, Seal

_Plain = dict[str, Any]


def reseal_by_capture(db: Database, seal: Seal) -> None:
    """Run the migration. Damaged values are copied as they are, so they are still reported."""
    for person_id, sealed in db.execute("SELECT id, sealed FROM old_people").fetchall():
        uid, enrolled = seal.tag("uid", person_id).hex(), None  # the same in every copy of this store
        db.execute(
            "INSERT INTO people SELECT id, ?, name_tag, badge_tag, sealed FROM old_people WHERE id = ?",
            (uid, person_id),
        )
        with suppress(Damaged):
            old = seal.open(place := f"person {person_id}", sealed, _Plain)
            person, enrolled = old["person"] | {"uid": uid, "revision": 1}, old["person"]["enrolled"]
            shared = seal.close(place, {"person": person, "pins": old["pins"]})
            db.execute("UPDATE people SET sealed = ? WHERE id = ?", (shared, person_id))
            use: _Plain = {key: old[key] for key in ("used_s", "expires_s", "margins") if key in old}
            use |= {key: person[key] for key in ("last_used", "kept_entries") if key in person}
            db.execute(
                "INSERT INTO use SELECT id, used_s, expires_s, ? FROM old_people WHERE id = ?",
                (seal.close(f"{place}'s use", use), person_id),
            )
        for (face,) in db.execute(
            "DELETE FROM faces WHERE person_id = ? RETURNING sealed", (person_id,)
        ).fetchall():
            for row in _rows(seal, f"person {person_id}'s face", face, enrolled):
                db.execute(
                    "INSERT INTO captures (person_id, is_entry, sealed) VALUES (?, ?, ?)", (person_id, *row)
                )


def _rows(seal: Seal, place: str, sealed: bytes, enrolled: object) -> list[tuple[bool, bytes]]:
    """Split a face into rows. Enrolment scans had no date, and get that of their owner's enrolment."""
    try:
        face = seal.open(place, sealed, _Plain)
    except Damaged:
        return [(False, sealed)]
    rows = []
    for capture in face["captures"]:
        entered = capture.pop("entered", None)
        capture |= {"origin": "entry" if entered else "enrolment", "taken": entered or enrolled}
        rows.append((bool(entered), seal.close(place, {"matcher": face["matcher"], "capture": capture})))
    return rows
