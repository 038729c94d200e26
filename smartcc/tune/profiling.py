"""The second stage: build stock as the baseline of every run, and take the profile."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from smartcc.measure import scoring
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild import counting
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.counting import Profile
from smartcc.rebuild.pgo import NO_PROFILE, Profiles
from smartcc.rebuild.scope import Scope
from smartcc.rebuild.shared import Shared
from smartcc.rebuild.trials import profiler
from smartcc.rebuild.trials.bench import Bench
from smartcc.rebuild.trials.meter import Meter, Turns
from smartcc.rebuild.trials.workload_source import WorkloadSource
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Unit
from smartcc.tune import blending, estimates, limits, link_choices, recommending, sampling, scoping
from smartcc.tune import incumbent as incumbents
from smartcc.tune.building import LinkBuilder
from smartcc.tune.counters import GROUPS, Counters
from smartcc.tune.finding import Found
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job
from smartcc.tune.recommending import Recommendation
from smartcc.tune.time_shares import Times

_SHARE_FOR_SAMPLING = 0.03


@dataclass(frozen=True)
class Profiled:
    """The result of the profiling stage.

    The ``scope`` has the units that ran, and ``expert`` is the recipe to try first, if any.
    ``failed`` has the choices that are known not to work, each with the reason. A workload has a
    ``bench``. If it gave no ``profile``, the units' ``shares`` of its time say which ones run.
    ``times`` says where stock's time goes, and ``recommended`` what the user could allow for it.
    """

    builder: LinkBuilder
    incumbent: Incumbent
    scope: Scope
    expert: Recipe | None
    profiles: Profiles
    profile: Profile | None
    bench: Bench | None = None
    failed: dict[str, str] = field(default_factory=dict)
    shares: dict[Unit, float] = field(default_factory=dict)
    times: Times = field(default_factory=dict)
    recommended: list[Recommendation] = field(default_factory=list)


def profile(job: Job, found: Found) -> Profiled:
    reached = found.units
    link_choices.add_unreached_programs(job, found)
    deadline, project = job.budget.latest, found.project
    whole = Builder(project, job.replay, job.options.jobs, job.room)
    builder = LinkBuilder(whole, job.options.allowed)
    incumbent = incumbents.find(
        project, job.replay, job.connection, has_no_workload=not found.workload
    )
    shared = incumbent.shared.freed(project.units)
    scope = scoping.widest_scope(job, whole, shared, deadline, reached)
    scope = replace(scope, lto_links=[link for link in scope.lto_links if link in found.worth_lto])
    expert = (
        scoping.expert_recipe(job, scope) if job.starts_with_pgo_and_lto and scope.hot else None
    )
    recipes = scope.plan(expert).recipes if expert else {}
    counted = [unit for unit in scope.hot if knobs.PGO in recipes.get(unit, STOCK).settings]
    if found.workload:
        estimates.require_a_result(job, whole, scope, expert, found.workload.harness.seconds)
    _set_baseline(job, found, builder)
    profiles, bench = _profiles_and_bench(job, found, builder, shared)
    done = Profiled(builder, incumbent, scope, expert, profiles, None, bench)
    try:
        # Without a workload, only counts can tell which units run, even if no profile is wanted.
        if expert and (units := counted if bench else scope.hot):
            job.progress.begin("building with counters", estimates.seconds_to_compile(whole, units))
            done = replace(done, profile=profiles.record(expert, units, deadline))
    except Rejected as rejection:
        done.failed[knobs.PGO] = f"the build with counters {rejection}"
        job.progress.say(f"going on without {knobs.PGO}, as {done.failed[knobs.PGO]}")
    if done.profile and not found.workload:  # a test program that never ran is of no more use
        needed = {*found.shipped, *(link for run in found.runs for link in run.links)}
        found.leave_out([link for link in found.project.links if link not in needed])
    done = _narrowed(job, found, done, counted if bench else scope.hot)
    done = _with_link_choices(job, found, done)
    told = [link for link in found.shipped if link in found.worth_lto]
    shipped = replace(done.scope, project=replace(project, links=told))
    limits.tell(shipped, lambda name: name not in job.options.forbidden, job.progress.say)
    return done


def find_hot_units(job: Job, bench: Bench, deadline: Deadline) -> dict[Unit, float]:
    """Each hot unit's share of the time; empty if that is not known, or not worth its cost."""
    builder, seconds = bench.builder, _SHARE_FOR_SAMPLING * job.budget.seconds
    to_build = estimates.seconds_to_build(builder, profiler.SAMPLED)
    if not job.is_timed or to_build > max(deadline.left / 3, 1):
        return {}
    job.progress.begin("finding where the time goes", to_build + min(seconds, 1))
    return profiler.shares(bench, seconds, deadline)


def _with_link_choices(job: Job, found: Found, done: Profiled) -> Profiled:
    """Return the result with where the time goes, and with the choices for links that follow."""
    scope, expert, times = done.scope, done.expert, sampling.times_of(job, found, done.builder)
    if expert and scope.hot:
        offered = link_choices.offered(job, found, done.builder.builder, scope, times)
        scope, expert = (
            replace(scope, offered=offered),
            link_choices.joined(offered.values(), expert),
        )
    recommended = recommending.recommend(job, found, done.builder, times)
    return replace(done, scope=scope, expert=expert, times=times, recommended=recommended)


def _set_baseline(job: Job, found: Found, builder: LinkBuilder) -> None:
    """Build stock as every run's baseline, from the same sources as the new builds.

    The files that lie in the tree are not used for that.
    """
    deadline, links = job.budget.latest, found.project.links
    job.progress.begin("building stock", estimates.seconds_to_build_stock(builder.builder))
    stock = builder.stock(links, deadline)
    if not stock.files:
        stock.require(links)
    for run in found.runs:
        with sampling.sampled(run, stock.files):
            run.set_baseline(stock, deadline)
    for link, fault in stock.faults.items():
        job.progress.say(f"leaving {os.path.relpath(link.path)} out, as it {fault}")
    found.leave_out([*stock.faults])


def _profiles_and_bench(
    job: Job, found: Found, builder: LinkBuilder, shared: Shared
) -> tuple[Profiles, Bench | None]:
    """Return the source of profiles, and a bench if there is a workload.

    A workload's counts are not blended, and are taken again for any recipe that needs that.
    """
    if not found.workload:
        return BlendedProfiles(job, found, builder, shared), None
    whole, harness = builder.builder, found.workload.harness
    turns = Turns(harness, whole.cores)
    source = WorkloadSource(turns, found.project, job.replay, job.budget.latest)
    profiles = Profiles(whole, source, shared)
    meter = Meter(harness, scoring.SCORES[job.options.objective](harness), turns)
    return profiles, Bench(whole, profiles, meter)


def _narrowed(job: Job, found: Found, done: Profiled, counted: Sequence[Unit]) -> Profiled:
    """Return the result with only the units that ran in its scope."""
    scope, expert, shares = replace(done.scope, project=found.project), done.expert, done.shares
    if taken := done.profile:
        uncounted = set(scope.hot).difference(counted)
        running = [unit for unit in scope.hot if unit in taken.own or unit in uncounted]
        partly_run = taken.partly_run | uncounted if found.workload else frozenset(running)
        scope = replace(scope, hot=running, partly_run=partly_run)
    elif not done.bench:
        scope, expert = replace(scope, hot=[]), None
    else:
        if shares := find_hot_units(job, done.bench, job.budget.latest):
            # A unit in which no sample fell may still call hot code, which LTO could inline there.
            has_lto = expert and knobs.LTO in expert.settings
            warm = [unit for unit in scope.hot if has_lto and unit not in shares]
            scope = replace(scope, hot=[unit for unit in scope.hot if unit in shares], warm=warm)
        expert = expert and expert.without(knobs.PGO)
    if not (expert and knobs.NATIVE in job.options.allowed):  # which all units must get, or none
        scope = replace(scope, shared=done.incumbent.shared.freed([*scope.hot, *scope.warm]))
    return replace(done, scope=scope, expert=expert, shares=shares)


class _RunsOnce:
    """The ProfileSource of counts that cannot be taken again."""

    key = ()

    def run(self, build: Path, deadline: Deadline, variables: Mapping[str, str]) -> None:
        raise Rejected(NO_PROFILE, "would need another profile")


class BlendedProfiles(Profiles):
    """One profile from the counts of all runs. Every recipe gets it.

    The tests' own compiles of a source count too, and get their own part of it.
    """

    def __init__(self, job: Job, found: Found, builder: LinkBuilder, shared: Shared) -> None:
        super().__init__(builder.builder, _RunsOnce(), shared)
        self._job, self._found, self._links = job, found, builder
        self._profile: Profile | None = None

    @property
    def has_one_source(self) -> bool:
        return False

    def record(self, recipe: Recipe, units: Sequence[Unit], deadline: Deadline) -> Profile:
        self._profile = self._profile or self._blend(set(units), deadline)
        return self._profile

    def _blend(self, units: set[Unit], deadline: Deadline) -> Profile:
        replay, found = self._job.replay, self._found
        counters, runs = self._counters(units, deadline), [r for r in found.runs if r.teaches]
        call = found.project.links[0].call
        for run in runs:
            with sampling.sampled(run, counters.files, has_counters=True):
                counts = run.count(counters, deadline)
            run.parts = blending.parts_of(counts, call, replay, deadline)
        self._job.progress.begin("weighing the counts", 0)
        taken = None
        if parts := [part for run in runs for part in run.parts]:
            folder = blending.blend(parts, counters.objects, replay, deadline)
            counted = counting.read(counters.objects, folder, replay, deadline)
            if counted[2][0]:
                taken = Profile.of(counted, [*counters.objects], self._shared, replay, deadline)
        for run in runs:
            run.note_profile(counters.objects.keys(), taken.own.keys() if taken else set())
        if not taken:
            raise Rejected(NO_PROFILE, "left no counts")
        return replace(taken, coverage=taken.coverage_of(units))

    def _counters(self, units: set[Unit], deadline: Deadline) -> Counters:
        found, folder = self._found, self._job.replay.new_path()
        built = set(found.project.units)
        copies = {
            copy: unit for copy, unit in found.copies.items() if unit in units and copy in built
        }
        for copy, unit in copies.items():
            self._links.builder.objects.guard_like(copy, unit)
        links, macros = found.project.links, [f"-DGROUPS={GROUPS}"]
        counters = Counters.build(self._links, links, {*units, *copies}, folder, macros, deadline)
        for link, fault in counters.faults.items():
            name = os.path.relpath(link.path)
            self._job.progress.say(f"leaving {name} out, as with counters it {fault}")
        found.leave_out([*counters.faults])
        return counters
