"""``smartcc build``: tuning a project by driving its own build command."""
