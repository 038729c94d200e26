"""Building a project again from its recorded commands, with any plan."""
