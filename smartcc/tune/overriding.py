"""Finding the functions of a project's libraries that its other outputs define or wrap."""

from __future__ import annotations

import os

from smartcc.errors import some_of
from smartcc.link import direct_calls
from smartcc.rebuild.project import Project
from smartcc.store.journal import Journal
from smartcc.toolchain.command import Command
from smartcc.tune.job import Job

_MOST_NAMED = 3


def note(job: Job, project: Project) -> None:
    """Record the library functions that other outputs replace, so that they get no direct calls.

    The outputs are those that were linked under the workload's folder or beside the project.
    """
    home, libraries = job.replay.home, [each for each in project.links if each.is_library]
    folders = (job.workload.folder, *(link.call.folder for link in project.links))
    near = tuple(os.path.join(each, "") for each in folders)
    others = [
        (command, entry.folder)
        for entry in (Journal(home).entries() if libraries else ())
        if f"{entry.folder}/".startswith(near) and (command := Command(entry.words)).links
    ]
    for link in libraries:
        found = {name for each in others for name in direct_calls.replaced_by(*each, link.found_at)}
        if found:
            direct_calls.note_overrides(home, link.path, found)
            job.progress.say(
                f"no direct calls to {some_of(sorted(found), _MOST_NAMED)} in "
                f"{os.path.basename(link.path)}, as another output replaces that"
            )
