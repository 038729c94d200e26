"""The parts of ``outside.py``: programs, contenders, timing, results and the report."""
