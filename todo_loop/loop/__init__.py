"""The supervisor: start what is ready, reap one, record it."""
