"""Fit every learned parameter from face-model files, through the project's own simulated scanner.

    python -m tools.train ict-face-model.npz makehuman-face-model.npz

A model file holds `mean` (V, 3) in mm with y up and the face looking along +z, `faces` (F, 3), `identity`
(K, V, 3) for standard normal weights, `expression` (E, V, 3) for weights from 0 to 1, `presets` (P, E), and
`nose`: the vertex numbers of bridge, tip and base. The same files and seed give the same parameters.
"""

import logging
from pathlib import Path

import click

from appliance.recognition import learned
from appliance.recognition.match.matcher import Matcher
from tools.training.atlas import fit_atlas
from tools.training.calibration import UNFITTED, calibrate
from tools.training.doors import run_doors
from tools.training.odds import fit_odds
from tools.training.regions import fit_regions
from tools.training.samples import collect
from tools.training.signature import fit_signature
from tools.training.stretch import fit_stretch

_say = logging.getLogger(__name__).info


def train(models: list[Path], seed: int) -> learned.Parameters:
    _say("the atlas")
    atlas = fit_atlas(models, seed)
    _say("the odds of a face")
    atlas = fit_odds(atlas, models, seed)
    _say("the matchers")
    people = collect(atlas, models, seed)
    regions = fit_regions(people, seed)
    matcher = Matcher(regions, fit_signature(people), *UNFITTED, fit_stretch(atlas, regions, models, seed))
    _say("fusion and thresholds")
    return learned.Parameters(atlas, calibrate(matcher, run_doors(atlas, matcher, models, seed)))


@click.command(help=__doc__)
@click.argument(
    "models", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default=learned.SHIPPED,
    help="Default: the shipped file.",
)
@click.option("--seed", default=0, type=click.IntRange(0))
def main(models: tuple[Path, ...], out: Path, seed: int) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s  fitting %(message)s", datefmt="%X")
    learned.save(train(list(models), seed), out)
    click.echo(f"wrote {out}")


if __name__ == "__main__":
    main()
