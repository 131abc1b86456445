import os
import random

import pytest

from appliance.sim.frames import frame_of
from tests.site import ADA, BO, CY, STRANGER

HEADER = "id,name,consent,badge,groups,until"


def syncing(site, folder):
    def sync(*rows, options=(), header=HEADER, written=None):
        """Returns each id's outcome. The whole result is in `sync.last`."""
        (path := folder / "staff.csv").write_text("\n".join([header, *rows, ""]))
        if written:
            os.utime(path, (written, written))
        sync.last = site.run("roster", path, folder, "--sync", "--units", "mm", "--json", *options)
        return {each["id"]: each["outcome"] for each in sync.last.records}

    site.operator.set_clock()
    site.operator.timetable({"lab": ("always",)})
    return sync


@pytest.fixture
def quick(make_site):
    return make_site().start_with_worker_stopped()


@pytest.fixture
def sync(quick, tmp_path):
    return syncing(quick, tmp_path)


def managed(site, *fields):
    people = (each for each in site.operator.people() if each.roster)
    return {each.roster.id: tuple(getattr(each, field) for field in fields) for each in people}


def test_a_week_of_exports(site, file, tmp_path):
    sync = syncing(site, tmp_path)
    for name, seed in (("1.ply", ADA), ("Bo Li.ply", BO), ("Cy Ng.ply", STRANGER)):
        file(frame_of(seed, visit=0)).rename(tmp_path / name)
    visitor = site.enrol("Vic", None, badge="99", pin="1234", valid_until="2227-01-01").person
    ada, bo, cy, other_cy = (
        "1,Ada Byron,yes,11,lab,",
        "2,Bo Li,yes,12,lab,",
        "3,Cy Ng,yes,13,lab,",
        "4,Cy Ng,yes,14,lab,",
    )
    monday = (ada, bo, cy, other_cy)

    assert sync(*monday, options=["--dry-run"]) == dict.fromkeys("1234", "ready")
    assert site.operator.people() == [visitor]
    assert sync(*monday) == {"1": "enrolled", "2": "enrolled", "3": "waiting", "4": "waiting"}
    assert [site.outcome(seed) for seed in (ADA, BO, STRANGER)] == ["granted", "granted", "no_match"]
    asked = site.run("enrol", "Cy Ng", scan := file(frame_of(CY, visit=0)), "--add", "--json")
    assert (asked.records[0]["reason"], "#4, roster id 3" in asked.records[0]["detail"]) == (
        "shared_name",
        True,
    )
    assert site.run("enrol", "#4", scan, "--add").exit_code == 0
    assert site.outcome(CY, badge="13") == "granted"

    # Tuesday: a marriage, and two people swap badges.
    ada, bo = "1,Ada King,yes,12,lab;all-hours,2227-06-30", "2,Bo Li,yes,11,lab,"
    assert sync(ada, bo, cy, other_cy, options=["--dry-run"]) == {
        "1": "ready",
        "2": "ready",
        "3": "skipped",
        "4": "waiting",
    }
    assert "from Ada Byron to Ada King" in sync.last.records[0]["message"]
    assert sync(ada, bo, cy, other_cy) == {"1": "updated", "2": "updated", "3": "skipped", "4": "waiting"}
    assert [site.outcome(ADA, badge="12"), site.outcome(BO, badge="11")] == ["granted"] * 2

    # Wednesday: Bo leaves, and a joiner gets his badge. Ada withdraws her consent.
    ada, di = ada.replace("yes", "no"), "5,Di Fox,yes,11,lab,"
    assert sync(ada, cy, other_cy, di) == {
        "1": "updated",
        "2": "suspended",
        "3": "skipped",
        "4": "waiting",
        "5": "waiting",
    }
    assert [site.outcome(ADA), site.outcome(BO)] == ["no_match", "suspended"]

    # Thursday: the operator removes Bo and suspends Cy. The same export changes nothing.
    site.operator.remove("Bo Li")
    site.run("change", "#4", "--suspend")
    before = site.operator.people()
    assert set(sync(ada, cy, other_cy, di).values()) == {"skipped", "waiting"}
    assert (sync.last.exit_code, site.operator.people()) == (0, before)

    # Friday: Monday's file comes back, first with its old date, and then with a new one.
    assert "held" in sync(*monday, written=1e9).values()
    assert (sync.last.exit_code, "older" in sync.last.stderr, site.operator.people()) == (1, True, before)
    assert sync(*monday) == {"1": "updated", "2": "refused", "3": "skipped", "4": "waiting", "5": "suspended"}
    assert [site.outcome(seed) for seed in (ADA, BO, CY)] == ["no_match", "no_match", "suspended"]

    # Saturday: the right file again. A new Bo Li does not get the old one's scans.
    assert sync(ada, cy, other_cy, di, "6,Bo Li,yes,16,lab,")["6"] == "waiting"
    assert sync(ada, cy, other_cy, di, "6,Bo Li,yes,16,lab,")["6"] == "waiting"
    assert [id for id, (suspended,) in managed(site, "suspended").items() if suspended] == ["3"]
    assert site.operator.people("Vic") == [visitor]


def test_an_old_export_that_is_saved_again_lets_no_leaver_back_in(quick, sync):
    rows = [f"{n},Person {n},yes,{n},lab," for n in range(1, 6)]
    sync(*rows[:4])
    assert sync(*rows[1:4])["1"] == "suspended"
    assert sync(*reversed(rows[:4]))["1"] == "held"
    assert ("saved again" in sync.last.stderr, managed(quick, "suspended")["1"]) == (True, (True,))
    assert sync(*rows)["1"] == "updated"  # no earlier file had person 5
    assert managed(quick, "suspended")["1"] == (False,)


def test_a_cut_off_file_changes_nothing_unless_it_is_confirmed(quick, sync, tmp_path):
    rows = [f"{n},Person {n},yes,{n},lab,2227-01-01" for n in range(10, 20)]
    sync(*rows)
    before = quick.operator.people()
    for damaged in (
        rows[:4],
        [row.replace("2227-01-01", "9999-12-31") for row in rows],
        [row.replace("lab", "") for row in rows],
    ):
        assert "held" in sync(*damaged, "20,A joiner,yes,20,lab,").values()
        assert (sync.last.exit_code, quick.operator.people()) == (1, before)
    (path := tmp_path / "cut.csv").write_text("\n".join([HEADER, *rows])[:-11])
    assert "cut off" in quick.run("roster", path, "--sync").stdout
    assert quick.operator.people() == before
    assert list(sync(*rows[:4], options=["--yes"]).values()).count("suspended") == 6
    assert list(sync(*rows).values()).count("held") == 6  # it could be an old export
    assert list(sync(*rows, options=["--yes"]).values()).count("updated") == 6


def test_what_an_operator_took_away_is_not_given_back(quick, sync):
    rows = ["1,Ann,no,11,lab,", "2,Bo,no,12,lab,2227-01-01", "3,Cy,no,13,lab,"]
    sync(*rows)
    sync(*rows[:2])
    quick.run("change", "Ann", "--clear", "badge", "--until", "2226-01-01")
    quick.run("change", "Cy", "--suspend")
    assert sync(rows[0], "2,Bo,no,12,lab,", rows[2]) == dict.fromkeys("123", "skipped")
    assert managed(quick, "badge", "suspended") == {"1": (None, False), "2": ("12", False), "3": ("13", True)}
    assert [bool(until) for (until,) in managed(quick, "valid_until").values()] == [True, True, False]


def test_nor_is_a_group_or_a_later_end(quick, sync):
    quick.operator.timetable({"yard": ("always",)})
    sync(*(rows := ["1,Ann,no,11,lab;yard,", "2,Bo,no,12,lab,", "3,Cy,no,13,lab,"]))
    quick.run("change", "Ann", "--group", "yard", "--until", "2229-01-01")
    quick.run("change", "Bo", "--clear", "groups")
    quick.run("change", "Cy", "--group", "yard")
    for until in ("2228-01-01", "", "2230-01-01"):
        sync(rows[0] + until, *rows[1:])
    assert managed(quick, "groups") == {"1": (("yard",),), "2": ((),), "3": (("yard",),)}
    assert quick.operator.people("Ann")[0].valid_until.year == 2228
    quick.run("change", "Cy", "--group", "lab")
    sync(*rows[:2], "3,Cy,no,13,lab;all-hours,")
    assert managed(quick, "groups")["3"] == (("all-hours", "lab"),)


def test_an_empty_cell_lets_nobody_in_earlier_or_for_longer(quick, sync):
    header = "id,name,groups,consent,from,until"
    sync("1,Ann,lab,no,2226-01-01,2227-01-01", "2,Bo,lab,no,2020-01-01,2227-01-01", header=header)
    assert sync("1,Ann,lab,no,,", "2,Bo,lab,no,,9999-12-31", header=header) == {
        "1": "skipped",
        "2": "updated",
    }
    dates = managed(quick, "valid_from", "valid_until").values()
    assert [[each and each.year for each in both] for both in dates] == [[2226, 2227], [None, 9999]]


def test_every_doubt_about_a_file_is_told(sync):
    sync(*(rows := [f"{n},Person {n},no,{n},lab," for n in range(10, 20)]))
    sync(rows[0], written=1e9)
    assert ("older" in sync.last.stderr, "shut out" in sync.last.stderr) == (True, True)


def test_a_refused_row_suspends_nobody_and_still_brings_an_end_forward(quick, sync):
    sync("1,Ann,no,11,lab,", "2,Bo,no,12,lab,")
    assert sync("1,Ann,no,11,nowhere,2226-01-01", "2,Bo,no,12,lab,01/02/2227") == dict.fromkeys(
        "12", "refused"
    )
    assert managed(quick, "groups", "suspended") == dict.fromkeys("12", (("lab",), False))
    assert quick.operator.people("Ann")[0].valid_until.year == 2226


def test_someone_who_waits_cannot_enter_by_badge_and_pin_until_they_decline(site, tmp_path):
    sync, header = syncing(site, tmp_path), "id,name,consent,badge,groups,pin"
    sync("1,Ann,yes,11,lab,1234", header=header)
    assert site.kiosk.enter("11", "1234").reason == "awaits_face"
    sync("1,Ann,no,11,lab,1234", header=header)
    assert site.kiosk.enter("11", "1234").granted


def test_people_who_were_enrolled_by_other_means_are_taken_over_only_when_asked(quick, sync):
    quick.enrol("Ann", None, badge="11", pin="1234")
    visitor = quick.enrol("Bo", None, badge="90", pin="1234", valid_until="2227-01-01").person
    quick.enrol("Cy", None, badge="13", pin="1234")
    quick.operator.remove("Cy")
    rows = ["1,Ann,no,11,lab,", "2,Bo,no,12,lab,", "3,Cy,no,13,lab,"]
    assert sync(*rows) == {"1": "refused", "2": "enrolled", "3": "refused"}
    assert sync(*rows, options=["--adopt"]) == {"1": "updated", "2": "skipped", "3": "refused"}
    assert (quick.operator.people("Ann")[0].groups, quick.operator.people(visitor.id)) == (
        ("lab",),
        [visitor],
    )


def test_any_run_of_exports_ends_in_agreement_with_the_last(quick, sync):
    rng = random.Random(5)
    for _ in range(12):
        ids, badges = rng.sample("12345678", rng.randint(1, 8)), rng.sample("abcdefgh", 8)
        wanted = {
            id: (f"{rng.choice(['Ann', 'Bo'])} Number{id}", badge, (rng.choice(["lab", "all-hours"]),), False)
            for id, badge in zip(ids, badges, strict=False)
        }
        rows = [f"{id},{name},no,{badge},{group}," for id, (name, badge, (group,), _) in wanted.items()]
        assert "refused" not in sync(*rows, options=["--yes", "--dry-run"]).values()
        sync(*rows, options=["--yes"])
        now = managed(quick, "name", "badge", "groups", "suspended")
        assert {id: each for id, each in now.items() if not each[-1]} == wanted
        assert set(sync(*rows).values()) == {"skipped"}


def test_an_id_that_is_changed_or_reused_brings_nobody_back(quick, sync):
    sync("003,Cy Ng,no,13,lab,", "004,Di Fox,no,14,lab,", "e5,Ed Poe,no,15,lab,", "6,Flo Ray,no,16,lab,")
    quick.run("change", "Cy Ng", "--suspend")
    quick.operator.remove("Di Fox")
    assert sync("3,Cy Ng,no,13,lab,", "4,Di Fox,no,14,lab,", "E5,Ed Poe,no,15,lab,") == {
        "3": "skipped",
        "4": "refused",
        "E5": "skipped",
        "6": "suspended",
    }
    renumbered = sync(
        "103,Cy Ng,no,13,lab,", "104,Di Fox,no,14,lab,", "e5,Ed Poe,no,15,lab,", "6,Zed Quark,no,77,lab,"
    )
    assert [renumbered[id] for id in ("103", "104", "6")] == ["refused"] * 3
    assert managed(quick, "suspended") == {"003": (True,), "e5": (False,), "6": (True,)}


def test_an_end_is_lifted_only_by_a_clear_row(quick, sync, tmp_path):
    rows = [
        f"{n},P{n},no,{n},lab,{until}"
        for n, until in enumerate(["2227-01-01", "2020-01-01", "", "2227-01-01"], 1)
    ]
    sync(*rows)
    quick.run("change", "P1", "--until", "2021-01-01")
    (path := tmp_path / "cut.csv").write_text(
        "\n".join(
            [
                HEADER,
                rows[0],
                "2,P2,no,2,lab,",
                rows[2] + "2022-01-01",
                rows[2] + "2023-01-01",
                "4,P4,no,4,lab,",
            ]
        )
    )
    quick.run("roster", path, "--sync")
    assert [until.year for (until,) in managed(quick, "valid_until").values()] == [2021, 2020, 2023, 2227]
