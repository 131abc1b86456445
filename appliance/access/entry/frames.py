"""The state machine's steps for a frame, which goes to a live capture, a waiting claim, or its approach."""

import math
from dataclasses import replace

from appliance.access.entry import events as e
from appliance.access.entry.state import CLAIM, AttemptKey
from appliance.access.entry.transition import OVER, Transition
from appliance.access.rules import Claim
from appliance.reasons import Reason
from appliance.recognition.verdict import Verdict

_SUPERSEDED = e.Result(Reason.SUPERSEDED, over=False)


def is_held(transition: Transition, event: e.FrameCame | e.Left) -> bool:
    """Whether to delay a frame: after many failures, a first try that names nobody waits for a moment."""
    if not (isinstance(event, e.FrameCame) and transition.now_s < event.held_until_s):
        return False
    attempt = transition.state.claim or transition.state.attempts.get(event.approach)
    return attempt is not None and not (attempt.claim.names_someone or attempt.compared)


def take_frame(transition: Transition, frame: e.FrameCame) -> None:
    if not (approach := transition.state.attempts.get(frame.approach)):
        transition.effects.append(e.Respond(frame.request, OVER))
        return
    claim = transition.state.claim
    if claim and claim.served_by and claim.served_by != frame.approach and approach.since_s > claim.since_s:
        transition.see_off(claim.served_by)  # a scanner begins a new approach only once its view has emptied
    claim = transition.state.claim
    if claim and claim.claim.opens and approach.claim != Claim() and approach.since_s > claim.since_s:
        transition.deny(CLAIM, Reason.CANCELLED)  # this person has since given a badge or a PIN of their own
    if not (frame.is_for_capture and not transition.state.claim and approach.claim == Claim()):
        if approach.is_being_enrolled:  # end it, so that it cannot unlock after the capture either
            transition.give_way(frame.approach)
        _judge(transition, frame)
    elif _has_a_newer_one(transition, frame):
        answer(transition, frame, _SUPERSEDED)
    else:
        transition.start(e.OfferToCapture(frame, approach.is_being_enrolled), frame.approach)


def capture_answered(transition: Transition, frame: e.FrameCame, answered: e.CaptureAnswered) -> None:
    transition.update(frame.approach, is_being_enrolled=answered.is_being_enrolled)
    if not (reason := answered.reason):
        _judge(transition, frame)
        return
    if answered.is_being_enrolled:  # the capture compared the face with everyone, which costs a try
        _use_a_try(transition, frame.approach)
    if reason is Reason.PASSING_BY:
        transition.update(frame.approach, is_passing_by=True)
    elif not (reason is Reason.ENROLLING and frame.is_fused):
        transition.advise(reason)
    answer(transition, frame, e.Result(reason, frame.last))


def judged(transition: Transition, work: e.Judge, key: AttemptKey, verdict: Verdict) -> None:
    if verdict.reason is Reason.GRANTED:
        _matched(transition, work, key, verdict)
        return
    frame, attempt = work.frame, transition.state.attempts[key].after(verdict)
    transition.put(key, replace(attempt, over=False))
    if key is CLAIM and verdict.reason is not Reason.PASSING_BY:
        if _is_one_of_several(transition, frame):
            transition.update(CLAIM, served_by=frame.approach)
        if verdict.score is not None:
            (_use_a_try if work.or_anyone else Transition.give_way)(transition, frame.approach)
    if attempt.over or (frame.last and (key is not CLAIM or attempt.compared)):
        transition.deny(key, show=True)
    elif verdict.reason is not Reason.PASSING_BY:
        transition.advise(verdict.reason)
    answer(transition, frame, e.Result(verdict.reason, frame.last or attempt.over, detail=verdict.detail))


def answer(transition: Transition, frame: e.FrameCame, result: e.Result) -> None:
    has_left = frame.last and _is_one_of_several(transition, frame)
    if frame.last:
        transition.give_way(frame.approach)
    if has_left:
        transition.see_off(frame.approach)
    transition.update(frame.approach, seen_s=transition.now_s)
    transition.effects.append(e.Respond(frame.request, result))


def _judge(transition: Transition, frame: e.FrameCame) -> None:
    approach, waiting = transition.state.attempts[frame.approach], transition.state.claim
    fresh_until_s = frame.captured_s + transition.limits.max_age_s
    if approach.over and not waiting:
        answer(transition, frame, OVER)
    elif _has_a_newer_one(transition, frame):
        answer(transition, frame, _SUPERSEDED)
    elif not waiting:
        work = e.Judge(frame, approach.claim, fresh_until_s, not approach.compared, or_anyone=False)
        transition.start(work, frame.approach)
    else:
        claim = waiting.claim
        if not claim.opens:  # someone who is being verified has not asked to enter
            transition.give_way(frame.approach)
        if frame.captured_s < waiting.since_s:
            answer(transition, frame, e.Result(Reason.BEFORE_CLAIM, frame.last))
            return
        # The last person may have left this badge claim. If the door needs no badge, compare with everyone
        # too, so that the claim does not block the next person.
        may_be_left_behind = claim.opens and claim.badge is not None and not transition.mode.badge
        or_anyone = may_be_left_behind and not approach.over and approach.claim == Claim()
        fresh_until_s = min(fresh_until_s, waiting.until_s)
        transition.start(e.Judge(frame, claim, fresh_until_s, not waiting.compared, or_anyone), CLAIM)


def _matched(transition: Transition, work: e.Judge, key: AttemptKey, match: Verdict) -> None:
    claim, approach, unasked_pin = work.claim, work.frame.approach, None
    is_from_screen = key is CLAIM and transition.state.attempts[key].request is None
    if work.or_anyone and match.person != transition.state.attempts[key].person:
        transition.update(CLAIM, served_by=None)
        transition.deny(CLAIM, Reason.CANCELLED)
        pin, unasked_pin = (claim.pin, None) if transition.mode.pin else (None, claim.pin)
        key, claim = approach, Claim(pin=pin)
    elif key is CLAIM:
        transition.give_way(approach)
        if is_from_screen and not transition.mode.pin:  # the PIN may have been left behind
            claim, unasked_pin = replace(claim, pin=None), claim.pin
    unasked = frozenset([unasked_pin] if unasked_pin else [])
    transition.admit(key, e.Admit(work.frame, claim, match, work.fresh_until_s, unasked))


def _use_a_try(transition: Transition, approach: str) -> None:
    """Charge the approach one try for a comparison with everyone that a claim or a capture made."""
    if (
        transition.update(approach, tries_left=transition.state.attempts[approach].tries_left - 1).tries_left
        <= 0
    ):
        transition.give_way(approach)


def _has_a_newer_one(transition: Transition, frame: e.FrameCame) -> bool:
    return any(
        isinstance(each, e.FrameCame) and each.approach == frame.approach for each in transition.state.waiting
    )


def _is_one_of_several(transition: Transition, frame: e.FrameCame) -> bool:
    """Whether the frame's approach has other frames.

    Some scanners send each frame as an approach of its own. Its end then does not mean that anyone left.
    """
    return not frame.last or transition.state.attempts[frame.approach].seen_s > -math.inf
