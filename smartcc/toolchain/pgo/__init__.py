"""Execution profiles: the options that take and use them, and gcc's files."""
