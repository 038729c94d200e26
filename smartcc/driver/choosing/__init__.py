"""Chooses each unit's recipe: a locked, tuned, recognised or predicted one."""
