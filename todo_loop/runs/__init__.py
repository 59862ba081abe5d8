"""What every kind of run shares: the lock, the window, limits, budget, and the watch over TODO.md."""
