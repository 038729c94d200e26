"""From a program to its commands, and from a plan to a program."""
