"""Works through the stories in TODO.md with unattended coding agents, and checks the results."""
