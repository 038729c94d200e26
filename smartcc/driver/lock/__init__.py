"""A project's smartcc.lock: how compiles read it, what it should hold, and how it is written."""
