"""Building a project in scratch with a recipe for each unit, by the driver's own commands."""

from __future__ import annotations

import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from joblib import Parallel, delayed

from smartcc.measure.cores import Cores
from smartcc.measure.processes import Limits
from smartcc.measure.timing import Rejected
from smartcc.toolchain import steps
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit
from smartcc.tuning.project import Archive, Project
from smartcc.tuning.replay import Replay

Candidate = tuple[Recipe, ...]  # one for each of the project's units
Profiles = Mapping[Unit, Path]
_SLOWEST_COMPILE = 12  # times the unit's stock compile; a slower one would burden every build


@dataclass(frozen=True)
class Extras:
    """What a build needs besides its recipes."""

    profiles: Profiles = field(default_factory=dict)
    compile_flags: Mapping[Unit, list[str]] = field(default_factory=dict)
    link_flags: Sequence[str] = ()


class Builder:
    """Any number of threads may build at once; together they keep to ``jobs`` cores."""

    def __init__(self, project: Project, replay: Replay, jobs: int) -> None:
        self.project, self.replay, self.cores = project, replay, Cores(jobs)
        self._limits: dict[Unit, Limits] = {}
        self._opts = {
            unit: replay.tools_of(unit.call).llvm_tool(unit.compiler, "opt")
            for unit in project.units
        }

    def candidate(self, recipe: Recipe) -> Candidate:
        """As much of one recipe as each unit can take."""
        family = self.project.units[0].compiler.family
        return tuple(
            unit.fit(recipe if self._opts[unit] else Recipe(recipe.settings))
            if unit.compiler.family == family
            else STOCK
            for unit in self.project.units
        )

    def build(self, candidate: Candidate, extras: Extras | None = None) -> Path:
        """The executable, alone in a folder of its own. Raises Rejected if there is none."""
        extras, parts = extras or Extras(), self.replay.new_folder()
        objects = {unit: parts / f"{number}.o" for number, unit in enumerate(self.project.units)}
        failures: list[Rejected] = []
        try:
            Parallel(min(self.cores.count, len(objects)), backend="threading")(
                delayed(self._compile)(unit, recipe, extras, objects[unit], failures)
                for unit, recipe in zip(objects, candidate, strict=True)
            )
            if failures:
                raise failures[0]
            executable = self.replay.new_folder() / Path(self.project.path).name
            self._link(objects, parts, executable, extras.link_flags)
        finally:
            shutil.rmtree(parts, ignore_errors=True)
        return executable

    def _compile(
        self, unit: Unit, recipe: Recipe, extras: Extras, output: Path, failures: list[Rejected]
    ) -> None:
        """A failure is noted rather than raised, so that no compile outlives its build."""
        treatment = Treatment(unit, recipe, str(extras.profiles.get(unit, "")), self._opts[unit])
        flags = ["-w", *extras.compile_flags.get(unit, ())]
        commands = steps.object_steps(treatment, str(output), str(output.with_suffix("")), flags)
        with self.cores.take():
            started = time.monotonic()
            try:
                if not failures:
                    self.replay.run(unit.call, commands, self._limits.get(unit))
            except Rejected as rejection:
                failures.append(rejection)
            if not recipe:
                slowest = _SLOWEST_COMPILE * (time.monotonic() - started) + 5
                self._limits.setdefault(unit, Limits(slowest))

    def _link(
        self, objects: dict[Unit, Path], parts: Path, output: Path, flags: Sequence[str]
    ) -> None:
        replaced, commands = {}, []
        for number, (argument, part) in enumerate(self.project.parts.items()):
            if isinstance(part, Archive):
                replaced[argument] = str(parts / f"lib{number}.a")
                members = [str(objects[unit] if unit else file) for file, unit in part.members]
                commands.append(["ar", "qcs", replaced[argument], *members])
            else:
                replaced[argument] = str(objects[part])
        commands.append([*self.project.link_step(replaced, output), *flags])
        with self.cores.take():
            self.replay.run(self.project.link, commands)
