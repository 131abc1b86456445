"""Scan and gallery in, verdict out: the one pipeline that the worker, `compare` and `evaluate` all run."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from appliance.reasons import Reason, Refusal
from appliance.recognition import learned
from appliance.recognition.face import grid, surface
from appliance.recognition.face.find import find_face, stored_face
from appliance.recognition.face.quality import require_enrolable
from appliance.recognition.face.units import work_out_unit
from appliance.recognition.match.calibration import LEAST_PEOPLE
from appliance.recognition.match.gallery import Gallery
from appliance.recognition.match.gaussians import check_arithmetic
from appliance.recognition.match.matcher import Probe
from appliance.recognition.match.search import FINALISTS, Ranking, search
from appliance.recognition.verdict import ANYWHERE, Capture, Enrolment, Nearest, Portrait, Verdict, Zone
from appliance.scan.arrays import Scan
from appliance.scan.units import Unit

PIPELINE = 2  # raise it with any change to the code that alters features, so that stored ones are rebuilt
LEAD = 8.0  # the best person must beat the next by this, which is odds of about ten to one
SAME_PERSON_CHANCE = 1e-4  # scans of one enrolment must agree better than all but this share of strangers do
CLOSE = 8.0  # an enrolment this near to matching someone else earns a warning


class Recogniser:
    """The recognition pipeline and its gallery."""

    def __init__(self, parameters: learned.Parameters | None = None) -> None:
        parameters = parameters or learned.shipped()
        self.version = f"{PIPELINE}-{parameters.checksum}"
        self.atlas, self.matcher = parameters.atlas, parameters.matcher
        self.gallery = Gallery(self.matcher.regions)

    def put(self, person: int, features: Sequence[bytes]) -> None:
        self.gallery.put(person, features)

    def drop(self, person: int) -> None:
        self.gallery.drop(person)

    def describe(self, scan: Scan, zone: Zone = ANYWHERE) -> Probe:
        """Raises `Refusal`."""
        return self.matcher.describe(find_face(scan, self.atlas, zone), self.atlas)

    def unit_of(self, unscaled: Scan) -> Unit:
        return work_out_unit(unscaled.vertices, unscaled.faces, self.atlas)

    def rebuild(self, packed_surface: bytes) -> bytes:
        """Features for a surface that any release stored."""
        return self._describe_stored(packed_surface).features.tobytes()

    def recognise(
        self,
        scan: Scan,
        risk: float,
        claimed: int | None = None,
        zone: Zone = ANYWHERE,
        *,
        or_anyone: bool = False,
    ) -> Verdict:
        """`risk` is the accepted chance that this one scan of a stranger is matched.

        With `or_anyone`, a face that is not the `claimed` person's may still match someone else.
        """
        if not self.gallery:
            return Verdict(Reason.NOBODY_ENROLLED)
        try:
            probe = self.describe(scan, zone)
        except Refusal as refusal:
            return Verdict(refusal.reason, detail=refusal.detail)
        if claimed is None:
            return self._among_everyone(probe, risk)
        verdict = self.verify(probe, claimed, risk)
        if or_anyone and verdict.reason is Reason.NO_MATCH:
            # The claim has used 1/LEAST_PEOPLE of the risk, so the search gets the rest.
            other = self._among_everyone(probe, risk * (1 - 1 / LEAST_PEOPLE))
            return other if other.reason is Reason.GRANTED else verdict
        return verdict

    def _among_everyone(self, probe: Probe, risk: float) -> Verdict:
        people, ranking = len(self.gallery), search(probe, self.gallery, self.matcher)
        nearest = self._nearest(probe, ranking, int(ranking.scores[:FINALISTS].argmax()), risk, people)
        return replace(self.identify(ranking, risk, people), nearest=nearest)

    def identify(self, ranking: Ranking, risk: float, people: int) -> Verdict:
        """One to many. Each test is written so that NaN denies."""
        best = int(ranking.scores[:FINALISTS].argmax())
        score, threshold = float(ranking.scores[best]), self.matcher.calibration.threshold(risk, people)
        if not self.margin(ranking, best, risk, people) >= 0:
            return Verdict(Reason.NO_MATCH, score=score)
        if not np.all(np.delete(ranking.scores, best) < min(threshold, score - LEAD)):
            return Verdict(Reason.AMBIGUOUS, score=score)
        return Verdict(Reason.GRANTED, self.gallery.people[ranking.rows[best]], score)

    def margin(self, ranking: Ranking, place: int, risk: float, people: int) -> float:
        """A finalist's score less their threshold."""
        coarseness, calibration = float(ranking.coarseness[place]), self.matcher.calibration
        return float(ranking.scores[place]) - calibration.threshold(
            risk, people, coarseness, ranking.log_rarity
        )

    def verify(self, probe: Probe, claimed: int, risk: float) -> Verdict:
        """One to one. The rest of the gallery only shows what strangers are like."""
        if claimed not in self.gallery.rows:  # their face could not be loaded, so this is not a "no"
            return Verdict(Reason.DAMAGED_RECORD)
        ranking = search(probe, self.gallery, self.matcher, self.gallery.rows[claimed])
        score, nearest = float(ranking.scores[0]), self._nearest(probe, ranking, 0, risk, 1)
        if nearest.margin >= 0:
            return Verdict(Reason.GRANTED, claimed, score, nearest=nearest)
        return Verdict(Reason.NO_MATCH, score=score, nearest=nearest)

    def vet(
        self, scans: Sequence[Scan | bytes], risk: float, person: int | None = None, keep: bool = False
    ) -> Enrolment:
        """Check an enrolment's scans or surfaces. With `keep`, they must agree with `person`'s old ones."""
        probes = []
        for index, scan in enumerate(scans):
            try:
                probes.append(
                    self._describe_stored(scan)
                    if isinstance(scan, bytes)
                    else self.describe_for_enrolment(scan)
                )
            except Refusal as refusal:
                return Enrolment(refusal=refusal.reason, detail=refusal.detail, scan=index)
        own = None if person is None else self.gallery.rows.get(person)
        old = [] if own is None else [self.gallery.captures(own).tobytes()]
        if (odd := self.odd_one_out(probes, old if keep else ())) is not None:
            return Enrolment(refusal=Reason.SCANS_DISAGREE, scan=odd)

        margins = self._margins(probes, risk, own)
        matched = tuple(other for other, margin in margins if not margin < 0)
        captures = tuple(map(_capture, probes, scans))
        similar = tuple(other for other, margin in margins if margin > -CLOSE)
        changed_face = all(self.odd_one_out([probe], old) is not None for probe in probes)
        return Enrolment(captures, matched=matched, similar=similar, changed_face=changed_face)

    def worth_keeping(
        self, scan: Scan, risk: float, person: int, enrolment: Sequence[bytes], zone: Zone = ANYWHERE
    ) -> Capture | None:
        """The capture of a scan that let `person` in, if it also matches their `enrolment` alone.

        So however many are kept, none is further from the enrolled face than the door would have allowed.
        Raises `Refusal`.
        """
        probe = self.describe_for_enrolment(scan, zone)
        as_enrolled = self.score(probe, enrolment) >= self.matcher.calibration.threshold(risk, 1)
        others = self._margins([probe], risk, self.gallery.rows.get(person))
        if as_enrolled and all(margin < -CLOSE for _, margin in others):
            return _capture(probe, scan)
        return None

    def portrait(self, scan: Scan, zone: Zone, owner: int | None = None) -> Portrait:
        """Raises `Refusal`, also if the scan is not of the `owner`, where one is given."""
        probe = self.describe_for_enrolment(scan, zone)
        if owner is not None:
            row = self.gallery.rows.get(owner)
            if row is None or self.odd_one_out([probe], [self.gallery.captures(row).tobytes()]) is not None:
                raise Refusal(Reason.SCANS_DISAGREE, "it is not the face that is enrolled")
        face = probe.face
        return Portrait(surface.pack(face.depth), face.quality.skin, float(face.quality.noise_mm))

    def describe_for_enrolment(self, scan: Scan, zone: Zone = ANYWHERE) -> Probe:
        probe = self.describe(scan, zone)
        require_enrolable(probe.face.quality)
        return probe

    def odd_one_out(self, probes: Sequence[Probe], kept: Sequence[bytes] = ()) -> int | None:
        """The probe that disagrees most with the others and the `kept` features, if any disagrees."""
        least = self.matcher.calibration.pair_threshold(SAME_PERSON_CHANCE)
        mismatches = np.zeros(len(probes))
        for a, b in combinations(range(len(probes)), 2):
            mismatches[[a, b]] += not self.either_way(probes[a], probes[b]) >= least
        if kept:
            mismatches += [not self.score(probe, kept) >= least for probe in probes]
        return len(probes) - 1 - int(mismatches[::-1].argmax()) if mismatches.any() else None

    def either_way(self, a: Probe, b: Probe) -> float:
        """The better score of the two orders, since either may be the face with an expression."""
        return max(self.score(a, [b.features.tobytes()]), self.score(b, [a.features.tobytes()]))

    def score(self, probe: Probe, features: Sequence[bytes]) -> float:
        """Against one person, as if nobody else were enrolled."""
        alone = Gallery(self.matcher.regions)
        alone.put(0, features)
        return float(search(probe, alone, self.matcher).scores[0])

    def _nearest(self, probe: Probe, ranking: Ranking, place: int, risk: float, people: int) -> Nearest:
        rows = ranking.rows[place : place + 1]
        change = probe.evidence.reading.likeliest - self.gallery.templates(rows)["face"][0]
        margin = self.margin(ranking, place, risk, people)
        return Nearest(self.gallery.people[rows[0]], margin, float(change @ self.matcher.stretch))

    def _describe_stored(self, packed_surface: bytes) -> Probe:
        return self.matcher.describe(stored_face(surface.unpack(packed_surface), self.atlas), self.atlas)

    def _margins(self, probes: Sequence[Probe], risk: float, own: int | None) -> list[tuple[int, float]]:
        """The other people most like these probes, best first, with each one's score less the threshold."""
        others = len(self.gallery) - (own is not None)
        best: dict[int, float] = {}
        for probe in probes if others else ():
            ranking = search(probe, self.gallery, self.matcher, absent=own)
            for row, score in zip(ranking.rows[:FINALISTS], ranking.scores, strict=False):
                person = self.gallery.people[row]
                margin = float(score) - self.matcher.calibration.threshold(risk, others)
                best[person] = max(margin, best.get(person, -np.inf))
        return sorted(best.items(), key=lambda item: -item[1])

    def warm_up(self) -> None:
        """Compile or load every kernel, by recognising the average face as a mesh and as points."""
        check_arithmetic()
        mesh = surface.mesh_of(np.dstack([*grid.centres(grid.FINE_MM), grid.refined(self.atlas.mean)]))
        for scan in (mesh, Scan(mesh.vertices, mesh.faces[:0])):
            probe = self.describe(scan)
            self.score(probe, [probe.features.tobytes()])


def _capture(probe: Probe, source: Scan | bytes) -> Capture:
    """A surface that was stored before stays as it is."""
    packed, quality = (
        source if isinstance(source, bytes) else surface.pack(probe.face.depth),
        probe.face.quality,
    )
    return Capture(packed, probe.features.tobytes(), quality.skin, float(quality.noise_mm))
