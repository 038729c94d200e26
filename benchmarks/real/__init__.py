"""The parts of ``projects.py``: real projects, their builds, timing, checks and the report."""
