"""Text files as blocks of whole lines. numpy finds the words and reads the numbers of a block at once."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from io import TextIOWrapper
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from appliance.scan import decimals
from appliance.scan.decimals import Indices
from appliance.scan.limits import MAX_PIECE_BYTES, ScanError, check_limit

_BLOCK_BYTES = 1 << 17  # small enough that a block's arrays stay in the processor's cache
_MAX_LINES = 40_000_000  # a text STL of the most triangles has 28 million
# Visual C++ before 2015 wrote 1.#QNAN, -1.#IND and 1.#INF, and rounded them to 1.#R, 1.#J, 1.$ and the like.
_OLD_WINDOWS_NAN = re.compile(rb"1[.,](?:#(?:[QSI][NO][A-Z]*|[JRT])\d*|\$)(?:[eE][+-]\d+)?(?!\S)")
_COMMENT = re.compile(rb"#.*")
_CONTINUATION = re.compile(rb"\\[ \t]*\n")
_LOWER_CASE = 0x20


@dataclass(frozen=True)
class Lines:
    """Lines that are not blank. Word `w` is `text[starts[w]:ends[w]]`.

    Line `i` has `counts[i]` words, from word `firsts[i]` on.
    """

    text: NDArray[np.uint8]
    starts: Indices
    ends: Indices
    firsts: Indices
    counts: Indices

    def __len__(self) -> int:
        return len(self.firsts)

    def __getitem__(self, which: slice | NDArray[Any]) -> Self:
        return replace(self, firsts=self.firsts[which], counts=self.counts[which])

    def line(self, index: int) -> bytes:
        first = self.firsts[index]
        return self.text[self.starts[first] : self.ends[first + self.counts[index] - 1]].tobytes()

    def beginning(self, keyword: bytes) -> Self:
        """The lines whose first word is `keyword`, in either case."""
        starts = self.starts[self.firsts]
        found = np.flatnonzero(self.ends[self.firsts] - starts == len(keyword))
        for offset, letter in enumerate(keyword):
            found = found[self.text[starts[found] + offset] | _LOWER_CASE == letter]
        return self[found]

    def require(self, counts: int | Indices) -> None:
        """Refuse a line that has fewer words than this."""
        if len(short := np.flatnonzero(self.counts < counts)):
            raise ScanError(f"cut off or damaged: the line {quoted(self.line(short[0]))} is unfinished")

    def points(self) -> NDArray[np.float64]:
        """(N, 3), from the three numbers that follow each line's keyword."""
        self.require(4)
        return self.numbers((self.firsts[:, None] + np.arange(1, 4)).ravel()).reshape(-1, 3)

    def numbers(self, words: Indices) -> NDArray[np.float64]:
        """The values of `words`, which are in rising order."""
        return self._values(words, decimals.floats, "number")

    def integers(self, words: Indices) -> NDArray[np.int64]:
        """The values of `words`, which are in rising order."""
        values = decimals.short_integers(self.text, self.starts[words], self.ends[words])
        return self._values(words, decimals.integers, "whole number") if values is None else values

    def _values(
        self, words: Indices, parse: Callable[[bytes, int], NDArray[Any] | None], kind: str
    ) -> NDArray[Any]:
        if (values := parse(self._only(words), len(words))) is not None:
            return values
        while len(words) > 1:  # find the first bad one by halving
            half, rest = np.array_split(words, 2)
            words = half if parse(self._only(half), len(half)) is None else rest
        line = self.line(int(np.searchsorted(self.firsts, words[0], "right")) - 1)
        raise ScanError(f"damaged: {quoted(self._only(words))} is not a {kind}, in the line {quoted(line)}")

    def _only(self, words: Indices) -> bytes:
        """The text from the first of `words` to the last, with spaces in place of all else."""
        if not len(words):
            return b""
        edges = np.empty(2 * len(words), np.intp)
        edges[::2], edges[1::2] = self.starts[words], self.ends[words]
        is_word = np.zeros(len(edges) - 1, np.uint8)
        is_word[::2] = 1
        space = np.uint8(ord(" "))
        return ((self.text[edges[0] : edges[-1]] - space) * is_word.repeat(np.diff(edges)) + space).tobytes()


def blocks(file: BinaryIO) -> Iterator[Lines]:
    """The rest of `file`, without `#` comments. A line that ends in a backslash goes on in the next."""
    # Only ASCII carries geometry. Latin-1 lets any comment through, and the wrapper evens out line ends.
    with TextIOWrapper(file, encoding="latin-1") as reader:
        line_count, unfinished = 0, b""
        while block := reader.read(_BLOCK_BYTES):
            line_end = reader.readline(MAX_PIECE_BYTES + 1)
            check_limit(len(line_end), MAX_PIECE_BYTES, "bytes in one line")
            text = (block + line_end).encode("latin-1").removeprefix(codecs.BOM_UTF8)
            line_count += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
            check_limit(line_count, _MAX_LINES, "lines")
            text, _, unfinished = (unfinished + _cleaned(text)).rpartition(b"\n")
            check_limit(len(unfinished), MAX_PIECE_BYTES, "bytes in one line")
            if lines := _split(text):
                yield lines
        if lines := _split(unfinished):
            yield lines


def header_lines(file: BinaryIO) -> Iterator[str]:
    """Lines in lower case, read one by one so that binary data can follow. The caller stops at the last."""
    while (line := file.readline(MAX_PIECE_BYTES + 1)).endswith(b"\n") and file.tell() <= MAX_PIECE_BYTES:
        yield line.removeprefix(codecs.BOM_UTF8).partition(b"#")[0].decode("ascii", "replace").lower()
    check_limit(file.tell(), MAX_PIECE_BYTES, "bytes of header")
    raise ScanError("cut off: the header has no end")


def quoted(text: bytes) -> str:
    return repr(text[:80].decode(errors="replace"))


def _cleaned(text: bytes) -> bytes:
    if b"#" in text or b"$" in text:
        text = _COMMENT.sub(b"", _OLD_WINDOWS_NAN.sub(b"nan", text))
    return _CONTINUATION.sub(b" ", text) if b"\\" in text else text


def _split(data: bytes) -> Lines:
    text = np.frombuffer(b"".join((b"\n", data, b"\n", b" " * decimals.PADDING)), np.uint8)
    # A zero byte is not blank, or UTF-16 would fall apart into digits that read as numbers.
    blank = (text <= ord(" ")) & (text != 0)
    edges = np.flatnonzero(blank[:-1] != blank[1:]) + 1
    starts, ends = edges[::2].copy(), edges[1::2].copy()
    bounds = np.searchsorted(starts, np.flatnonzero(text == ord("\n")))
    counts = np.diff(bounds)
    return Lines(text, starts, ends, bounds[:-1], counts)[counts > 0]
