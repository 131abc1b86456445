"""The trade-off between the two errors (DET), and how often the owner is among the best few (CMC)."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from appliance.evaluation.rates import Pairs, ranks
from appliance.recognition.compiled import Floats, Ints

MOST_RANKS = 20
_PERCENT = FuncFormatter(lambda value, _: f"{100 * value:g}%")


def draw(curves: dict[str, tuple[Floats, Ints]], title: str) -> Figure:
    """`curves` holds the scores and owners of each line. The first has every pair, and is drawn heaviest."""
    figure = Figure(figsize=(11, 4.8), dpi=120, layout="constrained")
    figure.suptitle(title)
    det, cmc = figure.subplots(1, 2)
    pairs = [Pairs(*curve) for curve in curves.values()]
    for index, (name, (scores, owners)) in enumerate(curves.items()):
        style = {"label": name.replace("$", r"\$"), "linewidth": 1.3 if index else 3.5, "color": f"C{index}"}
        _det(det, pairs[index], style)
        _cmc(cmc, ranks(scores, owners), scores.shape[1], style)

    # Logarithmic down to the decade of a single error, and linear from there, so that none is drawn as none.
    across, up = (10 ** -np.ceil(np.log10(max(n, 10))) for n in (pairs[0].impostor, pairs[0].genuine))
    det.set_xscale("symlog", linthresh=across, linscale=0.5)
    det.set_yscale("symlog", linthresh=up, linscale=0.5, subs=range(2, 10))
    det.set(title="Detection error trade-off", xlabel="False matches", ylabel="Rejections")
    det.set(xlim=(-across / 10, 1), ylim=(-up / 10, 1.1))
    det.grid(which="minor", alpha=0.1)
    cmc.set(title="Cumulative match characteristic", xlabel="Rank", ylabel="Owner found")
    lowest = min(cmc.dataLim.y0, 0.99)  # y0 is infinite without lines
    cmc.set_ylim(lowest - (1 - lowest) / 20, 1 + (1 - lowest) / 20)
    cmc.xaxis.set_major_locator(MaxNLocator(MOST_RANKS + 2, integer=True, min_n_ticks=1))
    for axis in (det.xaxis, det.yaxis, cmc.yaxis):
        axis.set_major_formatter(_PERCENT)
    for axes in (det, cmc):
        axes.grid(alpha=0.4)
        if not axes.lines:
            axes.set_axis_off()
            axes.text(0.5, 0.5, "Too few people with probes", ha="center", transform=axes.transAxes)
    if cmc.lines:
        figure.legend(handles=list(cmc.lines), loc="outside lower center", ncols=len(curves))
    return figure


def _det(axes: Axes, pairs: Pairs, style: dict[str, object]) -> None:
    """Draw a DET curve as steps, so that its height is `Curve.rejected_at`."""
    if pairs.genuine and pairs.impostor:
        curve = pairs.curve()
        rejections = [curve.rejections[0], *curve.rejections]
        axes.step([1, *curve.false_matches], rejections, where="pre")[0].set(**style)


def _cmc(axes: Axes, places: Floats, people: int, style: dict[str, object]) -> None:
    if len(places):
        steps = np.arange(1, min(people, MOST_RANKS) + 1)
        axes.plot(steps, (places <= steps[:, None]).mean(1), marker=".")[0].set(**style)
