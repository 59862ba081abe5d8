"""Where a value stands in JSON text, so that it can be changed without writing the rest again."""

import json
import re
from collections.abc import Iterator

Pointer = tuple[str | int, ...]

_BETWEEN = re.compile(r"[\s,:\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)


def load(text: str) -> object:
    return _DECODER.decode(text.removeprefix("\ufeff"))


class Places:
    """The text must be valid JSON."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._members: dict[int, dict[str | int, slice]] = {}

    def find(self, pointer: Pointer) -> slice:
        place = slice(self._skip(0), len(self._text.rstrip()))
        for key in pointer:
            place = self.members(place)[key]
        return place

    def members(self, container: slice) -> dict[str | int, slice]:
        if container.start not in self._members:
            self._members[container.start] = dict(self._scan(container.start))
        return self._members[container.start]

    def _scan(self, start: int) -> Iterator[tuple[str | int, slice]]:
        at, index = self._skip(start + 1), 0
        while self._text[at] not in "]}":
            key: str | int = index
            if self._text[start] == "{":
                key, end = _DECODER.raw_decode(self._text, at)
                at = self._skip(end)
            end = _DECODER.raw_decode(self._text, at)[1]
            yield key, slice(at, end)
            at, index = self._skip(end), index + 1

    def _skip(self, at: int) -> int:
        match = _BETWEEN.match(self._text, at)
        assert match
        return match.end()
