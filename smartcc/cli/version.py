"""``smartcc version``."""

from __future__ import annotations

import argparse

from smartcc import __version__
from smartcc.cli import output


def run(arguments: argparse.Namespace) -> int:
    output.result(arguments, {"version": __version__}, [f"smartcc {__version__}"])
    return 0
