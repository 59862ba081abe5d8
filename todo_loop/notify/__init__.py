"""Telling the user, through hooks and notification services."""
