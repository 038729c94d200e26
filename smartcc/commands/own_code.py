"""Starting another process that runs this same copy of smartcc."""

from __future__ import annotations

import os
import sys

from smartcc.store.home import PACKAGE

# A checkout goes first on sys.path, ahead of any installed smartcc. An installed smartcc stays
# behind the standard library.
_START = (
    "import sys; place = sys.argv.pop(1); place in sys.path or sys.path.insert(0, place); "
    "from {} import main; sys.exit(main({}))"
)


def command(module: str, arguments: str = "") -> list[str]:
    """Return a command that calls the module's ``main``. Appended words become ``sys.argv[1:]``."""
    return [sys.executable, "-P", "-c", _START.format(module, arguments), os.path.dirname(PACKAGE)]
