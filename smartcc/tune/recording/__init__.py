"""``smartcc record``: one real run of a command, on builds that count."""
