"""A face's quality, as gauges against the limits that the door applies."""

from dataclasses import dataclass

from matplotlib.axes import Axes

from appliance.pictures.marks import GREEN, ORANGE, RED
from appliance.pictures.panels import GREY, title
from appliance.recognition.face import quality as limits
from appliance.recognition.face.quality import Quality

_ANY = float("inf")


@dataclass(frozen=True)
class Check:
    """One quality measure and its limits. The value must lie strictly within them, so that NaN fails."""

    name: str
    value: float
    style: str
    full_scale: float
    usable: tuple[float, float]
    enrolable: tuple[float, float] | None = None

    @property
    def outcome(self) -> tuple[str, str]:
        """In words, and as a colour."""
        if not self.usable[0] < self.value < self.usable[1]:
            return "FAILED", RED
        if self.enrolable and not self.enrolable[0] < self.value < self.enrolable[1]:
            return "not to enrol", ORANGE
        return "ok", GREEN

    @property
    def rule(self) -> str:
        extra = f"; {self._range(*self.enrolable)} to enrol" if self.enrolable else ""
        return f"needs {self._range(*self.usable)}{extra}"

    def _range(self, low: float, high: float) -> str:
        least, most = self.style.format(low), self.style.format(high)
        return f"over {least}" if high == _ANY else f"under {most}" if low == -_ANY else f"{least} to {most}"


def checks_of(quality: Quality) -> list[Check]:
    noise = (-_ANY, limits.MOST_NOISE_MM), (-_ANY, limits.MOST_NOISE_TO_ENROL_MM)
    steps = (-_ANY, limits.MOST_TERRACED), (-_ANY, limits.MOST_TERRACED_TO_ENROL)
    skin = (limits.LEAST_SKIN, _ANY), (limits.LEAST_SKIN_TO_ENROL, _ANY)
    return [
        Check("Size", quality.size, "{:.0%}", 2, limits.SIZES),
        Check("Noise", quality.noise_mm, "{:.2f} mm", 1.5, *noise),
        Check("Steps in depth", quality.terraced, "{:.0%}", 1, *steps),
        Check("Balance of the sides", quality.balance, "{:.0%}", 1, (limits.LEAST_BALANCE, _ANY)),
        Check("Face showing", quality.skin, "{:.0%}", 1, *skin),
        Check("Nose showing", quality.nose, "{:.0%}", 1, (limits.LEAST_NOSE, _ANY)),
    ]


def draw_checks(axes: Axes, quality: Quality) -> None:
    checks = checks_of(quality)
    title(axes, "Quality checks")
    axes.set(xlim=(-0.02, 1.02), ylim=(len(checks) - 0.45, -0.5))
    axes.set_axis_off()
    for row, check in enumerate(checks):
        word, colour = check.outcome
        bands = (
            ((0, _ANY), "#f3cfcf"),
            (check.usable, "#fbe3bd"),
            (check.enrolable or check.usable, "#bfe3d2"),
        )
        for band, tint in bands:
            low, high = (_along(check, end) for end in band)
            axes.barh(row, high - low, 0.16, low, color=tint)
        axes.plot(_along(check, check.value), row, "o", color=colour, markeredgecolor="white", markersize=9)
        axes.text(0, row - 0.17, f"{check.name}: {check.style.format(check.value)}", size=9.5)
        axes.text(1, row - 0.17, word, size=9.5, color=colour, weight="bold", ha="right")
        axes.text(0, row + 0.15, check.rule, size=8, color=GREY, va="top")


def _along(check: Check, value: float) -> float:
    return min(max(value / check.full_scale, 0), 1)
