"""Pace, time and cost, from the journal."""
