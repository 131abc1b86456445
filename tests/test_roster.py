import io
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from appliance.errors import SetupError
from appliance.roster import scans, sheet
from appliance.roster.columns import Columns
from appliance.roster.scans import find_scans
from appliance.roster.sheet import read_roster
from appliance.roster.table import MAX_BYTES, RosterFile

seeded = settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
CLEAN = "name,badge,until\nZoë Müller,007,2027-12-31\nJosé,8,\n"


@pytest.fixture
def read():
    def read(text, encoding="utf-8", **columns):
        return read_roster(RosterFile.read("staff", io.BytesIO(text.encode(encoding))), Columns(**columns))

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        "sep=;\nStaff, spring;;\n\n" + CLEAN.replace(",", ";").replace("\n", "\n;;\n"),
        'UNTIL, Badge ,Name,\n31/12/2027,="007",Zoë Müller,\n,8,José,\n',
    ],
)
def test_a_spreadsheets_roster_reads_as_a_clean_one(read, text, encoding):
    assert [(row.cells, row.problems) for row in read(text, encoding)] == [
        ({"name": "Zoë Müller", "badge": "007", "until": "2027-12-31"}, []),
        ({"name": "José", "badge": "8"}, []),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,until\nAnn,01/02/2027", "2027-01-02 or 2027-02-01"),
        ("name,until\nAnn,46752", "as a date"),
        ("name,badge\n,1", "`name` is empty"),
        ("name,badge\nAnn,1.23E+11", "as text"),
        ("name,badge\nAnn,#N/A", "real value"),
        ("name,badge\nAnn,1\nBo,1", "Rows 2, 3 have the same badge"),
        ("name\nAnn\nANN", "Rows 2, 3 have the same name"),
        ("name\nByron, Ada", "no heading"),
        ('name\n"Ann\nBo"', "one line"),
        ("name\n?ukasz", "lost letters"),
        ("name,badge\nAnn,5\nBo,\uff15", "same badge"),
        ("name,consent\nAnn,revoked\nBo,TBC\nCy,She declined\nDi,form 12\nEd,yes?\nFlo,1", "yes or no"),
        ("name,consent,consent_reference\nAnn,,form 12", "yes or no"),
    ],
)
def test_a_doubtful_row_is_refused(read, text, words):
    assert all(words in row.problems[0] for row in read(text))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,expiry\nAnn,", "row 1.*'expiry'"),
        ("Ann,7", "no header"),
        ('name\n"Ann\nBo', "row 2"),
        ("", "header"),
        ("name\nAnn" + "," * 20_000, "row 2 has over 16,384 cells"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_roster_is_refused_whole(read, text, words):
    with pytest.raises(SetupError, match=words):
        read(text)


@seeded
@given(
    st.text(st.characters(codec="utf-8", exclude_characters='\0"')),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]),
)
@example("\xa0", "utf-8")
@example("\u200b", "utf-8")
@example("Ã©", "utf-8")
@example("<?xml encoding='koi8-r'?>é", "utf-8")
def test_unicode_is_never_mistaken(read, text, encoding):
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    (row,) = read(f'{mark}"name",consent_reference\nAnn,"({text})"', encoding)
    assert row.cells["consent_reference"] == f"({text})"


@seeded
@given(st.text(st.characters(codec="cp1252", categories=["L"])))
def test_what_is_not_utf_8_is_windows_1252(read, letters):
    assert read(f"name\nJosé {letters}x", "cp1252")[0].name == f"José {letters}x"


@pytest.mark.parametrize(
    ("cells", "consents"),
    [
        (["yes", "Y", "TRUE", "Yes.", "\u200byes\xa0"], True),
        (["no", "N", "FALSE", "No.", "no\xa0", "no\u200b", "n\xado"], False),
        (["", "\u200b", "\xa0", "\u3164"], None),
    ],
)
def test_consent_is_yes_or_no_or_unsaid(read, cells, consents):
    rows = read("name,Consent,Consent Reference\n" + "\n".join(f"P{n},{c}," for n, c in enumerate(cells)))
    assert [(row.consents, row.problems) for row in rows] == [(consents, [])] * len(cells)


def test_the_consent_of_a_row_with_no_face_is_not_judged(read):
    (row,) = read("name,consent,consent_reference,scans\nAnn,declined,#N/A,No\xa0Face")
    assert (row.no_face, row.problems) == (True, [])


def test_an_endless_or_huge_file_is_refused(tmp_path):
    (huge := tmp_path / "huge.csv").touch()
    os.truncate(huge, 6 << 30)
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as writer:
        writer.submit(pipe.write_bytes, b"a" * (MAX_BYTES + 1))
        for path in (pipe, huge, Path("/dev/zero")):
            with pytest.raises(SetupError, match="over 16 MB"), path.open("rb") as file:
                RosterFile.read("staff", file)


def test_too_many_people_are_refused(read, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_PEOPLE", 2)
    assert len(read("name\nA\nB\n,\n")) == 2
    with pytest.raises(SetupError, match="over 2 people"):
        read("name\nA\nB\nC")


def test_a_message_stays_short_however_many_share_a_badge(read):
    rows = read("name,badge\n" + "".join(f"P{n},7\n" for n in range(2000)))
    assert {problem for row in rows for problem in row.problems} == {
        "Rows 2, 3, 4, 5, 6 and 1995 more have the same badge. Keep it in one."
    }


@pytest.mark.parametrize("pattern", ["id{}-*", "*{}-a.ply", "*d{}-*.ply", "*.ply"])
def test_a_pattern_is_not_tried_on_every_file(read, tmp_path, monkeypatch, pattern):
    tried, numbers = [], range(100, 400)
    monkeypatch.setattr(scans, "fnmatchcase", lambda *pair: tried.append(pair) or fnmatchcase(*pair))
    for n in numbers:
        (tmp_path / f"id{n}-a.ply").touch()
    find_scans(
        rows := read("name,scans\n" + "".join(f"P{n},{pattern.format(n)}\n" for n in numbers)),
        tmp_path,
        [".ply"],
    )
    assert len(tried) <= len(rows)
    if "{}" in pattern:
        assert [row.scans for row in rows] == [[tmp_path / f"id{n}-a.ply"] for n in numbers]
    else:
        assert all("over 10 files" in row.problems[0] for row in rows)


@seeded
@given(st.text("ab*?[]!", max_size=6))
def test_a_pattern_finds_what_trying_every_file_would(read, tmp_path, start):
    names = sorted(f"{stem}.ply" for stem in ["a", "b", "ab", "ba", "aab", "bab", "[a]", "a]b", "a!"])
    for name in names:
        (tmp_path / name).touch()
    find_scans(rows := read(f"name,scans\nAnn,{start}*y"), tmp_path, [".ply"])
    assert [path.name for path in rows[0].scans] == [
        name for name in names if fnmatchcase(name, f"{start}*y")
    ]


def test_nobody_takes_anothers_scans(read, tmp_path):
    theirs = {
        "Ann": ["Ann.ply", "ann_2.PLY"],
        "Anna": ["Anna1.ply"],
        "Guard": ["Guard-1.ply"],
        "Guard 2": ["Guard 2.ply"],
        "Zoë": ["Zoe\u0308/a.ply"],
        "Bo": ["x1.ply", "x2.ply"],
    }
    for name in ["Ann-Marie.ply", "Guard 2.txt", *(name for names in theirs.values() for name in names)]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    find_scans(rows := read("name,scans\n" + "\n".join(theirs) + ",x*.ply"), tmp_path, [".ply"])
    assert {row.name: [str(path.relative_to(tmp_path)) for path in row.scans] for row in rows} == theirs


THEIRS = "Staff, spring\nFull name;Cost centre;Leaving date;Card\nAnn;12;31/12/2027;007\n"
MAPPED = {"name": "full name", "until": "Leaving Date", "badge": "Card"}


@pytest.mark.parametrize("rest", [{"ignored": ["Cost centre"]}, {"ignore_others": True}])
def test_other_headings_are_mapped_and_extra_columns_ignored(read, rest):
    (row,) = read(THEIRS, mapped=MAPPED, **rest)
    assert (row.cells, row.problems) == ({"name": "Ann", "until": "2027-12-31", "badge": "007"}, [])


@pytest.mark.parametrize(
    ("text", "columns", "words"),
    [
        (THEIRS, {"mapped": MAPPED}, "'cost_centre' is unknown"),
        (THEIRS, {"mapped": MAPPED | {"until": "Leaving"}, "ignore_others": True}, "no heading 'Leaving'"),
        (THEIRS, {"mapped": {"name": "Full name"}, "ignore_others": True}, "there is no `until`"),
        ("name,untill\nAnn,2027-12-31", {"ignore_others": True}, "misspelt `until`"),
        ("name,until,consnet\nAnn,,no", {"ignore_others": True}, "misspelt `consent`"),
    ],
)
def test_no_mapping_loses_an_end_date_or_a_refusal_in_silence(read, text, columns, words):
    with pytest.raises(SetupError, match=words):
        read(text, **columns)


def workbook(*rows, edit=lambda sheet: None):
    book = Workbook()
    for row in (["Name", "Badge", "Until"], *rows):
        book.active.append(row)
    edit(book.active)
    book.save(file := io.BytesIO())
    return RosterFile("staff", file.getvalue())


def test_a_workbook_reads_as_its_cells_are_shown(read):
    def three_digits(sheet):
        sheet["B2"].number_format = "000"

    rows = read_roster(workbook(["Zoë Müller", 7, date(2027, 12, 31)], ["José", 8.0], edit=three_digits))
    assert [(row.cells, row.problems) for row in rows] == [(row.cells, []) for row in read(CLEAN)]


def test_a_workbook_cell_that_only_seems_empty_or_exact_is_refused():
    rows = read_roster(workbook(["Ann", 1, "=TODAY()+30"], ["Bo", 12345678901234567], ["Cy", 3, 46752]))
    assert [len(row.problems) for row in rows] == [1, 1, 1]
    with pytest.raises(SetupError, match="C2:C3 are merged"):
        read_roster(
            workbook(["Ann", 1, date(2027, 1, 1)], ["Bo", 2], edit=lambda sheet: sheet.merge_cells("C2:C3"))
        )
    with pytest.raises(SetupError, match="not a whole"):
        read_roster(RosterFile("staff", workbook(["Ann"]).content[:-100]))


def test_names_are_joined_rows_chosen_and_dates_read_as_told(read):
    text = "Last,First,Status,until\nNg,Cy,active,01/02/2027\nFox,Di,Left,\n"
    (row,) = read(text, mapped={"name": "First + Last"}, only=[("status", "Active")], dates="mdy")
    assert (row.cells, row.problems) == ({"name": "Cy Ng", "until": "2027-01-02"}, [])
