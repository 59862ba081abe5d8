"""The stories in TODO.md and their graph."""
