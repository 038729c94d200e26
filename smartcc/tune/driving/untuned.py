"""``smartcc build`` in a mode that tunes nothing, such as one that builds from a lock."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence

from smartcc.store.home import Home
from smartcc.store.journal import Journal
from smartcc.tune.driving import built_files, compilers
from smartcc.tune.driving.built_files import BuiltFiles
from smartcc.tune.driving.command import CommandFailed
from smartcc.tune.driving.forcing import Rebuild
from smartcc.tune.driving.systems import BuildSteps


def build(steps: BuildSteps, environment: Mapping[str, str], home: Home) -> bool:
    """Build the whole project once, and return whether it compiled through smartcc.

    The output goes to standard error. Raises CommandFailed if a command fails.
    """
    files, journal = BuiltFiles(os.getcwd(), steps.command, home.folder), Journal(home)

    def run(words: Sequence[str]) -> None:
        if status := subprocess.call(words, env=environment, stdout=sys.stderr):
            raise CommandFailed(shlex.join(words), status)

    def written() -> list[str]:
        with Rebuild(files).forced():
            before = files.listing()
            run(steps.command)
            return files.written_since(before)

    for words in steps.configure:
        run(words)
    started, objects = time.time(), filter(built_files.is_object, written())
    seen = {each.output for each in journal.entries() if each.started >= started}
    if compilers.attach_to_cmake(set(objects) - seen, environment):
        written()
    return any(each.started >= started for each in journal.entries())
