"""Saying a thing in the language of TODO.md, and in the form that suits a count."""

from collections.abc import Mapping

from todo_loop.backlog.words import Language


class Phrasebook:
    """Phrases by name, each in English and in Japanese. `{n:story|stories}` is the form that suits `n`."""

    def __init__(self, phrases: Mapping[str, tuple[str, str]]) -> None:
        self._phrases = phrases

    def __call__(self, language: Language, name: str, /, **values: object) -> str:
        english, japanese = self._phrases[name]
        counts = {key: _Count(value) for key, value in values.items() if isinstance(value, int)}
        return (japanese if language is Language.JA else english).format_map(values | counts)


class _Count(int):
    def __format__(self, spec: str) -> str:
        one, _, many = spec.partition("|")
        if not many:
            return super().__format__(spec)
        return one if self == 1 else many


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"
