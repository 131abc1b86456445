"""How long each page of the console takes at a very large door, on one core.

    python -m tools.benchmarks.console WORK

Each page is fetched over HTTP from the real `facelatch web`, in front of the real daemon.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, OpenerDirector, build_opener

import click
import numpy as np

from appliance.access.records import DEFAULT_GROUP, Passage, Person
from appliance.config.schema import Config, Direction
from appliance.keys.folder import Keys
from appliance.keys.logins import Logins
from appliance.protocol.messages import FindPeople
from appliance.sim.site import SimulatedSite
from appliance.store.database import connect, open_store
from appliance.store.person_record import Record, Use
from tools.benchmarks.tables import head, row
from tools.trials.rig import daemon_peak_mb

PEOPLE, INSIDE, EVENTS, DAYS = 50_000, 2000, 5_000_000, 365
PORT, PASSWORD, TRIES = 18_080, "a long password", 7
_NO_MESSAGES = b'<div id="messages"></div>'
_SYLLABLES = [consonant + vowel for consonant in "bdfghjklmnprstvw" for vowel in "aeiouüø"]
# Nine in ten are grants, and one in 50,000 is an alarm. Their chain of hashes is left out.
_EVENTS = """
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :events)
    INSERT INTO events SELECT
        n, strftime('%Y-%m-%dT%H:%M:%f+00:00', :first_s + n * :apart_s, 'unixepoch'),
        iif(n % 10, 'granted', iif(n % 50000, 'denied', 'alarm')), iif(n % 10, 1 + n * 7919 % :people, NULL),
        iif(n % 10, 'granted', iif(n % 50000, 'no_match', NULL)), 50, iif(n % 50000, '', 'tamper'), '', 0,
        zeroblob(16), NULL
    FROM numbers"""


@click.command(help=__doc__)
@click.argument("work", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(work: Path) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # every process from here on inherits this
    with (
        tempfile.TemporaryDirectory(dir=work) as folder,
        closing(SimulatedSite(Path(folder), {"web.port": PORT, "door.direction": "in"})) as site,
    ):
        name = fill(site.config)
        site.start()
        with signed_in(site) as browser:
            time_pages(browser, name)
        row("The daemon's most memory, MB", f"{daemon_peak_mb(site):.0f}")


def time_pages(browser: OpenerDirector, name: str) -> None:
    day = f"{datetime.now(UTC) - timedelta(DAYS // 2):%F}"
    pages = {
        "Door": ("", {}),
        "People": ("people", {}),
        "People, the last page": ("people", {"start": PEOPLE - 50}),
        "People, a search for a name": ("people", {"q": name}),
        "People, a search for two letters": ("people", {"q": "ma"}),
        "A person": ("people/1", {}),
        f"Roll-call, with {INSIDE:,} inside": ("inside", {}),
        **{title: (title.lower(), {}) for title in ("Enrol", "Roster", "Hours", "Logins", "Log")},
        "Log, one person": ("log", {"person": name}),
        "Log, the people who fit two letters": ("log", {"person": "ma"}),
        "Log, a group that holds everyone": ("log", {"person": DEFAULT_GROUP}),
        "Log, denials": ("log", {"outcome": "denied"}),
        "Log, alarms": ("log", {"outcome": "alarm"}),
        "Log, a kind with no event": ("log", {"outcome": "duress"}),
        "Log, one day long ago": ("log", {"since": day, "until": day}),
        "Log, one person's grants until then": ("log", {"person": name, "outcome": "granted", "until": day}),
    }
    times_ms: dict[str, list[float]] = {title: [] for title in pages}
    for _, (title, (path, query)) in product(range(TRIES), pages.items()):  # in turn, so no search is cached
        began_s = time.perf_counter()
        assert _NO_MESSAGES in browser.open(_address(f"{path}?{urlencode(query)}")).read(), title
        times_ms[title].append(1000 * (time.perf_counter() - began_s))
    head("Page", "Median, ms", "Slowest, ms")
    for title, each in times_ms.items():
        row(title, f"{np.median(each):.0f}", f"{max(each):.0f}")


def fill(config: Config) -> str:
    """Put the people and the events straight into the store. Returns the first person's name."""
    rng, now = np.random.default_rng(0), datetime.now(UTC)
    with closing(connect(config.store.path)) as db, db.atomic():
        span_s = timedelta(DAYS).total_seconds()
        times = {"first_s": now.timestamp() - span_s, "apart_s": span_s / EVENTS}
        db.execute(_EVENTS, {"events": EVENTS, "people": PEOPLE, **times})
    with open_store(config) as store, store.commit():
        log_head = store.log.head.get()
        log_head.last_id = EVENTS
        store.log.head.put(log_head)
        store.acknowledged.put(EVENTS)
        for number in range(PEOPLE):
            name = " ".join("".join(rng.choice(_SYLLABLES, 3)) for _ in range(2)).title()
            person = Person(0, name, now, now, badge=str(number), groups=(DEFAULT_GROUP,))
            passage = Passage(now, "", Direction.IN if number < INSIDE else Direction.OUT)
            store.people.add(Record(person, None, Use(now, 0, last_entry=now, passage=passage)))
        return store.people.get(1).person.name


@contextmanager
def signed_in(site: SimulatedSite) -> Iterator[OpenerDirector]:
    Logins(Keys(site.config.store.keys)).set("olga", PASSWORD)
    command = [sys.executable, "-m", "appliance", "--config", site.config_path, "web"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as web:
        try:
            assert web.stderr.readline()  # its address, once it listens
            browser = build_opener(HTTPCookieProcessor())
            token = re.search(r'name="csrf" value="(.+?)"', browser.open(_address("sign-in")).read().decode())
            form = {"name": "olga", "password": PASSWORD, "csrf": token[1]}
            browser.open(_address("sign-in"), urlencode(form).encode())
            began_s = time.perf_counter()
            site.operator.find_people(FindPeople())
            row("The first list of people after a start", f"{time.perf_counter() - began_s:.1f} s")
            yield browser
        finally:
            web.terminate()


def _address(path: str) -> str:
    return f"http://127.0.0.1:{PORT}/console/{path}"


if __name__ == "__main__":
    main()
