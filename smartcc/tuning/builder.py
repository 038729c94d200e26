"""Building a project in scratch with a recipe for each unit, by the driver's own commands."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from joblib import Parallel, delayed

from smartcc.measure.processes import Limits
from smartcc.measure.timing import Rejected
from smartcc.toolchain import steps
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit
from smartcc.tuning.project import Archive, Project
from smartcc.tuning.replay import Replay

Candidate = tuple[Recipe, ...]  # one for each of the project's units
_SLOWEST_COMPILE = 12  # times the unit's stock compile; a slower one would burden every build


class Variant:
    """One build to make: a treatment for each unit, and options that only this build needs."""

    def __init__(self, treatments: list[Treatment]) -> None:
        self.treatments = treatments
        self.compile_extra: Callable[[Unit], list[str]] = lambda unit: []
        self.link_extra: list[str] = []


class Builder:
    def __init__(self, project: Project, replay: Replay, jobs: int) -> None:
        self.project, self.replay, self.jobs = project, replay, jobs
        self._limits: dict[Unit, Limits] = {}
        self._opts = {
            unit: replay.tools_of(unit.call).llvm_tool(unit.compiler, "opt")
            for unit in project.units
        }

    def candidate(self, recipe: Recipe) -> Candidate:
        """As much of one recipe as each unit can take."""
        bare = Recipe(recipe.settings)
        family = self.project.units[0].compiler.family
        return tuple(
            unit.fit(recipe if self._opts[unit] else bare)
            if unit.compiler.family == family
            else STOCK
            for unit in self.project.units
        )

    def variant(self, candidate: Candidate, profiles: dict[Unit, Path] | None = None) -> Variant:
        paths = {unit: str(path) for unit, path in (profiles or {}).items()}
        return Variant(
            [
                Treatment(unit, recipe, paths.get(unit, ""), self._opts[unit])
                for unit, recipe in zip(self.project.units, candidate, strict=True)
            ]
        )

    def build_one(self, variant: Variant) -> Path:
        (built,) = self.build([variant])
        if isinstance(built, Rejected):
            raise built
        return built

    def build(self, variants: Sequence[Variant]) -> list[Path | Rejected]:
        """Each variant's executable, alone in a folder of its own, or why it has none."""
        folders = [self.replay.new_folder() for _ in variants]
        failures: dict[int, Rejected] = {}

        def attempt(index: int, work: Callable[..., None], *arguments: object) -> None:
            try:
                if index not in failures:
                    work(variants[index], folders[index], *arguments)
            except Rejected as rejection:
                failures[index] = rejection

        indices, numbers = range(len(variants)), range(len(self.project.units))
        with Parallel(self.jobs, backend="threading") as parallel:
            parallel(delayed(attempt)(i, self._compile, n) for i in indices for n in numbers)
            parallel(delayed(attempt)(i, self._link) for i in indices)
        for folder in folders:
            shutil.rmtree(folder / "parts", ignore_errors=True)
        return [failures.get(i) or self._executable(folders[i]) for i in indices]

    def _executable(self, folder: Path) -> Path:
        return folder / "bin" / Path(self.project.path).name

    def _compile(self, variant: Variant, folder: Path, number: int) -> None:
        treatment = variant.treatments[number]
        unit, stem = treatment.unit, folder / "parts" / str(number)
        stem.parent.mkdir(exist_ok=True)
        extra = ["-w", *variant.compile_extra(unit)]
        commands = steps.object_steps(treatment, f"{stem}.o", str(stem), extra)
        started = time.monotonic()
        self.replay.run(unit.call, commands, self._limits.get(unit))
        if not treatment.recipe:
            self._limits.setdefault(
                unit, Limits(_SLOWEST_COMPILE * (time.monotonic() - started) + 5)
            )

    def _link(self, variant: Variant, folder: Path) -> None:
        project, parts = self.project, folder / "parts"
        objects = {unit: str(parts / f"{n}.o") for n, unit in enumerate(project.units)}
        replaced, commands = {}, []
        for number, (argument, part) in enumerate(project.parts.items()):
            if isinstance(part, Archive):
                replaced[argument] = str(parts / f"lib{number}.a")
                members = [objects[unit] if unit else str(file) for file, unit in part.members]
                commands.append(["ar", "qcs", replaced[argument], *members])
            else:
                replaced[argument] = objects[part]
        executable = self._executable(folder)
        executable.parent.mkdir()
        link = project.link_step(replaced, executable) + variant.link_extra
        self.replay.run(project.link, [*commands, link])
