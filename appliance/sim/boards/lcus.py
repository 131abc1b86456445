"""An LCUS board: four bytes in, nothing out."""

import re

from appliance.sim.boards.board import Board


class LcusBoard(Board):
    """A simulated LCUS board."""

    _REQUEST = re.compile(rb".{4}", re.DOTALL)

    def _answer(self, request: bytes) -> bytes:
        start, channel, state, total = request
        understood = start == 0xA0 and state in (0, 1) and total == sum(request[:3]) % 256
        if understood:
            self.set_coil(channel, bool(state))
        self._record(request, channel, bool(state) if understood else None)
        return b""
