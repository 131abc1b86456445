import io
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from matplotlib.text import Text

from appliance.pictures import comparison, inspection
from appliance.pictures.checks import checks_of
from appliance.reasons import Refusal
from appliance.recognition.face import grid
from appliance.recognition.face.find import refused_face
from appliance.recognition.face.quality import Quality, require_enrolable, require_usable
from appliance.recognition.recogniser import Recogniser
from appliance.scan.arrays import Scan, checked
from appliance.scan.units import Unit
from appliance.sim.frames import scan_of
from appliance.sim.heads import head
from appliance.sim.scanner import Rig, Visit, photograph, scan_head


def words_on(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return [text.get_text() for text in figure.findobj(Text)]


def refused_sheet(scan):
    recogniser = Recogniser()
    with pytest.raises(Refusal) as refusal:
        recogniser.describe(scan)
    face = refused_face(scan, recogniser.atlas, refusal.value)
    return words_on(inspection.draw("scan.ply", scan, face, refusal.value))


def test_a_usable_scan_has_every_panel_and_its_name_stays_text():
    name, scan = r"$\nonsense{$.ply", scan_of(1)
    words = words_on(inspection.draw(name, scan, Recogniser().describe(scan).face, None))
    assert {"Usable", "bridge", "Mean curvature", "20 iso-geodesic curves", "Cheek profile, mm"} <= set(words)
    assert f"Good enough to enrol.\n{name}" in words
    assert words.count("ok") == 6


def test_a_refused_face_is_drawn_with_the_failed_check():
    words = refused_sheet(scan_head(head(1), np.random.default_rng(0), Rig(wraps=False), Visit((58, 0, 0))))
    assert "Refused: turned" in words
    assert words[words.index("FAILED") - 1].startswith("Balance")


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: photograph(np.random.default_rng(0)), "flat_object"),
        (lambda: Scan(scan_of(1).vertices / 2, scan_of(1).faces), "wrong_size"),
        (lambda: checked([(1, 2, 3), (np.nan, 0, 0), (0, 0, 0)], [], Unit.MM), "no_face"),
    ],
)
def test_without_a_face_the_scan_is_drawn_from_three_sides(make, reason):
    words = refused_sheet(make())
    assert f"Refused: {reason}" in words
    assert sum(word.startswith("From ") for word in words) == 3


def test_the_gauges_agree_with_the_door():
    def passes(require, quality):
        try:
            require(quality)
        except Refusal:
            return False
        return True

    shares = (0.35, 0.42, 0.5, 0.7, 1, np.nan)
    for values in product(
        shares, shares, shares, (0, 0.7, 0.9, np.nan), (0.82, 1, 1.2), (0, 0.15, 0.28, np.nan)
    ):
        quality = Quality(*values)
        words = {check.outcome[0] for check in checks_of(quality)}
        usable = passes(require_usable, quality)
        assert ("FAILED" not in words) == usable
        assert (words == {"ok"}) == (usable and passes(require_enrolable, quality))


@pytest.mark.parametrize(("other", "verdict"), [((1, 1), "Match"), ((2, 0), "No match")])
def test_the_matchers_bars_add_up_to_the_score(other, verdict):
    recogniser = Recogniser()
    probes = [recogniser.describe(scan) for scan in (scan_of(1), scan_of(*other))]
    parts, score = comparison.score_parts(*probes, recogniser.matcher), recogniser.either_way(*probes)
    assert sum(parts.values()) == pytest.approx(score)
    assert parts["Calibration"] < 1e-9
    words = words_on(comparison.draw(["a", "$^$"], probes, recogniser.matcher, 16))
    assert f"{verdict}: score {score:.1f}, where 16.0 is needed" in words


def test_the_difference_map_shows_a_swelling_and_not_a_shift():
    face = Recogniser().describe(scan_of(1)).face
    x, y = grid.centres(grid.FINE_MM)
    swollen = np.hypot(x - 35, y + 10) < 9
    gaps = comparison.gaps_mm(face, replace(face, whole=face.whole + 1 + 4 * swollen.astype(np.float32)))
    assert np.nanmedian(gaps[swollen]) == pytest.approx(4, abs=0.2)
    assert np.nanmedian(np.abs(gaps[~swollen])) < 0.1
