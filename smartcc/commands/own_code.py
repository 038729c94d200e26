"""Starting another process of this very smartcc."""

from __future__ import annotations

import os
import sys

from smartcc.store.home import PACKAGE

# A checkout goes before any installed smartcc. An installed one stays behind the standard library.
_START = (
    "import sys; place = sys.argv.pop(1); place in sys.path or sys.path.insert(0, place); "
    "from {} import main; sys.exit(main({}))"
)


def command(module: str, arguments: str = "") -> list[str]:
    """It calls the module's ``main``. Words that are appended to it are in ``sys.argv[1:]``."""
    return [sys.executable, "-P", "-c", _START.format(module, arguments), os.path.dirname(PACKAGE)]
