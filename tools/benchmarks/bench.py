"""The sets and the parameters that the benchmarks measure with, each made once and then kept."""

import json
import pickle
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from appliance.access.entry.attempt import DEFAULT_RISK
from appliance.cli.evaluate import progress
from appliance.evaluation.dataset import Dataset, read_dataset
from appliance.evaluation.summary import Summary, kinds_of, summarise
from appliance.evaluation.trials import Method, run_trials
from appliance.recognition import learned
from appliance.recognition.recogniser import Recogniser
from appliance.scan.units import Unit
from appliance.scan_files import scan_in
from tools.benchmarks.yardstick import Pool, make_pool
from tools.train import train
from tools.training.regions import fit_regions
from tools.training.samples import collect
from tools.training.signature import fit_signature

ICT, MAKEHUMAN = "ict-face-model.npz", "makehuman-face-model.npz"
# Folder: rig, people, seed, model.
SETS = {
    "studio": ("studio", 166, 1, ICT),
    "door": ("door", 166, 1, ICT),
    "makehuman": ("door", 100, 5, MAKEHUMAN),
    "depthcam": ("depthcam", 100, 1, ICT),
    "covered": ("covered", 100, 1, ICT),
}
POOL, ENROLLED = 1000, 332  # two doors of the largest size
PEER_IMPOSTORS = 10


class Bench:
    def __init__(self, shared: Path, work: Path) -> None:
        self.yardstick, self.data, self.work = shared / "bench", shared / "data", work

    def parameters(self, without_makehuman: bool) -> learned.Parameters:
        if not without_makehuman:
            return learned.shipped()
        if not (path := self.work / "without-makehuman.npz").exists():
            learned.save(train([self.data / ICT], seed=0), path)
        return learned.load(path)

    def without_expressions_of(self, model: str) -> learned.Parameters:
        """The shipped parameters, with the matchers fitted again on the other model's expressions."""
        shipped, models = learned.shipped(), (ICT, MAKEHUMAN)
        if not (path := self.work / f"samples-{shipped.checksum}").exists():
            path.write_bytes(
                pickle.dumps(collect(shipped.atlas, [self.data / each for each in models], seed=0))
            )
        people = [
            replace(person, expressions=[]) if models[person.population] == model else person
            for person in pickle.loads(path.read_bytes())
        ]
        matcher = replace(
            shipped.matcher, regions=fit_regions(people, seed=0), signature=fit_signature(people)
        )
        return replace(shipped, matcher=matcher)

    def scans(self, name: str) -> Path:
        rig, people, seed, model = SETS[name]
        if not (folder := self.work / name).exists():
            unfinished = self.work / f".{name}"
            self.run(
                "make_scans.py",
                rig,
                unfinished,
                "--people",
                people,
                "--seed",
                seed,
                "--model",
                self.data / model,
            )
            unfinished.rename(folder)
        return folder

    def pool(self, name: str) -> Dataset:
        rig, _, _, model = SETS[name]
        return self.people(rig, model, ENROLLED, POOL)

    def people(self, device: str, model: str, enrolled: int, people: int, *, strong: bool = False) -> Dataset:
        """At a rig or a camera. With one model, they are the same people at each."""
        folder = (
            self.work / f"pool-{device}-{model.partition('-')[0]}-{enrolled}-{people}{'-strong' * strong}"
        )
        pool = Pool(device, self.data / model, 11 + (model != ICT), enrolled, people, strong)
        make_pool(self.yardstick, pool, folder)
        return read_dataset(folder)

    def peer(self, name: str) -> dict[str, dict[str, float]]:
        if not (path := self.work / f"peer-{name}.json").exists():
            path.write_text(self.run("icp_peer.py", self.scans(name), "--impostors", PEER_IMPOSTORS))
        return dict(json.loads(path.read_text()))

    def evaluate(self, name: str, method: Method, enrol_scans: int) -> dict[str, Summary]:
        dataset = read_dataset(self.scans(name), enrol_scans)
        trials = run_trials(
            dataset,
            Recogniser(self.parameters(name == "makehuman")),
            partial(scan_in, Unit.MM),
            method,
            DEFAULT_RISK,
            progress,
        )
        by_kind = {kind: summarise(dataset, trials, chosen) for kind, chosen in kinds_of(dataset).items()}
        return by_kind | {"all": summarise(dataset, trials)}

    def run(self, script: str, *arguments: object) -> str:
        return subprocess.check_output(
            [sys.executable, "-B", self.yardstick / script, *map(str, arguments)], text=True
        )
