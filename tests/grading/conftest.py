from tests.support.codex_fixture import real_codex

__all__ = ["real_codex"]
