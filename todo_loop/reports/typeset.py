"""The child process that turns the HTML on stdin into a PDF on stdout. It imports nothing of ours."""

import gc
import logging
import os
import re
import sys
import threading
import time
import unicodedata
import warnings
from contextlib import redirect_stdout
from html import escape

NO_LIBRARY, NO_JAPANESE_FONT, NO_FONT = 10, 11, 12
# More distinct letters than this without a glyph are a language that cannot be shown, not an ornament.
_STRAY_LETTERS = 3
_PICTURES = ("So", "Sk", "Co", "Cn")


class _MissingGlyphs(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.characters: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if ".notdef" in (message := record.getMessage()):
            self.characters.update(chr(int(code, 16)) for code in re.findall(r"U\+([0-9A-F]{4,6})", message))


def _typeset() -> bytes | int:
    # Past this warning, Pango crashes.
    warnings.filterwarnings("error", "No fonts configured")
    try:
        from weasyprint import HTML  # type: ignore[import-untyped]
        from weasyprint.text.fonts import FontConfiguration  # type: ignore[import-untyped]
        from weasyprint.urls import URLFetcher  # type: ignore[import-untyped]
    except OSError:
        return NO_LIBRARY
    except UserWarning:
        return NO_FONT
    fonts, missing = FontConfiguration(), _MissingGlyphs()
    logging.getLogger("weasyprint").addHandler(missing)

    def pdf(text: str) -> bytes:
        missing.characters.clear()
        document = HTML(string=text, url_fetcher=URLFetcher(allowed_protocols=()))
        return bytes(document.write_pdf(font_config=fonts))

    def named(text: str) -> str:
        # The pass that found them is garbage now, and the next one should not come on top of it.
        gc.collect()
        return text.translate({ord(each): _name(each) for each in missing.characters if not each.isascii()})

    html = sys.stdin.buffer.read().decode(errors="replace")
    # Agents like emoji. Trying them alone saves setting every page twice.
    if pictures := [each for each in set(html) if each > "~" and unicodedata.category(each) in _PICTURES]:
        pdf("<p>".join(pictures))
        html = named(html)
    made = pdf(html)
    letters = [character for character in missing.characters if character.isalpha()]
    if len(letters) > _STRAY_LETTERS:
        wide = any(unicodedata.east_asian_width(letter) == "W" for letter in letters)
        return NO_JAPANESE_FONT if wide else NO_FONT
    return pdf(named(html)) if missing.characters else made


def _name(character: str) -> str:
    return escape(f"[{unicodedata.name(character, '').lower() or f'U+{ord(character):04X}'}]")


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def main() -> int:
    threading.Thread(target=_end_with, args=[int(sys.argv[1])], daemon=True).start()
    # Nearly every object lives until the last page, so frequent collections only cost time.
    gc.set_threshold(100_000)
    with redirect_stdout(sys.stderr):
        result = _typeset()
    if isinstance(result, int):
        return result
    sys.stdout.buffer.write(result)
    gc.freeze()
    return 0


if __name__ == "__main__":
    sys.exit(main())
