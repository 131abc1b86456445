"""The sender in docs/integrate/protocol.md, run as it stands against the real daemon."""

import re
import time
from pathlib import Path

from appliance.protocol.arrays import unpack
from appliance.sim.frames import frame_of
from tests.site import ADA


def test_the_sender_that_uses_only_pyzmq(staffed):
    manual, names = (Path(__file__).parents[2] / "docs/integrate/protocol.md").read_text(), {}
    code = re.search(r"### A sender in another language.*?```python\n(.*?)```", manual, re.DOTALL)[1]
    assert "appliance" not in code
    exec(code, names)

    def present(age_s):
        scan = unpack(frame_of(ADA))
        arrays = scan.vertices.tolist(), scan.faces.tolist()
        return names["present"](staffed.config.sockets.scanner, *arrays, time.monotonic() - age_s)

    assert present(age_s=60)["reason"] == "late"
    assert present(age_s=0)["person"] == "Ada"
    staffed.expect_pulse()
