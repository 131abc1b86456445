from contextlib import closing

import pytest

from appliance.daemon.entry.repeated_frames import REMEMBERED_FRAMES, RecentFrames

FROZEN, ONCE = memoryview(b"frozen"), memoryview(b"once")


@pytest.mark.parametrize("name", ["frames", "no such folder/frames"])
def test_a_frozen_frame_is_remembered_for_as_long_as_it_keeps_coming(tmp_path, name):
    with closing(RecentFrames(tmp_path / name)) as recent:
        assert not recent.repeats(FROZEN)
        assert not recent.repeats(ONCE)
        for number in range(2 * REMEMBERED_FRAMES):
            assert not recent.repeats(memoryview(number.to_bytes(8)))
            assert recent.repeats(FROZEN)
        assert not recent.repeats(ONCE)


def test_neither_a_frozen_scanner_nor_a_restart_makes_it_forget(tmp_path):
    with closing(RecentFrames(tmp_path / "frames")) as recent:
        for frame in [ONCE, *[FROZEN] * 2 * REMEMBERED_FRAMES]:
            recent.repeats(frame)
    with closing(RecentFrames(tmp_path / "frames")) as recent:
        assert [recent.repeats(frame) for frame in (memoryview(b"new"), ONCE, FROZEN)] == [False, True, True]
