"""The commands: parse arguments, call one function, show the result."""
