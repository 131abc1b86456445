"""The Python in docs/integrate/kiosks.md, run as it stands against the real daemon."""

import re
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

import pytest

from appliance.reasons import Reason
from appliance.sim.frames import frame_of
from tests.site import ADA, BO, junk


@pytest.fixture
def example():
    manual, names = (Path(__file__).parents[1] / "docs/integrate/kiosks.md").read_text(), {}
    for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(code, names)
    return names


@pytest.mark.parametrize(
    ("face", "shown", "event"),
    [(ADA, "Good morning, Ada.", "verified"), (BO, Reason.NO_MATCH.sentence, "denied")],
    ids=["her face", "another's face"],
)
def test_clocking_in_unlocks_nothing(staffed, example, face, shown, event):
    frame_of(face)  # the first is slow to make, and the claim would be waiting
    with staffed.scanner.attempt() as attempt, ThreadPoolExecutor() as kiosk:
        attempt.send(junk(), time.monotonic(), last=True)
        assert attempt.decision().over  # from here on, its frames serve only a claim
        answer = kiosk.submit(example["clock_in"], staffed.config.sockets.folder, "007")
        while not wait([answer], timeout=0.05).done:
            attempt.send(frame_of(face), time.monotonic())
            attempt.decision()
    assert answer.result() == shown
    assert staffed.new_events()[-1][:2] == (event, "Ada")
    staffed.expect_no_command()


def test_the_screen_follows_an_entry(staffed, example):
    with closing(example["screen_lines"](staffed.config.sockets.folder)) as lines:
        assert next(lines) == "The door is locked."
        assert staffed.present(frame_of(ADA)).granted
        staffed.expect_pulse()
        assert next(lines) == "The door is unlocked."
        assert {next(lines), next(lines)} == {"Welcome.", "The door is locked."}
