"""How a build under test stays in place when the tests link its files again.

While ``tune`` runs a project's tests on a build, VARIABLE names a folder with that build's files.
A link of one of them runs as usual, and its output is then replaced.
"""

from __future__ import annotations

import os

from smartcc.commands import process
from smartcc.commands.invocation import Invocation
from smartcc.toolchain import digests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

VARIABLE = "SMARTCC_UNDER_TEST"


def file_for(folder: str, output: str) -> str:
    return os.path.join(folder, digests.of_words((os.path.realpath(output),)))


def file_named(folder: str, output: str) -> str:
    """Return the path of the file for any link of this name that has none of its own."""
    return os.path.join(folder, digests.of_words((os.path.basename(output),)))


def mark_for(folder: str, output: str) -> str:
    """Return the path of a file that exists once this output has been linked and replaced."""
    return f"{file_for(folder, output)}.linked"


def link(invocation: Invocation, output: str) -> Callable[[], int] | None:
    """Return a function to run in place of the link, or None if its output is not under test."""
    folder = invocation.environment[VARIABLE]
    file = next(filter(os.path.exists, (file_for(folder, output), file_named(folder, output))), "")

    def run() -> int:
        import shutil

        status, _ = process.wait(process.start(invocation.stock, invocation.environment, {}))
        if not status:
            shutil.copyfile(file, output)
            open(mark_for(folder, output), "w").close()
        return status

    return run if file else None
