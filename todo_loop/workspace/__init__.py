"""The user's files: snapshots, each story's change, checks and hooks."""
