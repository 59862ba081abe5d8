"""Run one session of a coding agent and say how it ended."""
