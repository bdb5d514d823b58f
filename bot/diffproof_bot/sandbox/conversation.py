"""What a step says while it runs, between the supervisor's two marks."""

from collections.abc import Callable, Iterator

from diffproof.errors import DiffproofError

_MARK = b"\0\n"
_LONGEST_LINE = 64 * 1024**2


class Conversation:
    def __init__(self, read_some: Callable[[], bytes]) -> None:
        self._read_some = read_some
        self._pending = bytearray()

    def begins(self) -> bool:
        return self._line() == _MARK

    def lines(self) -> Iterator[bytes]:
        while (line := self._line()) and not line.endswith(_MARK):
            yield line

    def read(self, _size: int) -> bytes:
        """What follows, in pieces of any size, which suits tarfile's streams."""
        pending, self._pending = bytes(self._pending), bytearray()
        return pending or self._read_some()

    def _line(self) -> bytes:
        searched = 0
        while (end := self._pending.find(b"\n", searched)) < 0:
            searched = len(self._pending)
            if searched > _LONGEST_LINE:
                raise DiffproofError("The sandbox sent back too much", "Have it write less.")
            if not (more := self._read_some()):
                return b""
            self._pending += more
        line = bytes(self._pending[: end + 1])
        del self._pending[: end + 1]
        return line
