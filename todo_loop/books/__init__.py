"""TODO.md and the journal, kept in step, and guarded while a session can write."""
