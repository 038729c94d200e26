"""Exports a tuned result as plain compiler options, for builds that do not use smartcc."""
