from tests.support.ntfy import ntfy  # noqa: F401
