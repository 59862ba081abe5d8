"""Replies from the user, by ntfy or a hook."""
