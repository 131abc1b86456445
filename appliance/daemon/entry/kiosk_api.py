"""The kiosk's socket: claims from other programs, and the input and content of the door's own screen."""

from collections.abc import Callable, Sequence

from appliance.access.entry import events as e
from appliance.access.freshness import believed_s
from appliance.access.identity import tidy_badge
from appliance.access.rate import Rate
from appliance.access.rules import Claim, claim_of
from appliance.daemon.entry.runner import PendingRequest, Runner
from appliance.daemon.entry.screen_feed import ScreenFeed
from appliance.daemon.settings import Settings
from appliance.protocol import messages
from appliance.protocol.messages import Answer, Decision, KioskRequest, Reply
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal

INPUTS_PER_S, INPUTS_AT_ONCE = 100, 500
_ANSWERS = {Reason.VERIFIED: Answer.YES} | dict.fromkeys(
    (
        *(Reason.NO_MATCH, Reason.WRONG_PIN, Reason.UNKNOWN_PERSON, Reason.UNKNOWN_BADGE, Reason.SUSPENDED),
        *(Reason.NOT_YET_VALID, Reason.EXPIRED, Reason.NO_GROUP, Reason.OUTSIDE_HOURS),
    ),
    Answer.NO,
)


class KioskApi:
    """The handler of kiosk requests, which turns them into events for the entry's state machine."""

    def __init__(
        self, settings: Settings, runner: Runner, screen: ScreenFeed, clock: Callable[[], float]
    ) -> None:
        self._settings = settings
        self._runner = runner
        self._screen = screen
        self._clock = clock
        self._inputs = Rate(INPUTS_PER_S, INPUTS_AT_ONCE)

    async def answer(self, request: KioskRequest, _: Sequence[RawScan]) -> Reply:
        if not (isinstance(request, messages.ReadScreen) or self._inputs.allows(self._clock())):
            raise Refusal(Reason.BUSY)
        match request:
            case messages.Enter(sent_s, badge, pin, timeout_s):
                return await self._claim(claim_of(badge, pin), timeout_s, sent_s)
            case messages.Verify(name, badge, pin, timeout_s):
                result = await self._claim(claim_of(badge, pin, name, opens=False), timeout_s, self._clock())
                answer = _ANSWERS.get(result.reason, Answer.COULD_NOT_TELL)
                return messages.Verification(answer, result.person, result.reason, result.message)
            case messages.ShowBadge(sent_s, badge):
                self._runner.tell(e.BadgeShown(tidy_badge(badge), self._fresh_until_s(sent_s)))
            case messages.PressKey(sent_s, key):
                self._runner.tell(e.KeyPressed(key, self._fresh_until_s(sent_s)))
            case messages.ReadScreen(seen):
                return await self._screen.next_after(seen)
        return messages.Done()

    async def _claim(self, claim: Claim, timeout_s: float, sent_s: float) -> Decision:
        request = PendingRequest()
        self._runner.tell(e.ClaimMade(request, claim, self._clock(), timeout_s, self._fresh_until_s(sent_s)))
        return await request.answer

    def _fresh_until_s(self, sent_s: float) -> float:
        return believed_s(sent_s, self._clock()) + self._settings.config.attempt.max_age_s
