"""How large a scan may be, and the error for one that cannot be used."""

MAX_VERTICES = 2_000_000
MAX_FACES = 4_000_000
# Holds a mesh of a million vertices in the wordiest format, text STL.
MAX_FILE_BYTES = 600_000_000
# A header, a line of text or a binary row is held whole.
MAX_PIECE_BYTES = 1_000_000


class ScanError(ValueError):
    """The error for arrays or a file that do not hold a scan. The message names the cause."""


def check_size(vertices: int = 0, faces: int = 0) -> None:
    """Refuse counts that are over the limits."""
    if vertices > MAX_VERTICES:
        raise ScanError(f"too large: {vertices:,} vertices, and the limit is {MAX_VERTICES:,}")
    if faces > MAX_FACES:
        raise ScanError(f"too large: {faces:,} faces, and the limit is {MAX_FACES:,}")


def check_limit(count: int, limit: int, what: str) -> None:
    """Refuse a count that is over `limit`, and may have further to go."""
    if count > limit:
        raise ScanError(f"too large: more than {limit:,} {what}")
