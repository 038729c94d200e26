"""``smartcc report``."""

from __future__ import annotations

import argparse
import os
from contextlib import closing

from smartcc.cli import output
from smartcc.store import database
from smartcc.store.home import Home


def run(arguments: argparse.Namespace) -> int:
    output.check_writable(arguments.output)
    from smartcc.cli.pages import pages

    home = Home.find(dict(os.environ))
    with closing(database.connect(home)) as connection:
        output.write_page(arguments.output, pages.of_kd(connection, home))
    path = os.path.abspath(arguments.output)
    output.result(arguments, {"path": path}, [f"Wrote {path}."])
    return 0
