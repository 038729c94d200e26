"""Setting up a search: on a workload, on a suite of tests, or for another compiler."""

from __future__ import annotations

import copy
import os
from dataclasses import dataclass, replace

from smartcc.errors import SmartccError
from smartcc.measure import scoring
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.expected import PASSING_LINES
from smartcc.measure.google_benchmark import GoogleBenchmark
from smartcc.measure.harness import SOLO, Harness
from smartcc.measure.workload import Workload
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.counting import Profile
from smartcc.rebuild.pgo import Profiles
from smartcc.rebuild.project import Project
from smartcc.rebuild.scope import Scope
from smartcc.rebuild.shared import ONLY_OTHERS, Shared
from smartcc.rebuild.trials import bench as benches
from smartcc.rebuild.trials.bench import Bench
from smartcc.rebuild.trials.meter import Meter, Turns
from smartcc.rebuild.trials.workload_source import WorkloadSource
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit
from smartcc.tune import estimates, scoping
from smartcc.tune.finding import Found
from smartcc.tune.job import Job
from smartcc.tune.profiling import Profiled
from smartcc.tune.search import other_programs
from smartcc.tune.search.allocator import Allocator
from smartcc.tune.strategies.options import Options

_MOST_SHOWN = 3
_LEAST_SHARE_TO_SEARCH = 0.1  # of the budget


@dataclass(frozen=True)
class Prepared:
    """What a search starts from.

    ``expert`` is the first recipe, if the strategy has one, and ``profile`` is the profile for it.
    Without a profile, the hot units' ``shares`` of the time say what runs. ``failed`` has the
    choices that are known not to work, each with the reason.
    """

    bench: Bench
    scope: Scope
    expert: Recipe | None
    profile: Profile | None
    shares: dict[Unit, float]
    failed: dict[str, str]
    allocator: Allocator | None = None

    def with_allocator(self, allocator: Allocator | None) -> Prepared:
        scope = replace(self.scope, allocator=allocator.name if allocator else "")
        return replace(self, scope=scope, allocator=allocator)


def on_the_workload(job: Job, profiled: Profiled) -> Prepared:
    assert profiled.bench
    bench, profile = profiled.bench, profiled.profile
    _tell(job, bench.meter.harness, profiled.scope.shared)
    if profile and profiled.expert and other_programs.go_wrong(job, profiled.scope, profile):
        bench = replace(bench, profiles=bench.profiles.weighted(ONLY_OTHERS, job.budget.latest))
        profile = bench.profiles.record(profiled.expert, profiled.scope.hot, job.budget.latest)
    return Prepared(
        bench, profiled.scope, profiled.expert, profile, profiled.shares, profiled.failed
    )


def on_a_suite(
    job: Job, found: Found, profiled: Profiled, recipe: Recipe, to_judge: float
) -> tuple[Job, Prepared] | None:
    """Prepare a search on a suite, from the recipe that has passed.

    Benchmarks are preferred to tests.
    """
    runs = sorted(found.runs, key=lambda each: not each.is_real_use)
    run, workload = next(((r, w) for r in runs if (w := r.as_workload())), (None, None))
    if not (run and workload):
        job.progress.say("there is no search, as no benchmark or test can be timed often enough")
        return None
    if job.budget.usual.left - to_judge < _LEAST_SHARE_TO_SEARCH * job.budget.seconds:
        job.progress.say("there is no search, as the budget is spent")
        return None
    links = [link for link in found.project.links if link in run.checked]
    links.sort(key=lambda link: (link not in found.shipped, link.is_library))
    project = Project(links, found.project.whole and set(links) == set(found.project.links))
    scope = _scope_within(profiled.scope, project, found)
    workload = replace(workload, originals=[link.found_at for link in links])
    if not (scope.hot and (bench := _bench(job, profiled, project, workload))):
        return None
    options = _options_within(job, scope, recipe, found)
    expert = Recipe(recipe.settings | options.allowed).without(*options.without)
    name, repeated = os.path.relpath(links[0].path), bench.meter.harness.runner.workload
    job = replace(job, program=name, workload=repeated, options=options)
    return job, Prepared(bench, scope, expert, profiled.profile, {}, {})


def _scope_within(scope: Scope, project: Project, found: Found) -> Scope:
    """Narrow the scope to this project.

    A unit keeps its safe recipe if it is part of an output that no run has checked.
    """
    checked, inside = {link for run in found.runs for link in run.checked}, set(project.units)
    unchecked = {unit for link in found.shipped if link not in checked for unit in link.units}
    running = [unit for unit in scope.hot if unit in inside]
    return replace(
        scope,
        project=project,
        hot=[unit for unit in running if unit not in unchecked],
        warm=[unit for unit in running if unit in unchecked],
        lto_links=[link for link in scope.lto_links if link in project.links],
    )


def _options_within(job: Job, scope: Scope, recipe: Recipe, found: Found) -> Options:
    options, project = job.options, scope.project
    # These would need another profile, and a recording cannot be repeated for it.
    without = {name for name, knob in knobs.KNOBS[scope.family].items() if knob.early}
    without -= {knobs.LEVEL, *options.allowed}
    without |= {knobs.PGO, knobs.LTO}.difference(recipe.settings)
    is_all_shipped = set(project.links) <= set(found.shipped)
    if not (project.whole and is_all_shipped):
        without.add(knobs.NATIVE)
    options = replace(options, without=options.without | without)
    if not is_all_shipped:  # the gain would be the tests' own
        options = replace(options, allow=options.allow - {knobs.MALLOC, knobs.ALLOWS_HUGE_PAGES})
    others = {u for link in found.project.links if link not in project.links for u in link.units}
    if options.compilers and not (is_all_shipped and others.isdisjoint(project.units)):
        job.progress.say("trying no other compiler, as what is timed shares units with other links")
        options = replace(options, compilers=())
    return options


def _bench(job: Job, profiled: Profiled, project: Project, workload: Workload) -> Bench | None:
    """Set up a bench for a suite, or return None if the suite cannot load other builds.

    Trials are too many to swap into the tree, so each run must be seen to load its build.
    """
    builder, deadline = profiled.builder.builder.part(project), job.budget.latest
    try:
        stock = builder.stock(deadline)
        harness = benches.calibrate(workload, project, job.replay, stock, SOLO, deadline)
    except SmartccError:
        job.progress.say("there is no search, as the tests cannot be made to load other builds")
        return None
    turns, profiles = Turns(harness, builder.cores), copy.copy(profiled.profiles)
    profiles.source = WorkloadSource(turns, project, job.replay, deadline)
    return Bench(builder, profiles, Meter(harness, scoring.speed(harness), turns))


def prepare_second_compiler(
    job: Job, own: Prepared, builder: Builder, units: list[Unit], deadline: Deadline
) -> Prepared:
    """Prepare for another compiler, which may build these ``units``. It needs its own profile."""
    meter, failed, profile = own.bench.meter, {}, None
    profiles = Profiles(builder, own.bench.profiles.source)
    scope = scoping.widest_scope(job, builder, Shared(), deadline, units)
    units = [unit for unit in units if unit in scope.hot and not scope.guards[unit].no_lto]
    hot = sorted(units, key=lambda unit: -builder.costs.of([unit]))
    scope = replace(scope, hot=hot, allocator=own.scope.allocator, can_order_passes=False)
    expert = scoping.expert_recipe(job, scope) if hot and scope.lto_links else None
    if expert and knobs.PGO in expert.settings:
        to_build = estimates.seconds_to_compile(builder, hot)
        job.progress.begin(
            f"building with {builder.project.second_compiler} and counters", to_build
        )
        try:
            profile = profiles.record(expert, hot, deadline)
            running = [unit for unit in hot if unit in profile.own]
            scope = replace(scope, hot=running, partly_run=profile.partly_run)
        except Rejected as rejection:
            failed[knobs.PGO] = f"its build with counters {rejection}"
    return Prepared(
        Bench(builder, profiles, meter), scope, expert, profile, {}, failed, own.allocator
    )


def _tell(job: Job, harness: Harness, shared: Shared) -> None:
    say = job.progress.say
    for other in shared.programs:
        say(
            f"units shared with {other} keep their recipes, and get the profiles of both; "
            f"to search them too, run: smartcc kd forget {other}"
        )
    if scoring.is_mostly_start_up(harness):
        say("the workload is so short that start-up hides any gain; give it more input")
    if isinstance(harness.figure, GoogleBenchmark):
        say("scoring by Google Benchmark's own times, with all cases alike")
    if lines := harness.check.left_out:
        shown = "; ".join(map(_quoted, lines[:_MOST_SHOWN]))
        more = f", and {len(lines) - _MOST_SHOWN} more lines" if lines[_MOST_SHOWN:] else ""
        say(f"times and what varies with stock are left out of the comparison: {shown}{more}")
    if harness.check.checks_nothing:
        say(
            "the workload has no output that repeats, so results are not checked beyond its exit "
            "status; have it print them or write them to {out}, or give --check or --test"
        )
    say(f"stock takes {harness.seconds:.3f} s, and gets {harness.method} timing")


def _quoted(line: bytes) -> str:
    text = line.decode(errors="replace")[:60]
    return text if line == PASSING_LINES else f"`{text}`"
