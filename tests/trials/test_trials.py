"""Each of the trials in `tools/trials`, briefly."""

import numpy as np
import pytest

from appliance.sim.site import SimulatedSite
from tests.forked_daemon import ForkedDaemon
from tools.trials.disk import disk
from tools.trials.flood import flood
from tools.trials.kills import kills
from tools.trials.malformed import malformed
from tools.trials.worker import worker


@pytest.mark.parametrize(
    ("trial", "size"), [(kills, 2), (disk, 2), (malformed, 500), (worker, 1), (flood, 3)]
)
def test_every_promise_holds(trial, size, monkeypatch):
    monkeypatch.setattr(SimulatedSite, "_launch", lambda _, arguments: ForkedDaemon(arguments))
    report = trial(size, np.random.default_rng(0))
    assert report.broken == []
    assert report.figures
