"""What the user does to a story: set, approve, reject, answer, undo."""
