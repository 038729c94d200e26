"""Self-contained HTML pages of what tuning, the KD and an evaluation show."""
