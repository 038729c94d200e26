"""A stored profile, made to fit a unit whose paths are spelled otherwise than when it was taken."""

from __future__ import annotations

import os

from smartcc.commands.tools import Tools
from smartcc.errors import complaint
from smartcc.inspection.analysis import AnalysisFailed
from smartcc.kd.file_store import write_whole
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.steps import Treatment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def fitting(treatment: Treatment, path: str, tools: Tools) -> str:
    unit = treatment.unit
    if unit.compiler.family != GCC:
        return path
    key = ("fitted profile", path, profile.spelling(unit))
    if not os.path.exists(found := tools.memo.get(key) or ""):
        tools.memo.put(key, found := _fit(treatment, path, tools, key))
    return found


def listed(path: str) -> dict[str, Any] | None:
    """The ``spelling`` and the ``functions`` that gcc's counts at this path were taken with."""
    import json

    if not os.path.isfile(listing := os.path.join(os.path.dirname(path), profile.FUNCTIONS)):
        return None
    with open(listing, "rb") as file:
        return dict(json.load(file))


def notes_of(treatment: Treatment, tools: Tools, naming: list[str] | None = None) -> bytes:
    """How gcc now knows the unit's functions. The treatment must have no profile."""
    unit, notes = treatment.unit, tools.scratch.path(profile.NOTES)
    words = [*unit.option_words(), *profile.noting_flags(unit, notes, naming), *unit.source_words()]
    if (result := tools.scratch.run(treatment.around(words))).status:
        raise AnalysisFailed(f"{unit.source.value} does not compile{complaint(result.stderr)}")
    with open(notes, "rb") as file:
        return file.read()


def _fit(treatment: Treatment, path: str, tools: Tools, key: tuple[str, ...]) -> str:
    from smartcc.toolchain.pgo import gcda

    if not (then := listed(path)) or then["spelling"] == profile.spelling(treatment.unit):
        return path
    now = gcda.function_ids(notes_of(treatment, tools))
    with open(path, "rb") as counts:
        content = gcda.relocated(counts.read(), then["functions"], now)
    # The name of its folder still says which profile this is.
    fitted = os.path.join(tools.memo.folder_for(key), *path.split(os.sep)[-2:])
    os.makedirs(os.path.dirname(fitted), exist_ok=True)
    write_whole(fitted, content)
    return fitted
