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
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit
from smartcc.tuning.builder import Builder, Candidate, Extras, Profiles
from smartcc.tuning.replay import BUILD_FAILED


class Profiler:
    """``run`` runs the workload on a build with some variables, and may raise Rejected."""

    def __init__(self, builder: Builder, run: Callable[[Path, dict[str, str]], None]) -> None:
        self._builder, self._run = builder, run
        self._known: dict[Recipe, Profiles | Rejected] = {}
        self._locks: dict[Recipe, threading.Lock] = {}

    def profiles(self, candidate: Candidate) -> Profiles:
        """A profile for each unit whose recipe asks for one. Raises Rejected if there is none."""
        found: dict[Unit, Path] = {}
        for unit, recipe in zip(self._builder.project.units, candidate, strict=True):
            if knobs.PGO in recipe.settings:
                table = knobs.KNOBS[unit.compiler.family]
                early = recipe.only(*(name for name in recipe.settings if table[name].early))
                known = self._held() if unit in self._builder.scope.held else self._recall(early)
                found |= {unit: known[unit]} if unit in known else {}
        return found

    def _held(self) -> Profiles:
        held = self._builder.scope.held
        return {unit: Path(each.profile) for unit, each in held.items() if each.profile}

    def _recall(self, early: Recipe) -> Profiles:
        with self._locks.setdefault(early, threading.Lock()):
            try:
                if early not in self._known:
                    self._known[early] = self._record(early)
            except Rejected as rejection:
                self._known[early] = rejection
        if isinstance(known := self._known[early], Rejected):
            raise known
        return known

    def _record(self, early: Recipe) -> Profiles:
        builder, replay = self._builder, self._builder.replay
        compiler = builder.leading_unit.compiler
        counted = [u for u in builder.scope.searched if u.compiler.family == compiler.family]
        # gcc writes a file for each unit, and clang one for each linked file.
        common = replay.new_folder()
        folders = {u: replay.new_folder() if compiler.family == GCC else common for u in counted}
        flags = {unit: profile.recording_flags(unit, str(folders[unit])) for unit in counted}
        extras = Extras(self._held(), flags, [profile.LINK_FLAG])
        counting = builder.build(builder.candidate(early), extras)
        self._run(counting, profile.recording_variables(str(common)))
        paths = {unit: folders[unit] / profile.FILE_NAMES[compiler.family] for unit in counted}
        if raw := sorted(map(str, common.glob("*.profraw"))):
            call = counted[0].call
            tool = replay.tools_of(call).llvm_tool(compiler, profile.MERGE_TOOL)
            replay.run(call, [profile.merge_command(tool, raw, str(paths[counted[0]]))])
        found = {unit: path for unit, path in paths.items() if path.exists()}
        if not found:
            raise Rejected(BUILD_FAILED, "left no profile")
        return found


def keep(home: Home, path: Path) -> str:
    """Copy a profile into the state folder, and return where it is in there."""
    parts = ("profiles", digests.of_files("", [str(path)]))
    write_whole(str(Path(home.make(*parts), path.name)), path.read_bytes())
    return "/".join((*parts, path.name))
