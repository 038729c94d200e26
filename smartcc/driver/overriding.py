"""Detects a link that overrides a function which a library calls directly within itself."""

from __future__ import annotations

import os

from smartcc.driver.request import Request
from smartcc.link import direct_calls, inputs
from smartcc.store.journal import Journal
from smartcc.toolchain import knobs


def note(request: Request) -> str:
    """Return a warning for each library that has to be built again."""
    home, link, folder = request.invocation.settings.home, request.command, request.folder
    said, journal = "", Journal(home)
    for path in filter(None, (inputs.file_of(link, folder, each) for each in link.arguments)):
        entry = None if path.endswith((".o", ".a")) else journal.find(path)
        if not (entry and f"{knobs.DIRECT_CALLS}=" in entry.link):
            continue
        replaced = direct_calls.replaced_by(link, folder, path)
        new, cure = direct_calls.note_overrides(home, path, replaced), "build from clean"
        if request.frozen_overrides is not None:
            new, cure = replaced - request.frozen_overrides, f"run `smartcc lock` and {cure}"
        if new:
            said += (
                f"smartcc: {link.outputs()[0]} replaces {min(new)}, which "
                f"{os.path.basename(path)} calls directly; {cure} to let it, or do not "
                "allow direct-calls.\n"
            )
    return said
