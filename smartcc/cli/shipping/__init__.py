"""A result away from the machine that found it: as plain options, and as it ages."""
