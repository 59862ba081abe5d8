"""Other tools' task files: reading them in, and ticking them off."""
