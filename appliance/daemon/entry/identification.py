"""Who is at the door: has the worker compare the face with the claimed person, or with everyone."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from appliance.access.entry.attempt import risk_per_frame
from appliance.access.entry.events import CheckClaim, ClaimChecked, Judge
from appliance.access.freshness import require_fresh
from appliance.access.passing import PassersBy
from appliance.access.records import Person
from appliance.access.rules import Claim, require_shown
from appliance.access.stretched_scans import StretchedScans
from appliance.daemon.entry.badge_check import BadgeCheck
from appliance.daemon.entry.failed_tries import FailedTries
from appliance.daemon.entry.pin_check import PinCheck
from appliance.daemon.settings import Settings
from appliance.daemon.worker.jobs import Recognise
from appliance.daemon.worker.manager import Worker
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal
from appliance.recognition.verdict import Verdict
from appliance.store.person_record import Record


@dataclass(frozen=True)
class Identification:
    """The checker of claims and faces. It admits nobody, and also detects a wrong zone or scale."""

    _settings: Settings
    _badges: BadgeCheck
    _worker: Worker
    _tries: FailedTries
    _pins: PinCheck
    _clock: Callable[[], float]
    passers_by: PassersBy = field(default_factory=PassersBy)
    stretched: StretchedScans = field(default_factory=StretchedScans)

    async def check_claim(self, work: CheckClaim) -> ClaimChecked:
        record = None
        try:
            require_fresh(work.fresh_until_s, self._clock())
            record = await self._badges.claimant(work.claim)
            await self._require_ready(work.claim, record, is_first_try=True)
        except Refusal as refusal:
            refused = _refused(refusal, record)
            return ClaimChecked(refused.person, refusal=refused)
        asks_for_face = self._settings.config.door.mode.face or not work.claim.opens
        return (
            ClaimChecked(record.person.id, asks_for_face and bool(record.person.scans))
            if record
            else ClaimChecked(None)
        )

    async def judge(self, work: Judge, scan: RawScan, is_repeat: bool) -> Verdict:
        record = None
        try:
            record = await self._badges.claimant(work.claim)
            await self._require_ready(work.claim, record, is_first_try=work.is_first_try)
            if is_repeat:
                raise Refusal(Reason.REPEATED)
            verdict = await self._compare(work, scan, record.person if record else None)
        except Refusal as refusal:
            verdict = _refused(refusal, record)
        self.passers_by.saw(verdict, self._settings.config.scanner.zone, work.frame.approach)
        return verdict

    async def _require_ready(self, claim: Claim, record: Record | None, *, is_first_try: bool) -> None:
        """Raises `Refusal` if nothing is to be compared yet."""
        if record and is_first_try:
            await self._pins.require_no_wait(claim.pin, record)
        require_shown(claim, self._settings.config.door.mode, record.person if record else None)

    async def _compare(self, work: Judge, scan: RawScan, person: Person | None) -> Verdict:
        """Raises `Refusal`."""
        config, claimed = self._settings.config, person.id if person else None
        if person and not person.scans:
            raise Refusal(Reason.NO_FACE_ENROLLED)
        require_fresh(work.fresh_until_s, self._clock())
        if work.is_first_try and not person:
            self._tries.require_no_wait(None)
        risk = risk_per_frame(config.door, config.attempt)
        job = Recognise(risk, claimed, config.scanner.zone, work.or_anyone)
        async with self._worker.turn(wait_s=work.fresh_until_s - self._clock()) as process:
            verdict = await process.do(job, config.worker.deadline_s, [scan])
        self.stretched.saw(verdict)
        if self.stretched.warning:  # this scan then says nothing of how anyone's face has changed
            verdict = replace(verdict, nearest=None)
        if verdict.reason is Reason.GRANTED:
            self._tries.succeeded(None)
            return verdict
        # Count it now, or attempts left open would never count.
        if work.is_first_try and verdict.score is not None:
            await self._tries.failed(claimed)
        return replace(verdict, person=claimed)


def _refused(refusal: Refusal, claimant: Record | None) -> Verdict:
    return Verdict(refusal.reason, claimant.person.id if claimant else None, None, refusal.detail)
