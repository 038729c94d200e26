"""Making each process use other builds of a project's files, which stay as they are."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.measure import redirection
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.processes import STARTING
from smartcc.measure.shadow import Shadow
from smartcc.rebuild import preload
from smartcc.rebuild.project import Link
from smartcc.rebuild.replay import Replay
from smartcc.toolchain.unit import Call


def redirector(call: Call, replay: Replay) -> str:
    try:
        return preload.library("redirect", call, replay, Deadline(replay.clock))
    except Rejected as rejection:
        raise SmartccError(
            f"the helper that swaps in a build {rejection}; it needs glibc."
        ) from None


def variables(
    redirector: str, places: Mapping[str, Link], files: Mapping[Link, Path], root: Path
) -> dict[str, str]:
    """Return the variables that make processes use these files in place of the user's.

    Each file is first copied to its link's places, in a new tree under ``root``.
    """
    originals = [path for path, link in places.items() if link in files]
    shadow = Shadow(root, originals)
    for original, place in zip(originals, shadow.places, strict=True):
        with STARTING:
            shutil.copy(files[places[original]], place)
    return redirection.variables(redirector, originals, shadow.places, os.environ)
