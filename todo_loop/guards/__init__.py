"""What keeps a session or a check from committing, publishing or spending."""
