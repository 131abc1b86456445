"""A Numato module: a small command line."""

import re

from appliance.sim.boards.board import Board


class NumatoBoard(Board):
    """A simulated Numato board."""

    _REQUEST = re.compile(rb"[^\r]*\r")

    echoes = True
    prompt = b">"

    def _answer(self, request: bytes) -> bytes:
        lines = [request[:-1]] if self.echoes else []
        if words := re.fullmatch(rb"relay (on|off|read) ([0-7])\r", request):
            verb, channel = words[1], int(words[2]) + 1
            if verb == b"read":
                lines.append(b"on" if self._coil(channel) else b"off")
            else:
                self.set_coil(channel, verb == b"on")
                self._record(request, channel, verb == b"on")
        return b"".join(line + b"\n\r" for line in lines) + self.prompt
