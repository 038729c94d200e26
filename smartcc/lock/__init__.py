"""A project's smartcc.lock. Compiles read it."""
