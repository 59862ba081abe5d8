"""Jobs that start a run by themselves."""
