"""A workload as a source of profiles."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from smartcc.link.inputs import first_bytes
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.harness import Harness
from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials.meter import Turns
from smartcc.store.file_store import stamp
from smartcc.toolchain import digests

_NO_INPUTS = ("/proc/", "/sys/", "/dev/")
_MOST_BYTES_READ = 16 << 20  # a larger file is identified by its stamp, not its content


class WorkloadSource:
    """Runs a workload to get a profile.

    The ``key`` changes with the command, and with each file that it names or is seen to read.
    """

    def __init__(self, turns: Turns, project: Project, replay: Replay, deadline: Deadline) -> None:
        self.run, workload = turns.run_untimed, turns.harness.runner.workload
        try:
            read = os.fsdecode(turns.preloaded("reads", project, replay, deadline)[1]).split("\0")
        except Rejected:
            read = []
        named = (os.path.join(workload.folder, each) for each in _names(turns.harness))
        paths = {*read, *map(os.path.realpath, named)}.difference(workload.originals)
        others = (*_NO_INPUTS, f"{replay.scratch.resolve()}/", f"{replay.home.folder}/")
        files = sorted(p for p in paths if os.path.isfile(p) and not p.startswith(others))
        said = workload.as_json() | dict.fromkeys(("holdouts", "tests", "weights"))
        self.key = str(said), digests.of_words(tuple(filter(None, map(_state, files))))


def _names(harness: Harness) -> Iterator[str]:
    """Yield the words of the workload that may name files, as in ``-fin``, ``--in=a,b`` or ``<in``.

    They are needed because a statically linked program does not log the files that it reads.
    """
    workload = harness.runner.workload
    for text in (workload.stdin, *workload.argv, *workload.scripts, workload.serve or ""):
        for word in (text, *re.split(r"""[\s=,:@<'"]+""", text)):
            yield from (word, word[2:] if word.startswith("-") else "")


def _state(path: str) -> str:
    """Return a fingerprint of an input file.

    Programs and libraries are ignored, as each build makes them anew. Small files go by their
    content, as ``--prepare`` may write them again.
    """
    if first_bytes(path).startswith(b"\x7fELF") and os.access(path, os.X_OK):
        return ""
    is_read = os.access(path, os.R_OK) and os.path.getsize(path) <= _MOST_BYTES_READ
    return digests.of_bytes(Path(path).read_bytes()).hex() if is_read else stamp(path)
