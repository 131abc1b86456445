"""When a scan holds no face: say what it holds, as far as that helps someone."""

import numpy as np

from appliance.reasons import Reason, Refusal
from appliance.recognition.compiled import Floats
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.peaks import thin
from appliance.recognition.face.quality import SIZES, wrong_size
from appliance.recognition.face.size import measure_size
from appliance.scan.arrays import Scan

LEAST_SHEET_SAMPLES = 150
SHEET_MM = 2.5  # most of a sheet lies this near a smooth surface
FLAT_RADIUS_MM = 300  # paper bends one way at a time: across that way it is straighter than this


def explain(scan: Scan, atlas: Atlas, otherwise: Refusal) -> Refusal:
    if is_sheet(thin(scan.vertices)):
        return Refusal(Reason.FLAT_OBJECT)
    return size_refusal(scan, atlas) or otherwise


def size_refusal(scan: Scan, atlas: Atlas) -> Refusal | None:
    """The refusal for a model, a statue or a scanner set to the wrong unit, if the scan is one of those."""
    size = measure_size(scan, atlas)
    return wrong_size(size) if size and not SIZES[0] < size < SIZES[1] else None


def is_sheet(samples: Floats) -> bool:
    """Whether the samples lie on one smooth surface that bends in at most one direction."""
    if len(samples) < LEAST_SHEET_SAMPLES:
        return False
    offsets = samples[:: len(samples) // 2000 + 1].astype(np.float64)
    offsets -= offsets.mean(0)
    z, y, x = (offsets @ np.linalg.eigh(offsets.T @ offsets)[1]).T
    terms = np.stack([(x / 100) ** i * (y / 100) ** j for i in range(5) for j in range(5 - i)], axis=1)
    if np.quantile(np.abs(terms @ np.linalg.lstsq(terms, z)[0] - z), 0.85) > SHEET_MM:
        return False
    xx, xy, yy, *_ = np.linalg.lstsq(np.stack([x * x, x * y, y * y, x, y, np.ones_like(x)], axis=1), z)[0]
    return bool(np.abs(np.linalg.eigvalsh([[2 * xx, xy], [xy, 2 * yy]])).min() < 1 / FLAT_RADIUS_MM)
