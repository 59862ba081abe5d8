"""Each story's task note."""
