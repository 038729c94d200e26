"""Building a project in scratch with a recipe for each unit, by the driver's own commands."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from joblib import Parallel, delayed

from smartcc.measure import builds
from smartcc.measure.cores import Cores
from smartcc.measure.timing import Rejected
from smartcc.rebuild.objects import Objects
from smartcc.rebuild.project import Archive, Link, Project
from smartcc.rebuild.replay import BUILD_FAILED, Replay
from smartcc.rebuild.scope import Scope
from smartcc.toolchain import steps
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit

Candidate = tuple[Recipe, ...]  # one for each of the project's units
Profiles = Mapping[Unit, Path]
_MANY_BUILDS = 20
_STRIPPING = ("-s", "-Wl,-s", "-Wl,--strip-all")


@dataclass(frozen=True)
class Extras:
    """What a build needs besides its recipes. Builds of a lower ``rank`` get cores first."""

    profiles: Profiles = field(default_factory=dict)
    compile_flags: Mapping[Unit, list[str]] = field(default_factory=dict)
    link_flags: Sequence[str] = ()
    keep_symbols: bool = False
    rank: int = 0


class Builder:
    """Any number of threads may build at once; together they keep to ``jobs`` cores."""

    def __init__(self, project: Project, replay: Replay, jobs: int) -> None:
        self.project, self.replay, self.cores = project, replay, Cores(jobs)
        self.scope, self.objects = Scope(project.units), Objects(replay, self.cores)
        self.stock: Candidate = (STOCK,) * len(project.units)
        self._stock_messages: dict[Link, int] = {}
        self._opts = {
            unit: replay.tools_of(unit.call).llvm_tool(unit.compiler, "opt")
            for unit in project.units
        }

    @property
    def leading_unit(self) -> Unit:
        """Its compiler family is the one whose choices are searched."""
        return (self.scope.searched or self.project.units)[0]

    @property
    def seconds_to_build(self) -> float:
        """Roughly what one trial takes on one core. A recipe compiles more slowly than stock."""
        return 1.5 * sum(self.objects.stock_seconds[unit] for unit in self.scope.searched) + 0.2

    @property
    def is_slow(self) -> bool:
        """Whether the budget holds only a few builds."""
        return self.seconds_to_build * _MANY_BUILDS > self.replay.clock.seconds

    def candidate(self, recipe: Recipe) -> Candidate:
        return self.within_scope([recipe] * len(self.project.units))

    def within_scope(self, recipes: Iterable[Recipe]) -> Candidate:
        """As much of its recipe as each unit can take, and may."""
        family, fitted = self.leading_unit.compiler.family, []
        for unit, recipe in zip(self.project.units, recipes, strict=True):
            recipe = recipe if self._opts[unit] else Recipe(recipe.settings)
            fitted.append(
                self.scope.recipe(unit, recipe if unit.compiler.family == family else STOCK)
            )
        return tuple(fitted)

    def link_recipe(self, link: Link, candidate: Candidate) -> Recipe:
        recipes = dict(zip(self.project.units, candidate, strict=True))
        return steps.link_recipe([recipes[unit] for unit in link.units])

    def build(self, candidate: Candidate, extras: Extras | None = None) -> Path:
        """The main file of a new build. Raises Rejected if there is none."""
        extras, parts = extras or Extras(), self.replay.new_folder()
        try:
            objects = self.compile(candidate, extras, parts)
            main = self.replay.new_folder() / Path(self.project.links[0].found_at).name
            for number, link in enumerate(self.project.links):
                recipe = self.link_recipe(link, candidate)
                self._link(link, recipe, objects, builds.path_of(main, number), extras)
        finally:
            shutil.rmtree(parts, ignore_errors=True)
        return main

    def compile(self, candidate: Candidate, extras: Extras, folder: Path) -> dict[Unit, Path]:
        objects = {unit: folder / f"{number}.o" for number, unit in enumerate(self.project.units)}
        failures: list[Rejected] = []

        def place(unit: Unit, recipe: Recipe) -> None:
            """A failure is noted rather than raised, so that no compile outlives its build."""
            profile = str(extras.profiles.get(unit, ""))
            treatment = Treatment(unit, recipe, profile, self._opts[unit])
            # LTO ignores an object's machine code, so only an archiver has any use for it here.
            treatment.fat = unit in self.project.archived
            try:
                if not failures:
                    flags = extras.compile_flags.get(unit, ())
                    self.objects.place(treatment, flags, objects[unit], extras.rank)
            except Rejected as rejection:
                failures.append(rejection)

        # The slowest start first, and spare threads keep the build's place in the line for cores.
        seconds = self.objects.stock_seconds
        work = sorted(zip(objects, candidate, strict=True), key=lambda w: -seconds.get(w[0], 0))
        Parallel(min(2 * self.cores.count, len(work)), backend="threading")(
            delayed(place)(*each) for each in work
        )
        if failures:
            raise failures[0]
        return objects

    def _link(
        self, link: Link, recipe: Recipe, objects: dict[Unit, Path], output: Path, extras: Extras
    ) -> None:
        folder, replaced, commands = self.replay.new_folder(), {}, []
        for number, (argument, part) in enumerate(link.parts.items()):
            if isinstance(part, Archive):
                replaced[argument] = str(folder / f"lib{number}.a")
                members = [str(objects[unit] if unit else file) for file, unit in part.members]
                commands.append(["ar", "qcs", replaced[argument], *members])
            else:
                replaced[argument] = str(objects[part])
        step = [*link.step(replaced, output, recipe), *extras.link_flags]
        commands.append([w for w in step if not (extras.keep_symbols and w in _STRIPPING)])
        limits = self.objects.limits(link.units) if recipe else None
        try:
            with self.cores.take(rank=extras.rank):
                messages = self.replay.run(link.call, commands, limits).count(b"\n")
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        # Links that smartcc does not see would show what LTO has to say about these objects.
        if messages > self._stock_messages.setdefault(link, messages) and recipe:
            raise Rejected(BUILD_FAILED, "drew warnings from the link")
