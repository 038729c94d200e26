"""``smartcc tune``: one pipeline from a project's runs to a stored plan. See pipeline.py."""
