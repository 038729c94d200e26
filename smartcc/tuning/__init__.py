"""Replaying builds, the one trial loop, and the verbs that run it: tune and train."""
