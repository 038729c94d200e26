"""The stages of one ``smartcc tune``."""
