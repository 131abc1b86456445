"""The demo's page, from which simulated visitors are sent to the door."""

from collections.abc import Mapping
from functools import partial
from threading import Lock, Thread

import numpy as np
from flask import Blueprint, abort, render_template, request

from appliance.protocol.arrays import pack_scan
from appliance.protocol.scanner import Scanner
from appliance.sim.heads import head
from appliance.sim.live_camera import walk_up
from appliance.sim.scanner import Visit, photograph, scan_head


def visitors_page(
    scanner: Scanner, heads: Mapping[str, int], password: str, doors: Mapping[str, Scanner] | None = None
) -> Blueprint:
    """`heads` gives the seed of each visitor's head. A scan may be sent to any of a site's `doors`."""
    page, rng = Blueprint("demo", __name__), np.random.default_rng()
    scans = {name: partial(scan_head, head(seed), rng) for name, seed in heads.items()}
    first, seed = next(iter(heads.items()))
    scans[f"{first}, looking away"] = partial(scan_head, head(seed), rng, visit=Visit((58, 0, 0)))
    scans["A photograph"] = partial(photograph, rng)
    one_at_a_time = Lock()

    def queue_up(seed: int) -> None:
        with one_at_a_time:
            walk_up(scanner, head(seed), np.random.default_rng(), hesitates=True)

    @page.get("/demo")
    def show() -> str:
        return render_template("demo.html", visitors=scans, walkers=heads, password=password, doors=doors)

    @page.post("/demo")
    def send() -> tuple[str, int]:
        scan = scans.get(request.form["visitor"], lambda: abort(404))()
        (doors or {}).get(request.form.get("door", ""), scanner).present(pack_scan(scan), scanner.clock())
        return "", 204  # the page stays as it is

    @page.post("/demo/walk")
    def walk() -> tuple[str, int]:
        if (seed := heads.get(request.form["visitor"])) is None:
            abort(404)
        Thread(target=queue_up, args=[seed], daemon=True).start()
        return "", 204

    return page
