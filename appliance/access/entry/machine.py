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
from appliance.access.entry.change import OVER, Change
from appliance.access.entry.keypad import Keypad
from appliance.access.entry.state import CLAIM, AttemptKey, Cancelled, State, Waiting
from appliance.access.rules import Claim
from appliance.config.schema import Asks, AttemptConfig
from appliance.reasons import Reason

_REMEMBERED = 64  # how many finished approaches are kept
_STILL_THERE_S = 2.0  # someone whose last frame is older has gone, and is shown nothing


def step(
    state: State, event: e.Event, now_s: float, limits: AttemptConfig, mode: Asks
) -> tuple[State, list[e.Effect]]:
    """Apply one event. Returns the new state, and the effects to carry out in order."""
    change = Change(state.at(now_s), now_s, limits, mode)
    _take(change, event)
    while not change.state.work:
        for key, attempt in change.state.attempts.items():
            if not attempt.over and attempt.until_s <= now_s:
                _time_out(change, key, attempt)
        if (waiting := _next_waiting(change)) is None:
            break
        _deal_with(change, waiting)
    return change.state, change.effects


def _take(change: Change, event: e.Event) -> None:
    match event:
        case e.SteppedUp():
            _begin(change, event)
        case e.FrameCame() | e.ClaimMade() | e.Left():
            change.queue(event)
        case e.BadgeShown():
            claims.take_badge(change, event)
        case e.KeyPressed():
            claims.take_key(change, event)
        case e.Stopping():
            change.set(waiting=(), work=None)
            for key in change.state.attempts:
                change.deny(key)
        case e.TimePassed():
            pass
        case _:
            _finish_work(change, event)


def _deal_with(change: Change, event: Waiting) -> None:
    match event:
        case e.FrameCame():
            frames.take_frame(change, event)
        case e.ClaimMade():
            claims.take_claim(change, event)
        case Cancelled():
            change.deny(CLAIM, Reason.CANCELLED)
        case e.Left():
            change.deny(event.approach)
            change.see_off(event.approach)
            change.effects.append(e.Answer(event.request, OVER))


def _finish_work(change: Change, done: e.WorkDone) -> None:
    work, key = change.state.work or (None, None)
    change.set(work=None)
    match work, done:
        case e.CheckClaim(), e.ClaimChecked():
            claims.claim_checked(change, work, done)
        case e.OfferToCapture(), e.CaptureAnswered():
            frames.capture_answered(change, work.frame, done)
        case e.Judge(), e.Judged():
            frames.judged(change, work, key, done.verdict)
        case e.Admit(), e.Decided():
            _decided(change, work, key, done.result)
        case _:
            raise ValueError(f"{type(done).__name__} does not end the work in hand")


def _decided(change: Change, work: e.Admit, key: AttemptKey, result: e.Result) -> None:
    attempt = change.state.attempts[key]
    change.close(key, result)
    change.show(result, work.claim)
    was_typed_here = attempt.request is None and (key is CLAIM or attempt.claim == Claim())
    if result.reason is Reason.WRONG_PIN and was_typed_here:
        change.set(keypad=Keypad(change.now_s, work.claim.badge))
    if work.frame:
        frames.answer(change, work.frame, result)


def _begin(change: Change, event: e.SteppedUp) -> None:
    attempts, in_hand = dict(change.state.attempts), change.state.approach_in_hand
    over = [key for key, each in attempts.items() if each.over and key not in (CLAIM, in_hand)]
    for key in sorted(over, key=lambda key: attempts[key].seen_s)[:-_REMEMBERED]:
        del attempts[key]
    attempts[event.approach] = change.new_attempt(event.claim, change.now_s, change.limits.timeout_s)
    change.set(attempts=attempts)


def _time_out(change: Change, key: AttemptKey, attempt: Attempt) -> None:
    """Deny an attempt whose time is up. For someone who only waits outside the zone, restart the timer."""
    if key is not CLAIM and attempt.is_passing_by and not attempt.compared and attempt.claim == Claim():
        change.put(key, replace(attempt, is_passing_by=False, until_s=change.now_s + change.limits.timeout_s))
        return
    is_there = key is CLAIM or (attempt.compared and change.now_s < attempt.seen_s + _STILL_THERE_S)
    is_screen_free = not (change.state.is_welcoming or change.state.keypad)
    change.deny(key, Reason.TIMED_OUT if key is CLAIM else None, show=is_there and is_screen_free)


def _next_waiting(change: Change) -> Waiting | None:
    """Pop the first queued event, skipping those of approaches that the back-off pause delays."""
    waiting, held = change.state.waiting, set()
    for place, event in enumerate(waiting):
        if isinstance(event, e.FrameCame | e.Left) and (
            event.approach in held or frames.is_held(change, event)
        ):
            held.add(event.approach)
        else:
            change.set(waiting=waiting[:place] + waiting[place + 1 :])
            return event
    return None
