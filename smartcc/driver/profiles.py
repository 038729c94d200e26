"""A stored profile, made to fit a unit whose paths are spelled otherwise than when it was taken."""

from __future__ import annotations

import os

from smartcc.driver.analysis import AnalysisFailed
from smartcc.driver.tools import Tools
from smartcc.errors import complaint
from smartcc.kd.file_store import write_whole
from smartcc.toolchain import profile
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.steps import Treatment


def fitting(treatment: Treatment, path: str, tools: Tools) -> str:
    unit = treatment.unit
    if unit.compiler.family != GCC:
        return path
    key = ("fitted profile", path, profile.spelling(unit))
    if not os.path.exists(found := tools.memo.get(key) or ""):
        tools.memo.put(key, found := _fit(treatment, path, tools, key))
    return found


def _fit(treatment: Treatment, path: str, tools: Tools, key: tuple[str, ...]) -> str:
    import json

    from smartcc.toolchain import gcda

    unit, listing = treatment.unit, os.path.join(os.path.dirname(path), profile.FUNCTIONS)
    if not os.path.isfile(listing):
        return path
    with open(listing, "rb") as file:
        then = json.load(file)
    if then["spelling"] == profile.spelling(unit):
        return path
    notes = tools.scratch.path(profile.NOTES)
    words = [*unit.option_words(), *profile.noting_flags(unit, notes), *unit.source_words()]
    if (result := tools.scratch.run(treatment.around(words))).status:
        raise AnalysisFailed(f"{unit.source.value} does not compile{complaint(result.stderr)}")
    with open(path, "rb") as counts, open(notes, "rb") as file:
        content = gcda.relocated(counts.read(), then["functions"], gcda.function_ids(file.read()))
    # The name of its folder still says which profile this is.
    fitted = os.path.join(tools.memo.folder_for(key), *path.split(os.sep)[-2:])
    os.makedirs(os.path.dirname(fitted), exist_ok=True)
    write_whole(fitted, content)
    return fitted
