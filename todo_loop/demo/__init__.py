"""A scratch project and a scripted agent, for a first look without an account."""
