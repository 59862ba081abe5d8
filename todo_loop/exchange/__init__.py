"""Other tools' backlogs: importing them, ticking them off, and exporting the harness files."""
