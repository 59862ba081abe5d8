"""Keeping a command's output in bounded memory."""


class Capture:
    """The first and the last bytes of a stream, `size` in all."""

    def __init__(self, size: int) -> None:
        self._half = size // 2
        self._head = bytearray()
        self._tail = bytearray()
        self._seen = 0

    def add(self, chunk: bytes) -> None:
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[: -self._half]
        self._seen += len(chunk)

    def text(self) -> str:
        data = self._head + self._tail
        if self._seen > len(data):
            # Whole lines where there are any: half a secret would get past the masking.
            head = self._head.rpartition(b"\n")[0] or self._head
            tail = self._tail.partition(b"\n")[2] or self._tail
            data = head + f"\n[… {self._seen - len(head) - len(tail)} bytes left out …]\n".encode() + tail
        return data.decode(errors="replace")
