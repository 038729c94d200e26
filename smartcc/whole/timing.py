"""Timing a project's plan on the benchmarks or tests that allow it, and searching there."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from smartcc.errors import SmartccError
from smartcc.measure import scoring, statistics
from smartcc.measure.clock import Deadline
from smartcc.measure.harness import Harness
from smartcc.measure.statistics import Estimate
from smartcc.measure.workload import Workload
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.counting import Profile
from smartcc.rebuild.pgo import Profiles
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Link, Project
from smartcc.suites.running import Patience, SuiteRunner
from smartcc.suites.suite import BENCHMARK, Suite, case_command
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.trials import bench as benches
from smartcc.trials.bench import Bench
from smartcc.trials.meter import Meter, Turns
from smartcc.trials.trial import Binary
from smartcc.trials.workload_source import WorkloadSource
from smartcc.tune import finals, stages, verdict
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job
from smartcc.tune.preparation import Prepared
from smartcc.whole import blending, substitution
from smartcc.whole.layout import Layout
from smartcc.whole.learning import Learned
from smartcc.whole.substitution import Loads
from smartcc.whole.testing import Tested, Tests

_SHORTEST_TEST = 0.05  # seconds
_RUNS_IN_A_BUDGET, _MOST_TRIED, _MOST_TIMED = 40, 8, 4
# A test that does less in the project's code for each second is mostly a shell, or asleep.
_LEAST_WORK, _WORK_A_SECOND = 3e6, 2e7
_SHARE_TO_MEASURE = 0.1


@dataclass(frozen=True)
class TimedCase:
    """A test or benchmark that runs alone by this shell ``command``."""

    name: str
    kind: str
    command: str
    seconds: float


@dataclass(frozen=True)
class Timing:
    """The ``job`` has the ``cases`` as its workload, and the ``bench`` their links."""

    cases: list[TimedCase]
    job: Job
    bench: Bench

    @property
    def links(self) -> list[Link]:
        return self.bench.builder.project.links


def prepare(
    job: Job, layout: Layout, builder: Builder, tests: Tests, learned: Learned
) -> Timing | None:
    """None if nothing can be timed. May raise OutOfTime."""
    deadline, cases, used = job.budget.latest, list[TimedCase](), dict[Link, str]()
    job.progress.begin("looking for a test that can be timed", 0)
    room = job.budget.seconds / _RUNS_IN_A_BUDGET
    for case in _candidates(tests)[:_MOST_TRIED]:
        fits = case.seconds < room and len(cases) < _MOST_TIMED
        if not fits or (cases and case.kind != cases[0].kind):
            continue
        if busy := _links_kept_busy(job, layout, learned, tests.redirector, case, deadline):
            cases, used, room = [*cases, case], used | busy, room - case.seconds
    if not cases:
        return None
    links = sorted(used, key=lambda link: (link not in layout.outputs, link.is_library))
    is_whole = set(layout.project.links) == set(links) == set(layout.outputs)
    part = builder.part(Project(links, is_whole and layout.project.whole))
    workload = Workload(
        [used[links[0]]],
        layout.folder,
        [case.command for case in cases],
        may_round=job.workload.may_round,
        indirect=True,
        originals=[used[link] for link in links],
        weights=[1.0] * len(cases),
    )
    if not (harness := _harness(job, part, workload, deadline)):
        return None
    turns = Turns(harness, part.cores)
    source = WorkloadSource(turns, part.project, job.replay, deadline)
    assert learned.profile
    profiles = _OneProfile(part, source, learned.profile)
    bench = Bench(part, profiles, Meter(harness, scoring.speed(harness), turns))
    name = os.path.relpath(used[links[0]], layout.folder)
    return Timing(cases, replace(job, program=name, workload=harness.runner.workload), bench)


def measure(timing: Timing, plan: Plan) -> Estimate | None:
    """The plan beside stock. None if a run goes wrong, or the time is too short."""
    job, meter = timing.job, timing.bench.meter
    until = job.budget.latest.within(_SHARE_TO_MEASURE * job.budget.seconds)
    job.progress.begin("timing it beside stock", until.left)
    binary = Binary(timing.bench.builder.build(plan, job.budget.latest))
    fresh = finals.confirm(meter, binary, 1, until, job.budget.latest)
    samples = list(map(meter.score.combine, fresh))
    return statistics.estimate(samples, statistics.drift(samples)) if samples else None


def search(
    timing: Timing, layout: Layout, learned: Learned, recipe: Recipe, to_check: float
) -> stages.Searched | None:
    """From the project's recipe, with its profile, and leaving seconds ``to_check`` the winner."""
    job, project, scope = timing.job, timing.bench.builder.project, learned.scope
    options, inside = job.options, set(project.units)
    budget = replace(job.budget, seconds=job.budget.seconds - to_check)
    is_asked = (
        options.trials > 1 or options.allow - {knobs.ALLOWS_DIRECT_CALLS} or options.compilers
    )
    if not is_asked or budget.usual.left < _SHARE_TO_MEASURE * job.budget.seconds:
        return None
    scope = replace(
        scope,
        project=project,
        hot=[unit for unit in scope.hot if unit in inside],
        lto_links=[link for link in scope.lto_links if link in project.links],
    )
    # These would need another profile, and only the tests that are timed could give it.
    without = {name for name, knob in knobs.KNOBS[scope.family].items() if knob.early}
    without = without - {knobs.LEVEL, *options.allowed} | {knobs.CS_PGO}
    without |= {knobs.PGO, knobs.LTO}.difference(recipe.settings)
    without |= set() if project.whole else {knobs.NATIVE}
    options = replace(options, without=options.without | without)
    if not set(project.links) <= set(layout.outputs):  # the gain would be the tests' own
        options = replace(options, allow=options.allow - {knobs.MALLOC})
    others = (link for link in layout.project.links if link not in project.links)
    if options.compilers and (
        not set(project.links) <= set(layout.outputs) or any(inside & {*k.units} for k in others)
    ):
        job.progress.say("trying no other compiler, as what is timed shares units with other links")
        options = replace(options, compilers=())
    expert = Recipe(recipe.settings | options.allowed).without(*options.without)
    prepared = Prepared(timing.bench, scope, expert, learned.profile, {}, {})
    job = replace(job, options=options, budget=budget)
    searched = stages.search(job, prepared, Incumbent(scope.shared), [])
    verdict.learn(job, searched.run.tournament, searched.focus)
    return searched


def joined(plan: Plan, timing: Timing, winner: Plan) -> Plan:
    """The project's plan, with the winner's choices for what was timed."""
    units = timing.bench.builder.project.units
    return Plan(
        {**plan.recipes, **{unit: winner.recipe(unit) for unit in units}},
        {**plan.links, **{link: winner.choices(link) for link in timing.links}},
    )


class _OneProfile(Profiles):
    """Every recipe gets the project's."""

    @property
    def has_one_source(self) -> bool:
        return False

    def __init__(self, builder: Builder, source: WorkloadSource, profile: Profile) -> None:
        super().__init__(builder, source)
        self._profile = profile

    def record(self, recipe: Recipe, units: object, deadline: Deadline) -> Profile:
        return self._profile


def _candidates(tests: Tests) -> list[TimedCase]:
    """Benchmarks first, and then the longest. A suite that lists no tests is one case."""
    found = [case for each in tests.suites for case in _cases(each.suite, each)]
    found = [case for case in found if case.kind == BENCHMARK or case.seconds >= _SHORTEST_TEST]
    return sorted(found, key=lambda case: (case.kind != BENCHMARK, -case.seconds))


def _cases(suite: Suite, tested: Tested) -> Iterator[TimedCase]:
    variables = [*map("=".join, suite.variables.items())]
    whole = {suite.command: case_command(["sh", "-c", suite.command], suite.folder, variables)}
    run = tested.last or tested.first
    for name, command in (suite.cases or whole).items():
        if (
            name in (run.passed & tested.first.passed) - tested.flaky
            and not tested.runner.deselected
        ):
            yield TimedCase(name, suite.kind, command, run.seconds.get(name, 0.0))


def _links_kept_busy(
    job: Job, layout: Layout, learned: Learned, redirector: str, case: TimedCase, deadline: Deadline
) -> dict[Link, str]:
    """Those that it uses, with their places; none unless its time goes into the project's code."""
    replay, counters = job.replay, learned.counters
    loads, root = Loads(replay), replay.new_path()
    variables = substitution.variables(redirector, layout.places, counters.files, root)
    runner = SuiteRunner(Suite(case.command, layout.folder), os.environ, replay.new_folder())
    run = runner.run(variables | loads.variables, Patience(), deadline)
    counts = counters.take(case.kind, replay.new_path())
    parts = blending.parts_of(counts, next(iter(counters.files)).call, replay, deadline)
    least = 1 if case.kind == BENCHMARK else max(_LEAST_WORK, _WORK_A_SECOND * case.seconds)
    if run.status or sum(part.work for part in parts) < least:
        return {}
    return {
        layout.places[path]: path for path in sorted(loads.paths(root)) if path in layout.places
    }


def _harness(job: Job, builder: Builder, workload: Workload, deadline: Deadline) -> Harness | None:
    """One that writes files, or prints what varies, runs alone and is judged by its exit status."""
    stock, cause = builder.stock(deadline), None
    for each in (workload, replace(workload, prepare="true", check="true")):
        try:
            return benches.calibrate(
                each, builder.project, job.replay, stock, job.options.timing, deadline
            )
        except SmartccError as error:
            cause = error
    job.progress.say(f"nothing is timed, as {str(cause).rpartition('; ')[0]}")
    return None
