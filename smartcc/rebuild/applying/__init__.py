"""Checking whether the files on disk have their plan, and getting it into the next build."""
