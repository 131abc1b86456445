"""The state machine's steps for a frame, which goes to a live capture, a waiting claim, or its approach."""

import math
from dataclasses import replace

from appliance.access.entry import events as e
from appliance.access.entry.change import OVER, Change
from appliance.access.entry.state import CLAIM, AttemptKey
from appliance.access.rules import Claim
from appliance.config.schema import Asks
from appliance.reasons import Reason
from appliance.recognition.verdict import Verdict

_SUPERSEDED = e.Result(Reason.SUPERSEDED, over=False)


def is_held(change: Change, event: e.FrameCame | e.Left) -> bool:
    """Whether to delay a frame: after many failures, a first try that names nobody waits for a moment."""
    if not (isinstance(event, e.FrameCame) and change.now_s < event.held_until_s):
        return False
    attempt = change.state.claim or change.state.attempts.get(event.approach)
    return attempt is not None and not (attempt.claim.names_someone or attempt.compared)


def take_frame(change: Change, frame: e.FrameCame) -> None:
    if not (approach := change.state.attempts.get(frame.approach)):
        change.effects.append(e.Answer(frame.request, OVER))
        return
    claim = change.state.claim
    if claim and claim.served_by and claim.served_by != frame.approach and approach.since_s > claim.since_s:
        change.see_off(claim.served_by)  # a scanner begins a new approach only once its view has emptied
    if not (frame.is_for_capture and not change.state.claim and approach.claim == Claim()):
        if approach.is_being_enrolled:  # end it, so that it cannot unlock after the capture either
            change.give_way(frame.approach)
        _judge(change, frame)
    elif _has_a_newer_one(change, frame):
        answer(change, frame, _SUPERSEDED)
    else:
        change.start(e.OfferToCapture(frame, approach.is_being_enrolled), frame.approach)


def capture_answered(change: Change, frame: e.FrameCame, answered: e.CaptureAnswered) -> None:
    change.update(frame.approach, is_being_enrolled=answered.is_being_enrolled)
    if not (reason := answered.reason):
        _judge(change, frame)
        return
    if answered.is_being_enrolled:  # a match would have been judged for entry, so this counts as a try
        _use_a_try(change, frame.approach)
    if reason is Reason.PASSING_BY:
        change.update(frame.approach, is_passing_by=True)
    elif not (reason is Reason.ENROLLING and frame.is_fused):
        change.advise(reason)
    answer(change, frame, e.Result(reason, frame.last))


def judged(change: Change, work: e.Judge, key: AttemptKey, verdict: Verdict) -> None:
    if verdict.reason is Reason.GRANTED:
        _matched(change, work, key, verdict)
        return
    frame, attempt = work.frame, change.state.attempts[key].after(verdict)
    change.put(key, replace(attempt, over=False))
    if key is CLAIM and verdict.reason is not Reason.PASSING_BY:
        if _is_one_of_several(change, frame):
            change.update(CLAIM, served_by=frame.approach)
        if verdict.score is not None:
            (_use_a_try if work.or_anyone else Change.give_way)(change, frame.approach)
    if attempt.over or (frame.last and (key is not CLAIM or attempt.compared)):
        change.deny(key, show=True)
    elif verdict.reason is not Reason.PASSING_BY:
        change.advise(verdict.reason)
    answer(change, frame, e.Result(verdict.reason, frame.last or attempt.over, detail=verdict.detail))


def answer(change: Change, frame: e.FrameCame, result: e.Result) -> None:
    has_left = frame.last and _is_one_of_several(change, frame)
    if frame.last:
        change.give_way(frame.approach)
    if has_left:
        change.see_off(frame.approach)
    change.update(frame.approach, seen_s=change.now_s)
    change.effects.append(e.Answer(frame.request, result))


def _judge(change: Change, frame: e.FrameCame) -> None:
    approach, waiting = change.state.attempts[frame.approach], change.state.claim
    fresh_until_s = frame.captured_s + change.limits.max_age_s
    if approach.over and not waiting:
        answer(change, frame, OVER)
    elif _has_a_newer_one(change, frame):
        answer(change, frame, _SUPERSEDED)
    elif not waiting:
        work = e.Judge(frame, approach.claim, fresh_until_s, not approach.compared, or_anyone=False)
        change.start(work, frame.approach)
    else:
        claim = waiting.claim
        if not claim.opens:  # someone who is being verified has not asked to enter
            change.give_way(frame.approach)
        if frame.captured_s < waiting.since_s:
            answer(change, frame, e.Result(Reason.BEFORE_CLAIM, frame.last))
            return
        # The last person may have left this badge claim. If the door needs no badge, compare with everyone
        # too, so that the claim does not block the next person.
        may_be_left_behind = claim.opens and claim.badge is not None and change.mode is not Asks.BADGE_FACE
        or_anyone = may_be_left_behind and not approach.over and approach.claim == Claim()
        fresh_until_s = min(fresh_until_s, waiting.until_s)
        change.start(e.Judge(frame, claim, fresh_until_s, not waiting.compared, or_anyone), CLAIM)


def _matched(change: Change, work: e.Judge, key: AttemptKey, match: Verdict) -> None:
    claim, approach, unasked_pin = work.claim, work.frame.approach, None
    if work.or_anyone and match.person != change.state.attempts[key].person:
        change.update(CLAIM, served_by=None)
        change.deny(CLAIM, Reason.CANCELLED)
        pin, unasked_pin = (claim.pin, None) if change.mode is Asks.FACE_PIN else (None, claim.pin)
        key, claim = approach, Claim(pin=pin)
    elif key is CLAIM:
        change.give_way(approach)
    change.admit(key, e.Admit(work.frame, claim, match, work.fresh_until_s, unasked_pin))


def _use_a_try(change: Change, approach: str) -> None:
    """Charge the approach one try for a comparison with everyone that a claim or a capture made."""
    if change.update(approach, tries_left=change.state.attempts[approach].tries_left - 1).tries_left <= 0:
        change.give_way(approach)


def _has_a_newer_one(change: Change, frame: e.FrameCame) -> bool:
    return any(
        isinstance(each, e.FrameCame) and each.approach == frame.approach for each in change.state.waiting
    )


def _is_one_of_several(change: Change, frame: e.FrameCame) -> bool:
    """Whether the frame's approach has other frames.

    Some scanners send each frame as an approach of its own. Its end then does not mean that anyone left.
    """
    return not frame.last or change.state.attempts[frame.approach].seen_s > -math.inf
