"""The check-in: short conversations that learn what the user cares about."""
