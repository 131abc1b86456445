"""Who gets in at one very large door: a pool's people, and a crowd that comes straight from a face model."""

from functools import partial
from pathlib import Path

import numpy as np

from appliance.access.entry.attempt import DEFAULT_RISK
from appliance.cli.evaluate import progress
from appliance.evaluation.rates import share
from appliance.evaluation.trials import NOBODY, enrol_all
from appliance.recognition.recogniser import Recogniser
from appliance.scan.units import Unit
from appliance.scan_files import scan_in
from appliance.system.parallel import in_parallel
from tools.benchmarks.bench import ICT, Bench
from tools.benchmarks.crowd import crowd
from tools.benchmarks.tables import head, percent, row

SIZES = (1_000, 10_000, 50_000)
_load = partial(scan_in, Unit.MM)


def large(bench: Bench) -> None:
    dataset, captures = bench.pool("door"), crowd(bench.data / ICT, SIZES[-1], bench.work)
    enrolled, door = len(dataset.enrolment), Recogniser()
    enrol_all(dataset, door, _load, progress)
    numbers = {name: number for number, name in enumerate(dataset.enrolment)}
    owners = np.array([numbers.get(name, NOBODY) for name, _ in dataset.probes])
    kinds = np.array([path.stem[:-2] for _, path in dataset.probes])
    head("People", "Neutral, admitted", "Expression, admitted", "Taken for another", "Strangers admitted")
    for size in SIZES:
        for person in range(max(len(door.gallery), enrolled), size):
            door.put(person, [captures[person].features])
        work = in_parallel(partial(_opened_as, door), [path for _, path in dataset.probes])
        opened_as, is_known = np.array(list(work)), owners != NOBODY
        visits = (is_known & (kinds == kind) for kind in ("neutral", "expression"))
        is_wrong = (opened_as != NOBODY) & (opened_as != owners)
        row(
            f"{size:,}",
            *(percent(share((opened_as == owners)[chosen], owners[chosen])) for chosen in visits),
            is_wrong[is_known].sum(),
            f"{is_wrong[~is_known].sum()} of {(~is_known).sum()}",
        )


def _opened_as(door: Recogniser, path: Path) -> int:
    person = door.recognise(_load(path), DEFAULT_RISK).person
    return NOBODY if person is None else person
