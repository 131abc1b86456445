"""Picks a panel's undamaged commands out of the bytes on an OSDP line.

libosdp ends the secure channel at any bad CRC or half packet, even one for another reader, so it gets none.
"""

from binascii import crc_hqx
from dataclasses import dataclass

_MARK, _START = b"\xff", b"\x53"  # a packet begins with the second, which may follow the first
_BROADCAST = 0x7F
_HEADER_BYTES = 5  # start, address, two of length, control
_SHORTEST_BYTES, _LONGEST_BYTES = 7, 255  # the second, with a mark, fills libosdp's buffer
_NUMBER, _HAS_CRC, _HAS_SECURITY = 0x03, 0x04, 0x08  # parts of the control byte
_CRC_SEED = 0x1D0F
_MAC_BLOCKS = (b"\x02\x15", b"\x02\x17")  # the security blocks of commands that have a MAC
_SIGNED_BYTES = 7  # at least: that block, the command's code, and the MAC


@dataclass(frozen=True)
class Packet:
    """An OSDP command whose checksum is valid."""

    data: bytes  # as it came
    number: int  # 1, 2, 3, 1, ... It is repeated to ask for a reply again, and 0 starts afresh
    has_mac: bool  # which is for libosdp to check

    def follows(self, earlier: "Packet") -> bool:
        return self.number == earlier.number % 3 + 1


class PacketFinder:
    """A parser that finds the packets for one address in a stream of bytes."""

    def __init__(self, address: int) -> None:
        self._addresses = (address, _BROADCAST)
        self._unread = b""

    def newest(self, received: bytes) -> Packet | None:
        """The last command that these bytes complete. A panel no longer waits for a reply to earlier ones."""
        unread, packet = self._unread + received, None
        start = done = 0
        # Every start is tried, so that a damaged length does not hold up the packets behind it.
        while (start := unread.find(_START, start)) >= 0:
            length = int.from_bytes(unread[start + 2 : start + 4], "little")
            whole = _SHORTEST_BYTES <= length <= min(_LONGEST_BYTES, len(unread) - start)
            if whole and unread[start + 1] in self._addresses:
                mark = _MARK if unread.endswith(_MARK, done, start) else b""
                if found := _checked(mark, unread[start : start + length]):
                    packet, done = found, start + length
            start = max(start + 1, done)
        self._unread = unread[done:][-_LONGEST_BYTES:]
        return packet


def _checked(mark: bytes, data: bytes) -> Packet | None:
    control = data[_HEADER_BYTES - 1]
    if control & _HAS_CRC:
        body = data[_HEADER_BYTES:-2]
        sound = crc_hqx(data[:-2], _CRC_SEED) == int.from_bytes(data[-2:], "little")
    else:
        body = data[_HEADER_BYTES:-1]
        sound = sum(data) % 256 == 0
    has_mac = bool(control & _HAS_SECURITY) and body.startswith(_MAC_BLOCKS) and len(body) >= _SIGNED_BYTES
    return Packet(mark + data, control & _NUMBER, has_mac) if sound else None
