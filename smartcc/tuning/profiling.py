"""Profiles for PGO: build with counters, run the workload, and keep what each unit counted."""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path

from smartcc.kd.home import Home
from smartcc.kd.shelf import write_whole
from smartcc.measure.timing import Rejected
from smartcc.toolchain import digests, knobs, profile
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Unit
from smartcc.tuning.builder import Builder, Candidate, Extras, Profiles
from smartcc.tuning.replay import BUILD_FAILED


class Profiler:
    """``run`` runs the workload on an executable, and raises Rejected if that goes wrong."""

    def __init__(self, builder: Builder, run: Callable[[Path], None]) -> None:
        self._builder, self._run = builder, run
        self._known: dict[tuple[Recipe | None, ...], Profiles | Rejected] = {}
        self._locks: dict[tuple[Recipe | None, ...], threading.Lock] = {}

    def profiles(self, candidate: Candidate) -> Profiles:
        """A profile for each unit whose recipe asks for one. Raises Rejected if there is none."""
        units = self._builder.project.units
        early = tuple(_early_part(*pair) for pair in zip(units, candidate, strict=True))
        if all(recipe is None for recipe in early):
            return {}
        with self._locks.setdefault(early, threading.Lock()):
            try:
                if early not in self._known:
                    self._known[early] = self._record(early)
            except Rejected as rejection:
                self._known[early] = rejection
        if isinstance(known := self._known[early], Rejected):
            raise known
        return known

    def _record(self, early: tuple[Recipe | None, ...]) -> Profiles:
        builder, replay = self._builder, self._builder.replay
        counted = [u for u, r in zip(builder.project.units, early, strict=True) if r is not None]
        # gcc writes a file for each unit, and clang one for the whole program.
        common = replay.new_folder()
        folders = {u: replay.new_folder() if u.compiler.family == GCC else common for u in counted}
        flags = {unit: profile.recording_flags(unit, str(folders[unit])) for unit in counted}
        extras = Extras(compile_flags=flags, link_flags=[profile.LINK_FLAG])
        self._run(builder.build(tuple(recipe or STOCK for recipe in early), extras))
        paths = {u: folders[u] / profile.FILE_NAMES[u.compiler.family] for u in counted}
        if raw := sorted(map(str, common.glob("*.profraw"))):
            unit = next(unit for unit in counted if folders[unit] == common)
            tool = replay.tools_of(unit.call).llvm_tool(unit.compiler, profile.MERGE_TOOL)
            replay.run(unit.call, [profile.merge_command(tool, raw, str(paths[unit]))])
        found = {unit: path for unit, path in paths.items() if path.exists()}
        if not found:
            raise Rejected(BUILD_FAILED, "left no profile")
        return found


def _early_part(unit: Unit, recipe: Recipe) -> Recipe | None:
    if knobs.PGO not in recipe.settings:
        return None
    table = knobs.KNOBS[unit.compiler.family]
    return Recipe({name: value for name, value in recipe.settings.items() if table[name].early})


def keep(home: Home, path: Path) -> str:
    """Copy a profile into the state folder, and return where it is in there."""
    parts = ("profiles", digests.of_files("", [str(path)]))
    write_whole(str(Path(home.make(*parts), path.name)), path.read_bytes())
    return "/".join((*parts, path.name))
