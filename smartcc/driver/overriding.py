"""Noticing a link that replaces a function of a library which calls that function directly."""

from __future__ import annotations

import os

from smartcc.kd import overrides
from smartcc.kd.home import Home
from smartcc.kd.journal import Journal
from smartcc.linking import direct_calls, inputs
from smartcc.toolchain import knobs
from smartcc.toolchain.command import Command


def note(home: Home, link: Command, folder: str) -> str:
    """Returns a warning for each library that has to be built again."""
    said, journal = "", Journal(home)
    for path in filter(None, (inputs.file_of(link, folder, each) for each in link.arguments)):
        entry = None if path.endswith((".o", ".a")) else journal.find(path)
        if not (entry and f"{knobs.DIRECT_CALLS}=" in entry.link):
            continue
        if new := direct_calls.replaced_by(link, folder, path) - overrides.names(home):
            overrides.add(home, new)
            said += (
                f"smartcc: {link.outputs()[0]} replaces {min(new)}, which "
                f"{os.path.basename(path)} calls directly; build from clean to let it, or do not "
                "allow direct-calls.\n"
            )
    return said
