"""smartcc, a drop-in ``cc`` that predicts and tunes optimisations. These modules are internal."""

__version__ = "2.0.0"
