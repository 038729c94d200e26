"""From a project's suites and recordings to one profile, and to the units that it is good for."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from smartcc.kd.recordings import Recording
from smartcc.measure.clock import Deadline
from smartcc.rebuild import counting
from smartcc.rebuild.counting import Profile
from smartcc.rebuild.project import Link, Project
from smartcc.rebuild.scope import Scope
from smartcc.rebuild.shared import Shared
from smartcc.toolchain.unit import Unit
from smartcc.tune import estimates, limits, preparation
from smartcc.tune.job import Job
from smartcc.whole import blending
from smartcc.whole.blending import RECORDING, Counts, Part
from smartcc.whole.building import LinkBuilder
from smartcc.whole.counters import GROUPS, Counters
from smartcc.whole.layout import Layout, source_of
from smartcc.whole.testing import Tests

# With less of both, the runs have done little more than start the program.
_ENOUGH_WORK, _ENOUGH_COVERAGE = 1_000_000, 1 / 3


@dataclass(frozen=True)
class Learned:
    """The ``scope`` has the units that ran. ``kinds`` are of the runs that counted anything."""

    scope: Scope
    counters: Counters
    profile: Profile | None
    work: int
    kinds: list[str]

    @property
    def is_enough(self) -> bool:
        if not (self.profile and self.scope.hot):
            return False
        return self.work >= _ENOUGH_WORK or self.profile.coverage >= _ENOUGH_COVERAGE


def widest_scope(
    job: Job,
    layout: Layout,
    builder: LinkBuilder,
    shared: Shared,
    links: Sequence[Link],
    deadline: Deadline,
) -> Scope:
    """For these links. The tests' own code stays as it is."""
    ours, part = set(layout.units), builder.builder.part(Project([*links], layout.project.whole))
    units = [unit for unit in part.project.units if unit in ours]
    scope = preparation.widest_scope(job, part, shared, deadline, units)
    return replace(scope, lto_links=[link for link in scope.lto_links if link in layout.outputs])


def learn(
    job: Job,
    layout: Layout,
    builder: LinkBuilder,
    shared: Shared,
    tests: Tests,
    recordings: Sequence[Recording],
    deadline: Deadline,
) -> Learned:
    replay, links = job.replay, _within_reach(layout, tests, recordings)
    scope = widest_scope(job, layout, builder, shared, links, deadline)
    copies = {copy: unit for copy, unit in layout.copies.items() if unit in scope.hot}
    for copy, unit in copies.items():
        builder.builder.objects.guard_like(copy, unit)
    units = {*scope.hot, *copies}
    job.progress.begin(
        "building with counters", estimates.seconds_to_compile(builder.builder, [*units])
    )
    macros, folder = [f"-DGROUPS={GROUPS}"], replay.new_path()
    counters = Counters.build(builder, links, units, folder, macros, deadline)
    for link, fault in counters.faults.items():
        job.progress.say(f"leaving {os.path.relpath(link.path)} out, as with counters it {fault}")
    layout.keep(counters.files)
    runs = [
        Counts(RECORDING, each.counts(replay.home), each.sources, each.functions)
        for each in recordings
    ]
    for tested in tests.suites:
        tested.with_counters = tests.run(tested, counters.files, "with counters", deadline)
        runs += counters.take(tested.suite.kind, replay.new_path())
    job.progress.begin("weighing the counts", 0)
    parts = blending.parts_of(runs, links[0].call, replay, deadline)
    profile = _profile(job, parts, counters, set(scope.hot), shared, deadline)
    running = [unit for unit in scope.hot if profile and unit in profile.own]
    outputs = Project([link for link in links if link in layout.outputs])
    wanted = replace(scope, project=outputs, hot=running)
    limits.tell(wanted, lambda name: name not in job.options.forbidden, job.progress.say)
    scope = replace(
        scope,
        project=Project([*counters.files], layout.project.whole),
        hot=running,
        partly_run=frozenset(running),
        lto_links=[k for k in scope.lto_links if _is_worth_lto(k, layout, tests, recordings)],
    )
    kinds = list(dict.fromkeys(part.kind for part in parts))
    return Learned(scope, counters, profile, sum(part.work for part in parts), kinds)


def _profile(
    job: Job,
    parts: list[Part],
    counters: Counters,
    ours: set[Unit],
    shared: Shared,
    deadline: Deadline,
) -> Profile | None:
    """The tests' own copies get theirs too, but have no part in its coverage."""
    if not parts:
        return None
    objects = counters.objects
    folder = blending.blend(parts, objects, job.replay, deadline)
    counted = counting.read(objects, folder, job.replay, deadline)
    if not counted[2][0]:
        return None
    profile = Profile.of(counted, [*objects], shared, job.replay, deadline)
    return replace(profile, coverage=profile.coverage_of(ours))


def _within_reach(layout: Layout, tests: Tests, recordings: Sequence[Recording]) -> list[Link]:
    """The links that have any source which may have run."""
    links = layout.project.links
    ran = {source_of(unit) for link in _loaded(layout, tests) for unit in link.units}
    ran.update(source for each in recordings for source in each.sources.values())
    return [link for link in links if not ran.isdisjoint(map(source_of, link.units))]


def _loaded(layout: Layout, tests: Tests) -> set[Link]:
    return {layout.places[p] for each in tests.suites for p in each.loaded if p in layout.places}


def _is_worth_lto(
    link: Link, layout: Layout, tests: Tests, recordings: Sequence[Recording]
) -> bool:
    """A program that never ran may be only a tool of the build, with a copy of a whole library."""
    is_run = link in _loaded(layout, tests) or any(link.path in r.outputs for r in recordings)
    return link.is_library or is_run or bool(layout.is_installed(link))
