"""Tuning after a link, while the machine is idle."""
