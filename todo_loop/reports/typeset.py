"""The child process that turns the HTML on stdin into a PDF on stdout. It imports nothing of ours."""

import gc
import logging
import re
import sys
import unicodedata
from contextlib import redirect_stdout
from html import escape

NO_LIBRARY, NO_JAPANESE_FONT, NO_FONT = 10, 11, 12
# More distinct letters than this without a glyph are a language that cannot be shown, not an ornament.
_STRAY_LETTERS = 3


class _MissingGlyphs(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.characters: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if ".notdef" in (message := record.getMessage()):
            self.characters.update(chr(int(code, 16)) for code in re.findall(r"U\+([0-9A-F]{4,6})", message))


def _typeset(html: str) -> bytes | int:
    try:
        from weasyprint import HTML  # type: ignore[import-untyped]
        from weasyprint.urls import URLFetcher  # type: ignore[import-untyped]
    except OSError:
        return NO_LIBRARY

    def pdf(text: str) -> bytes:
        return bytes(HTML(string=text, url_fetcher=URLFetcher(allowed_protocols=())).write_pdf())

    missing = _MissingGlyphs()
    logging.getLogger("weasyprint").addHandler(missing)
    first = pdf(html)
    letters = [character for character in missing.characters if character.isalpha()]
    if len(letters) > _STRAY_LETTERS:
        wide = any(unicodedata.east_asian_width(letter) == "W" for letter in letters)
        return NO_JAPANESE_FONT if wide else NO_FONT
    names = {ord(character): _name(character) for character in missing.characters if not character.isascii()}
    return pdf(html.translate(names)) if names else first


def _name(character: str) -> str:
    return escape(f"[{unicodedata.name(character, '').lower() or f'U+{ord(character):04X}'}]")


def main() -> int:
    # Nearly every object lives until the last page, so frequent collections only cost time.
    gc.set_threshold(100_000)
    with redirect_stdout(sys.stderr):
        result = _typeset(sys.stdin.buffer.read().decode())
    if isinstance(result, int):
        return result
    sys.stdout.buffer.write(result)
    gc.freeze()
    return 0


if __name__ == "__main__":
    sys.exit(main())
