"""Handles one compiler call, from its arguments to its exit status.

Every import in this package slows every build.
"""
