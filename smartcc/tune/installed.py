"""The libraries that a program loads, which smartcc built and yet cannot reach from its link."""

from __future__ import annotations

import os
import re

from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import Replay
from smartcc.store.journal import Journal
from smartcc.toolchain import digests, paths

_LOADED = re.compile(r"=> (/.*) \(0x")


def copies(project: Project, replay: Replay) -> list[str]:
    """Return the loaded libraries that are copies: each has the name and code of a journal link."""
    program = project.links[0]
    listing = replay.tools_of(program.call).scratch.run(["ldd", program.found_at]).stdout
    loaded = {os.path.realpath(each) for each in _LOADED.findall(os.fsdecode(listing))}
    loaded -= {link.found_at for link in project.links}
    stems = {paths.stem(each) for each in loaded}
    named = (e for e in Journal(replay.home).entries() if paths.stem(e.output) in stems)
    built = {each.known_code() for each in named} - {""}
    return sorted(each for each in loaded if built and digests.of_code(each) in built)
