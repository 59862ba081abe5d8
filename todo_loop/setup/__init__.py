"""Getting a project ready, and finding what is wrong with it."""
