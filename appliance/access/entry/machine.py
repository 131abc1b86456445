"""The state machine for everything from a person stepping up to their one outcome.

It holds to these rules, which `tests/access/test_entry.py` checks on random runs of events:
- Each request gets one answer, and an approach's frames are answered in order.
- An attempt has a few tries, and ends in at most one entry in the log.
- A claim is answered only by a face that was scanned after it was made.
- A badge or a PIN is on the screen for as long as it counts, and ends when its owner leaves or cancels.
"""

from dataclasses import replace

from appliance.access.entry import claims, frames
from appliance.access.entry import events as e
from appliance.access.entry.attempt import Attempt
from appliance.access.entry.keypad import Keypad
from appliance.access.entry.state import CLAIM, AttemptKey, Cancelled, State, Waiting
from appliance.access.entry.transition import OVER, Transition
from appliance.access.rules import Claim
from appliance.config.schema import Asks, AttemptConfig
from appliance.reasons import Reason

_REMEMBERED = 64  # how many finished approaches are kept
_STILL_THERE_S = 2.0  # someone whose last frame is older has gone, and is shown nothing


def step(
    state: State, event: e.Event, now_s: float, limits: AttemptConfig, mode: Asks
) -> tuple[State, list[e.Effect]]:
    """Apply one event. Returns the new state, and the effects to carry out in order."""
    transition = Transition(state.at(now_s), now_s, limits, mode)
    _take(transition, event)
    while not transition.state.work:
        for key, attempt in transition.state.attempts.items():
            if not attempt.over and attempt.until_s <= now_s:
                _time_out(transition, key, attempt)
        if (waiting := _next_waiting(transition)) is None:
            break
        _deal_with(transition, waiting)
    return transition.state, transition.effects


def _take(transition: Transition, event: e.Event) -> None:
    match event:
        case e.SteppedUp():
            _begin(transition, event)
        case e.FrameCame() | e.ClaimMade() | e.Left():
            transition.queue(event)
        case e.BadgeShown():
            claims.take_badge(transition, event)
        case e.KeyPressed():
            claims.take_key(transition, event)
        case e.Stopping():
            transition.set(waiting=(), work=None)
            for key in transition.state.attempts:
                transition.deny(key)
        case e.TimePassed():
            pass
        case _:
            _finish_work(transition, event)


def _deal_with(transition: Transition, event: Waiting) -> None:
    match event:
        case e.FrameCame():
            frames.take_frame(transition, event)
        case e.ClaimMade():
            claims.take_claim(transition, event)
        case Cancelled():
            transition.deny(CLAIM, Reason.CANCELLED)
        case e.Left():
            transition.deny(event.approach)
            transition.see_off(event.approach)
            transition.effects.append(e.Respond(event.request, OVER))


def _finish_work(transition: Transition, done: e.WorkDone) -> None:
    work, key = transition.state.work or (None, None)
    transition.set(work=None)
    match work, done:
        case e.CheckClaim(), e.ClaimChecked():
            claims.claim_checked(transition, work, done)
        case e.OfferToCapture(), e.CaptureAnswered():
            frames.capture_answered(transition, work.frame, done)
        case e.Judge(), e.Judged():
            frames.judged(transition, work, key, done.verdict)
        case e.Admit(), e.Decided():
            _decided(transition, work, key, done.result)
        case _:
            raise ValueError(f"{type(done).__name__} does not end the work in hand")


def _decided(transition: Transition, work: e.Admit, key: AttemptKey, result: e.Result) -> None:
    attempt = transition.state.attempts[key]
    transition.close(key, result)
    transition.show(result, work.claim)
    if work.frame or result.reason is not Reason.WRONG_PIN:  # or the badge was left by someone else
        transition.set(typed=None)
    was_typed_here = attempt.request is None and (key is CLAIM or attempt.claim == Claim())
    if result.reason is Reason.WRONG_PIN and was_typed_here:
        transition.set(keypad=Keypad(transition.now_s, work.claim.badge))
    if work.frame:
        frames.answer(transition, work.frame, result)


def _begin(transition: Transition, event: e.SteppedUp) -> None:
    attempts, in_hand = dict(transition.state.attempts), transition.state.approach_in_hand
    over = [key for key, each in attempts.items() if each.over and key not in (CLAIM, in_hand)]
    for key in sorted(over, key=lambda key: attempts[key].seen_s)[:-_REMEMBERED]:
        del attempts[key]
    attempts[event.approach] = transition.new_attempt(
        event.claim, transition.now_s, transition.limits.timeout_s
    )
    transition.set(attempts=attempts)


def _time_out(transition: Transition, key: AttemptKey, attempt: Attempt) -> None:
    """Deny an attempt whose time is up. For someone who only waits outside the zone, restart the timer."""
    if key is not CLAIM and attempt.is_passing_by and not attempt.compared and attempt.claim == Claim():
        transition.put(
            key, replace(attempt, is_passing_by=False, until_s=transition.now_s + transition.limits.timeout_s)
        )
        return
    is_there = key is CLAIM or (attempt.compared and transition.now_s < attempt.seen_s + _STILL_THERE_S)
    is_screen_free = not (transition.state.is_welcoming or transition.state.keypad)
    transition.deny(key, Reason.TIMED_OUT if key is CLAIM else None, show=is_there and is_screen_free)


def _next_waiting(transition: Transition) -> Waiting | None:
    """Pop the first queued event, skipping those of approaches that the back-off pause delays."""
    waiting, held = transition.state.waiting, set()
    for place, event in enumerate(waiting):
        if isinstance(event, e.FrameCame | e.Left) and (
            event.approach in held or frames.is_held(transition, event)
        ):
            held.add(event.approach)
        else:
            transition.set(waiting=waiting[:place] + waiting[place + 1 :])
            return event
    return None
