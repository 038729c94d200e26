"""``smartcc record``: one real run of a command, on builds with profile counters."""
