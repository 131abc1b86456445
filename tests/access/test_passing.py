from appliance.access.passing import PassersBy
from appliance.reasons import Reason
from appliance.recognition.verdict import ANYWHERE, Verdict


def test_once_a_face_has_been_in_the_zone_it_takes_ten_attempts_in_a_row():
    seen, warnings = PassersBy(), []
    seen.saw(Verdict(Reason.NO_MATCH, score=-50), ANYWHERE, object())
    for attempt in [object() for _ in range(10)]:
        for _ in range(30):
            seen.saw(Verdict(Reason.PASSING_BY, detail="it was far"), ANYWHERE, attempt)
        warnings.append(seen.warning(ANYWHERE))
    assert warnings == [None] * 9 + ["the last 300 faces were all passing by. Of the latest, it was far"]
    seen.saw(Verdict(Reason.GRANTED, 1, 50), ANYWHERE, object())
    assert seen.warning(ANYWHERE) is None
