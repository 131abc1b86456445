"""The installer is cut off at every change that it makes to a file. The board boots from what is left."""

import random
from pathlib import Path

import pytest

from tests.appliance.pretend_board import Board
from tools.installer import paths, releases, upgrades
from tools.installer.system import Refused

PEOPLE = ["Ada", "Bea"]


@pytest.fixture
def board(tmp_path, monkeypatch):
    board = Board(tmp_path, monkeypatch)
    for name in PEOPLE:
        board.add_row(name)
    board.store.with_suffix(".frames").write_text("frames")
    board.install("1")
    return board


def fail_to_upgrade(board):
    with pytest.raises(Refused, match="did not become ready"):
        board.install("3")


def version_after_boot(board, state):
    board.become(state)
    board.boot()
    return whole_version(board)


def whole_version(board):
    """The version that runs. All of the board must be of that version, and no copy of the store may stay."""
    version, release = board.running, releases.current_release()
    assert board.rows() == PEOPLE + ["migrated"] * (version == "2")
    assert board.store.with_suffix(".frames").read_text() == "frames"
    assert paths.COMMAND.read_text() == f"the program in {release / 'bin'}"
    for place in (*paths.BOARD_FILES.values(), *releases.board_files(release)):
        assert place.read_text().endswith(f" of {version}")
    assert [unit.name for unit in paths.UNITS.glob("facelatch*.timer")] == [f"facelatch-{version}.timer"]
    assert not [*paths.STATE.glob("before-*"), *filter(Path.exists, [paths.UPGRADE, paths.TRIAL])]
    return version


def test_a_cut_upgrade_leaves_one_whole_release_and_can_be_run_again(board):
    cuts = board.cuts(lambda: board.install("2"))
    assert whole_version(board) == "2"
    assert {version_after_boot(board, state) for state in cuts} == {"1", "2"}
    for state in random.Random(0).sample(cuts, 20):
        board.become(state)  # and no boot, as when only the installer was killed
        board.install("2")
        assert whole_version(board) == "2"


def test_a_cut_in_a_failing_upgrade_or_its_rollback_leaves_the_old_release(board):
    board.rows()  # which leaves the store with no write-ahead log
    cuts = board.cuts(lambda: fail_to_upgrade(board))
    assert whole_version(board) == "1"
    assert {version_after_boot(board, state) for state in cuts} == {"1"}


def test_the_recovery_can_be_cut_too(board):
    cuts = board.cuts(lambda: fail_to_upgrade(board))
    board.become(next(state for state in cuts if state["var/lib/facelatch/facelatch.db"] == b"spoilt"))
    assert {version_after_boot(board, state) for state in board.cuts(board.boot)} == {"1"}


def test_no_client_can_reach_a_daemon_whose_changes_may_be_undone(board, monkeypatch):
    starts, start = [], upgrades.start

    def watched(wait_s):
        starts.append((paths.TRIAL.exists(), paths.UPGRADE.exists()))
        start(wait_s)

    monkeypatch.setattr(upgrades, "start", watched)
    board.install("2")
    assert starts == [(True, True), (False, False)]


def test_compiled_code_that_a_cut_left_empty_is_dropped(board):
    (folder := paths.CACHE / "numba/face").mkdir(parents=True)
    (folder / "cut.nbi").touch()
    (folder / "whole.nbi").write_text("code")
    board.install("2")
    assert [path.name for path in folder.iterdir()] == ["whole.nbi"]
