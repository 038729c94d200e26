"""Profiles for PGO: build with counters, run the workload, and keep what each unit counted."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable
from pathlib import Path

from smartcc.kd import profiles
from smartcc.kd.home import Home
from smartcc.measure.timing import Rejected
from smartcc.rebuild.builder import Builder, Candidate, Extras, Profiles
from smartcc.rebuild.replay import BUILD_FAILED
from smartcc.toolchain import digests, gcda, knobs, profile
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit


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
                is_held, early = unit in self._builder.scope.held, _early(unit, recipe)
                known = _held(self._builder) if is_held else self._recall(early)
                found |= {unit: known[unit]} if unit in known else {}
        return found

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
        common, folders = _folders(builder, early)
        counting = builder.build(builder.candidate(early), _with_counters(builder, folders))
        self._run(counting, profile.recording_variables(str(common)))
        unit = builder.leading_unit
        paths = {
            u: folder / profile.FILE_NAMES[unit.compiler.family] for u, folder in folders.items()
        }
        if raw := sorted(map(str, common.glob("*.profraw"))):
            tool = replay.tools_of(unit.call).llvm_tool(unit.compiler, profile.MERGE_TOOL)
            replay.run(unit.call, [profile.merge_command(tool, raw, str(paths[unit]))])
        found = {unit: path for unit, path in paths.items() if path.exists()}
        if not found:
            raise Rejected(BUILD_FAILED, "left no profile")
        return found


def compile_ahead(builder: Builder, recipe: Recipe) -> None:
    """Start on the objects with counters that this recipe's profile will need."""
    early = _early(builder.leading_unit, recipe)
    candidate, extras = (
        builder.candidate(early),
        _with_counters(builder, _folders(builder, early)[1]),
    )
    folder = builder.replay.new_folder()
    builder.replay.work_ahead(lambda: builder.compile(candidate, extras, folder))


def _early(unit: Unit, recipe: Recipe) -> Recipe:
    table = knobs.KNOBS[unit.compiler.family]
    return recipe.only(*(name for name in recipe.settings if table[name].early))


def _held(builder: Builder) -> Profiles:
    return {unit: Path(each.profile) for unit, each in builder.scope.held.items() if each.profile}


def _folders(builder: Builder, early: Recipe) -> tuple[Path, dict[Unit, Path]]:
    """Where counts go: gcc writes a file for each unit, and clang one for each linked file."""
    family = builder.leading_unit.compiler.family
    common = builder.replay.scratch / f"counts-{digests.of_words((early.text,))}"
    return common, {
        unit: common / str(number) if family == GCC else common
        for number, unit in enumerate(builder.project.units)
        if unit in builder.scope.searched and unit.compiler.family == family
    }


def _with_counters(builder: Builder, folders: dict[Unit, Path]) -> Extras:
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)
    flags = {unit: profile.recording_flags(unit, str(folder)) for unit, folder in folders.items()}
    return Extras(_held(builder), flags, [profile.LINK_FLAG])


def keep(home: Home, unit: Unit, path: Path) -> str:
    """Copy a unit's profile into the state folder, and return where it is in there."""
    files = {path.name: path.read_bytes()}
    if (notes := path.with_name(profile.NOTES)).exists():
        listing = {
            "spelling": profile.spelling(unit),
            "functions": gcda.function_ids(notes.read_bytes()),
        }
        files[profile.FUNCTIONS] = json.dumps(listing, indent=0, sort_keys=True).encode()
    return f"{profiles.store(home, files)}/{path.name}"
