"""What every kind of run shares: the window, limits, the budget, checks and the live state."""
