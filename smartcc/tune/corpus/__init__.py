"""``train`` and ``evaluate``, on a corpus of programs."""
