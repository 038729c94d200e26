"""What came of a ``tune``."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from smartcc.link import allocators
from smartcc.measure import builds, verdicts
from smartcc.measure.clock import Deadline
from smartcc.measure.harness import SOLO
from smartcc.measure.scoring import Sizes, size_of
from smartcc.measure.statistics import NO_CHANGE, Estimate
from smartcc.rebuild.counting import Profile
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Link
from smartcc.store.reports import Reports
from smartcc.store.settings.keys import LOCK_FILE
from smartcc.store.settings.lookup import nearest
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit
from smartcc.tune import sizes, storing, time_shares, unreached
from smartcc.tune.earlier import Review
from smartcc.tune.finding import Found, Output
from smartcc.tune.job import Job
from smartcc.tune.judging import Timing
from smartcc.tune.layout import source_of
from smartcc.tune.profiling import Profiled
from smartcc.tune.recommending import Recommendation
from smartcc.tune.runs.workload import WorkloadRun
from smartcc.tune.safe_plan import Accepted
from smartcc.tune.search import summary
from smartcc.tune.search.stages import Searched

Basis = list[tuple[str, str, list[str], str]]  # a unit's key, folder, inputs and their digest


@dataclass
class Report:
    """The outcome of a tune.

    ``adopted`` has the paths with a new result. If there is none, ``review`` says what became of
    the earlier ones, and for a whole project ``refusal`` is a clause that says why.
    ``refused_as`` is the verdict on a build that was refused for its speed.
    """

    job: Job
    found: Found
    profiled: Profiled | None = None
    searched: Searched | None = None
    accepted: Accepted | None = None
    adopted: list[str] = field(default_factory=list)
    review: Review = field(default_factory=Review)
    refusal: str = ""
    refused_as: str = ""

    @property
    def profile(self) -> Profile | None:
        if self.searched and self.found.workload:  # another compiler has its own
            return self.searched.entrant.prepared.profile
        return self.profiled.profile if self.profiled else None

    @property
    def plan(self) -> Plan:
        return self.accepted.candidate.plan if self.accepted else Plan()

    @property
    def recipes(self) -> dict[str, Recipe]:
        return {unit.original.path: recipe for unit, recipe in self.plan.recipes.items()}

    @property
    def timings(self) -> list[Timing]:
        return self.accepted.timings if self.accepted else []

    @property
    def estimate(self) -> Estimate | None:
        """The one figure that stands for the result, if it has one that means something."""
        if self.found.workload:
            return self.timings[0].overall if self.timings else NO_CHANGE
        return next((each.overall for each in self.timings if each.overall.is_informative), None)

    @property
    def verdict(self) -> str:
        if not self.accepted and self.refused_as:
            return self.refused_as
        return verdicts.of(self.estimate if self.accepted or self.settled else None)

    @property
    def sizes(self) -> Sizes | None:
        """The code and data of a workload's files, or else of the outputs that were adopted."""
        if workload := self.found.workload:
            return Sizes(size_of(workload.harness.stock), size_of(self.executable))
        if not (self.accepted and self.profiled):
            return None
        outputs = (each for each in self.found.outputs if each.path in self.adopted)
        return sizes.of_outputs(outputs, self.accepted.candidate, self.profiled.builder.builder)

    @property
    def time_in(self) -> dict[str, float] | None:
        """The shares of stock's time, or None if too little was sampled."""
        return time_shares.as_json(self.profiled.times) if self.profiled else None

    @property
    def advice(self) -> list[Recommendation]:
        """What the user could allow. A search's measurement comes before an estimate."""
        measured = self.searched.advice if self.searched else {}
        earlier = self.profiled.recommended if self.profiled else []
        found = [Recommendation(word, each) for word, each in measured.items() if each]
        return found + [each for each in earlier if each.word not in measured]

    def links_with(self, choice: str) -> list[Link]:
        """The links of the adopted outputs that have this choice."""
        links = (k for each in self.found.outputs if each.path in self.adopted for k in each.links)
        having = {k.host or k for k, each in self.plan.links.items() if choice in each.settings}
        return [link for link in links if link in having]

    @property
    def added_libraries(self) -> list[str]:
        """The shared libraries that the programs need for their new allocator."""
        if not (self.accepted and self.profiled):
            return []
        builder, files = self.profiled.builder.builder, self.accepted.candidate.files
        unlimited = Deadline(self.job.replay.clock)  # stock is at hand
        pairs = (
            (builder.stock_file(k, unlimited), files[k]) for k in self.links_with(knobs.MALLOC)
        )
        added = (allocators.libraries_added(*map(Path.read_bytes, pair)) for pair in pairs)
        return sorted({name for each in added for name in each})

    @property
    def settled(self) -> bool:
        """False if the budget ran out before a search could tell."""
        return not self.searched or self.searched.settled

    @property
    def compiler(self) -> str | None:
        scope = self.accepted.candidate.scope if self.accepted else None
        scope = scope or (self.searched.scope if self.searched else None)
        unit = scope.leading_unit if scope else next(iter(self.found.outputs[0].units), None)
        return unit.compiler.label if unit else None

    @property
    def executable(self) -> Path:
        """The main file of a workload's best build, which lasts as long as the scratch folder."""
        assert self.found.workload
        if not self.accepted:
            return self.found.workload.harness.stock
        files = [self.accepted.candidate.files[link] for link in self.found.project.links]
        return builds.join(files, self.job.replay.new_folder())

    @property
    def basis(self) -> Basis:
        """The hot units that a search's result rests on."""
        assert self.searched
        builder = self.searched.entrant.prepared.bench.builder
        return [
            (
                unit.original.digest(),
                unit.original.call.folder,
                storing.inputs_of(builder, unit),
                builder.sources[unit].content,
            )
            for unit in self.searched.scope.hot
        ]

    @property
    def sources(self) -> list[tuple[str, str]]:
        """The kind and the command of each run that was learned from."""
        if run := self.found.workload:
            return [(run.kind, command) for command in self.job.workload.commands]
        return [(run.kind, run.command) for run in self.found.runs if run.parts]

    @property
    def left_out(self) -> list[tuple[str, str]]:
        """The tests that check nothing, each with the reason."""
        return list(dict.fromkeys(pair for run in self.found.runs for pair in run.left_out()))

    @property
    def outputs(self) -> list[dict[str, Any]]:
        return [
            {
                "path": part.path,
                "adopted": output.path in self.adopted,
                "coverage": round(self._coverage_of(part.units), 3),
            }
            for output in self.found.outputs
            for part in [Output(k.path, [k], k.units) for k in output.links] or [output]
        ]

    @property
    def unchecked(self) -> list[str]:
        """The tuned outputs that no run has checked.

        A library counts as checked if each of its tuned sources is in some link that was.
        """
        links = {link for run in self.found.runs for link in run.checked}
        sources = {source_of(unit) for link in links for unit in link.units}

        def is_checked(output: Output) -> bool:
            if output.links and (output.links[0] in links or not output.links[0].is_library):
                return output.links[0] in links
            return sources.issuperset(source_of(u) for u in output.units if self.plan.recipe(u))

        outputs = (each for each in self.found.outputs if each.path in self.adopted)
        return [each.path for each in outputs if not is_checked(each)]

    @property
    def summary(self) -> str:
        """One line on the outcome, for the background worker's log."""
        names = ", ".join(map(os.path.basename, self.review.withdrawn))
        return self._gain() + (f"; the earlier result of {names} is withdrawn" if names else "")

    def _gain(self) -> str:
        if self.found.workload:
            if not self.adopted:
                return f"no gain was confirmed in {self.job.progress.trials} trials"
            return f"later builds are tuned, with a speed-up of {self.estimate}"
        if not self.adopted:
            return f"nothing was adopted, as {self.refusal}"
        tuned = f"{len(self.adopted)} of {len(self.found.outputs)} outputs are tuned"
        if self.estimate:
            return f"{tuned}; the speed-up of what was timed is {self.estimate}"
        return f"{tuned}; the speed was not measured"

    def obstacles(self) -> Iterator[str]:
        """What keeps later builds from using the result."""
        if lock := nearest(LOCK_FILE, *dict.fromkeys(map(os.path.dirname, self.recipes))):
            yield f"{lock} comes before this result; run `smartcc lock` in its folder first."
        if self.accepted and self.accepted.candidate.builder.sources.were_edited:
            yield "Sources were saved meanwhile; the result is for the code as it was before."

    def as_json(self) -> dict[str, Any]:
        profile, estimate, workload = self.profile, self.estimate, self.found.workload
        data = {
            "adopted": bool(self.adopted),
            "verdict": self.verdict,
            **(estimate.as_json() if estimate else {"speedup": None, "interval": None}),
            "timing": workload.harness.method if workload else SOLO if estimate else None,
            "outputs": self.outputs,
            "unchecked": self.unchecked,
            "withdrawn": sorted(self.review.withdrawn),
            "learned_from": [{"kind": kind, "command": text} for kind, text in self.sources],
            "left_out": [{"test": name, "reason": reason} for name, reason in self.left_out],
            "compiler": self.compiler,
            "recipes": {source: recipe.as_json() for source, recipe in self.recipes.items()},
            "link": {n: v for each in self.plan.links.values() for n, v in each.settings.items()},
            "coverage": profile and round(profile.coverage, 3),
            "branch_coverage": profile and round(profile.branches, 3),
            "time_in": self.time_in,
            "advice": [each.as_json() for each in self.advice],
        }
        if workload and self.searched:
            return (
                data | {"workloads": self._workloads()} | summary.as_json(self.searched, estimate)
            )
        timing = next((each for each in self.timings if each.overall is estimate), None)
        return data | {
            "timed": timed_names(timing) if timing else [],
            "libraries": self.added_libraries,
            "refusal": self.refusal or None,
            "test_seconds": round(self.found.test_seconds, 2),
        }

    def keep_for_the_page(self) -> None:
        """Store the report for ``smartcc report``, and for tuning a program that shares code."""
        job, reports = self.job, Reports(self.job.replay.home)
        if self.found.workload:
            facts: dict[str, object] = {
                "workload": str(job.workload),
                "why_pinned": self.review.why_pinned,
                "replay": not self.found.project.root and job.workload.as_json(),
            }
            reports.record(self.found.project.path, self.as_json() | facts)
        elif self.profiled and self.profile:
            parts = {each.path: each.units for each in self.found.outputs}
            missed = unreached.in_each(parts, self.profile, job.replay)
            kept = self.profiled.scope.shared.programs
            for row in (each for each in self.outputs if each["path"] not in kept):
                facts = {"folder": job.workload.folder, "sources": self.sources}
                facts |= {"time_in": self.time_in, "advice": [a.as_json() for a in self.advice]}
                facts |= {"coverage": row["coverage"], "unreached": missed[row["path"]]}
                reports.record(row["path"], reports.of(row["path"]) | {"project": facts})

    def _coverage_of(self, units: list[Unit]) -> float:
        if not self.profile:
            return 0.0
        originals = {unit.original for unit in units}
        return self.profile.coverage_of(
            [u for u in self.profile.functions if u.original in originals]
        )

    def _workloads(self) -> list[dict[str, Any]]:
        figures, rows = {each.run: each.each for each in self.timings}, []
        for run in (each for each in self.found.runs if isinstance(each, WorkloadRun)):
            found = figures.get(run, {})
            for command in run.as_workload().commands:
                row = {"command": command, "holdout": not run.teaches}
                cases = {c: e.as_json() for (name, c), e in found.items() if c and name == command}
                row |= found.get((command, ""), NO_CHANGE).as_json()
                rows.append(row | ({"cases": cases} if cases else {}))
        return rows


def timed_names(timing: Timing) -> list[str]:
    """Return the commands or benchmarks that the overall figure covers."""
    names = [name for name, case in timing.each if not case]
    return names if timing.run.is_real_use else names[:1]
