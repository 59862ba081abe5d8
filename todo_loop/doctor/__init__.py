"""Looking the machine and the data over."""
