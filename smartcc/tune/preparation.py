"""The stages before any trial: check the workload, build stock, and see what runs."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.kd import decisions
from smartcc.kd.journal import Journal
from smartcc.measure import builds, processes, scoring
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.expected import PASSING_LINES
from smartcc.measure.google_benchmark import GoogleBenchmark
from smartcc.measure.harness import Harness, Refused
from smartcc.rebuild import threads
from smartcc.rebuild.builder import Builder, Extras
from smartcc.rebuild.counting import Profile
from smartcc.rebuild.pgo import Profiles
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Project
from smartcc.rebuild.scope import Scope
from smartcc.rebuild.shared import Shared
from smartcc.strategies import space
from smartcc.toolchain import knobs, processor
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Unit
from smartcc.trials import bench as benches
from smartcc.trials import profiler
from smartcc.trials.bench import Bench
from smartcc.trials.meter import Meter, Turns
from smartcc.trials.workload_source import WorkloadSource
from smartcc.tune import estimates, limits, overriding
from smartcc.tune.allocator import Allocator
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job

_SHARE_FOR_SAMPLING, _MOST_SHOWN = 0.03, 3
_LTO = Recipe({knobs.LTO: "on"})


@dataclass(frozen=True)
class Prepared:
    """``expert`` is the first recipe, if the strategy opens so, and ``profile`` is for that.

    Without one, the hot units' ``shares`` of the time say what runs. ``failed`` are the choices
    that are known not to work, each with the reason.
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


def check_workload(job: Job, project: Project, deadline: Deadline) -> Harness:
    """On the user's own program, so that a workload which is refused costs no build."""
    if project.links[0].is_library and not job.workload.indirect:
        raise SmartccError(
            f"{job.program} is a library; give it as --target, with a workload that loads it."
        )
    job.strategy.check_suits(project.units[0].compiler.family)
    replay, method = job.replay, job.options.timing
    copy = replay.new_folder() / Path(project.links[0].found_at).name
    for number, link in enumerate(project.links):
        shutil.copy(link.found_at, builds.path_of(copy, number))
    try:
        return benches.calibrate(job.workload, project, replay, copy, method, deadline)
    except Refused as refusal:
        if not _may_be_smartccs_fault(refusal.rejection, project, Journal(replay.home)):
            raise
    job.progress.say(f"{job.program} fails as smartcc built it, so it is built as stock")
    stock = Builder(project, replay, job.options.jobs, room=job.room).stock(deadline)
    return benches.calibrate(job.workload, project, replay, stock, method, deadline)


def check_holdouts(job: Job, project: Project, first: Harness, deadline: Deadline) -> list[Harness]:
    workloads, method = map(job.workload.only, job.workload.holdouts), job.options.timing
    return [
        benches.calibrate(w, project, job.replay, first.stock, method, deadline) for w in workloads
    ]


def prepare(
    job: Job, project: Project, first: Harness, incumbent: Incumbent, deadline: Deadline
) -> Prepared:
    """Build stock and take the first profile side by side."""
    builder = Builder(project, job.replay, job.options.jobs, job.room)
    turns = Turns(first, builder.cores)
    source = WorkloadSource(turns, project, job.replay, deadline)
    shared = incumbent.shared.freed(project.units)
    profiles = Profiles(builder, source, shared)
    scope = widest_scope(job, builder, shared, deadline)
    expert = expert_recipe(job, scope) if job.starts_with_pgo_and_lto and scope.hot else None
    recipes = scope.plan(expert).recipes if expert else {}
    counted = [unit for unit in scope.hot if knobs.PGO in recipes.get(unit, STOCK).settings]
    before, after = _seconds_to_open(builder, profiles, scope, expert, counted)
    estimates.require_a_result(job, first, before + after)
    job.progress.begin("building stock" + ", and with counters" * bool(counted), before)
    failed: dict[str, str] = {}

    def take_profile(deadline: Deadline) -> Profile | None:
        try:
            return profiles.record(expert, counted, deadline) if expert and counted else None
        except Rejected as rejection:
            failed[knobs.PGO] = f"the build with counters {rejection}"
            return None

    def build_stock(deadline: Deadline) -> Harness:
        stock = builder.stock(deadline)
        with turns.take(is_timed=False):
            longest = max(first.limits.seconds, benches.longest_run(deadline))
            return first.with_stock(stock, longest, deadline)

    profile, harness = threads.both(take_profile, build_stock, deadline)
    meter = Meter(harness, scoring.SCORES[job.options.objective](harness), turns)
    bench = Bench(builder, profiles, meter)
    _tell(job, harness, incumbent, failed)
    if profile:
        uncounted = set(scope.hot).difference(counted)
        running = [unit for unit in scope.hot if unit in profile.own or unit in uncounted]
        scope, shares = replace(scope, hot=running, partly_run=profile.partly_run | uncounted), {}
    else:
        if shares := find_hot_units(job, bench, deadline):
            # A unit in which no sample fell may still call hot code, which LTO could inline there.
            has_lto = expert and knobs.LTO in expert.settings
            warm = [unit for unit in scope.hot if has_lto and unit not in shares]
            scope = replace(scope, hot=[unit for unit in scope.hot if unit in shares], warm=warm)
        expert = expert and expert.without(knobs.PGO)
    if not (expert and knobs.NATIVE in job.options.allowed):  # which all units must get, or none
        scope = replace(scope, shared=incumbent.shared.freed([*scope.hot, *scope.warm]))
    limits.tell(scope, lambda name: name not in job.options.forbidden, job.progress.say)
    return Prepared(bench, scope, expert, profile, shares, failed)


def prepare_guest(
    job: Job, own: Prepared, builder: Builder, units: list[Unit], deadline: Deadline
) -> Prepared:
    """The same for another compiler, which may build these ``units``. It needs its own profile."""
    meter, failed, profile = own.bench.meter, {}, None
    profiles = Profiles(builder, own.bench.profiles.source)
    scope = widest_scope(job, builder, Shared(), deadline, units)
    units = [unit for unit in units if unit in scope.hot and not scope.guards[unit].no_lto]
    hot = sorted(units, key=lambda unit: -builder.costs.of([unit]))
    scope = replace(scope, hot=hot, allocator=own.scope.allocator, can_order_passes=False)
    expert = expert_recipe(job, scope) if hot and scope.lto_links else None
    if expert and knobs.PGO in expert.settings:
        to_build = estimates.seconds_to_compile(builder, hot)
        job.progress.begin(f"building with {builder.project.guest} and counters", to_build)
        try:
            profile = profiles.record(expert, hot, deadline)
            running = [unit for unit in hot if unit in profile.own]
            scope = replace(scope, hot=running, partly_run=profile.partly_run)
        except Rejected as rejection:
            failed[knobs.PGO] = f"its build with counters {rejection}"
    return Prepared(
        Bench(builder, profiles, meter), scope, expert, profile, {}, failed, own.allocator
    )


def find_hot_units(job: Job, bench: Bench, deadline: Deadline) -> dict[Unit, float]:
    """Each hot unit's share of the time; empty if that is not known, or not worth its cost."""
    builder, seconds = bench.builder, _SHARE_FOR_SAMPLING * job.budget.seconds
    to_build = estimates.seconds_to_build(builder, profiler.SAMPLED)
    if not job.is_timed or to_build > max(deadline.left / 3, 1):
        return {}
    job.progress.begin("finding where the time goes", to_build + min(seconds, 1))
    return profiler.shares(bench, seconds, deadline)


def _may_be_smartccs_fault(rejection: Rejected, project: Project, journal: Journal) -> bool:
    """Whether a program with recipes crashed or hung. An exit status is the workload's own."""
    is_violent = rejection.outcome == processes.TIMEOUT or str(rejection).startswith("died")
    entries = filter(None, map(journal.find, map(Unit.output, project.units)))
    is_treated = any(each["recipe"] for entry in entries for each in entry.treated.values())
    return is_violent and is_treated


def widest_scope(
    job: Job,
    builder: Builder,
    shared: Shared,
    deadline: Deadline,
    units: Sequence[Unit] | None = None,
) -> Scope:
    """Until a profile says otherwise, any unit may run, and any may have code that does not."""
    project, replay = builder.project, job.replay
    free = list(project.units if units is None else units)
    free.sort(key=lambda unit: (unit in shared.recipes, -builder.costs.of([unit])))
    leading = (free or project.units)[0]
    free = [unit for unit in free if unit.compiler.family == leading.compiler.family]
    links = [] if knobs.LTO in job.options.forbidden else space.lto_links(project, replay, deadline)
    job.progress.begin("finding what each unit may get", 0)
    if knobs.DIRECT_CALLS in job.options.allowed:
        overriding.note(job, project)
    guards = limits.guards_of(builder, free, deadline)
    fullest = Recipe({knobs.PGO: "on", **job.options.allowed})
    left_stock = [unit for unit in free if knobs.PGO not in guards[unit].fit(fullest).settings]
    return Scope(
        project,
        [unit for unit in free if unit not in left_stock],
        guards=guards,
        left_stock=left_stock,
        shared=shared,
        partly_run=frozenset(free if job.strategy.is_own else ()),
        lto_links=[k for k in links if knobs.LTO in shared.links.get(k, _LTO).settings],
        can_order_passes=bool(replay.tools_of(leading.call).llvm_tool(leading.compiler, "opt")),
    )


def expert_recipe(job: Job, scope: Scope) -> Recipe:
    """-O3, a profile and LTO, and what the user allows or the processor needs."""
    unit = scope.leading_unit
    tools, wanted = job.replay.tools_of(unit.call), dict(job.options.allowed)
    if processor.gains_from_padding(decisions.this_cpu()):
        wanted[knobs.PADDING] = "on"
    settings = tools.accepted_settings(unit.compiler, wanted) if wanted else {}
    recipe = Recipe(settings | {knobs.LEVEL: "3", knobs.PGO: "on", knobs.LTO: "on"})
    recipe = recipe.without(*job.options.forbidden, *space.unavailable(scope, tools))
    if (
        fixed := next(iter(scope.shared.recipes.values()), None)
    ) is not None:  # all units agree on this
        return Recipe(recipe.without(knobs.NATIVE).settings | fixed.only(knobs.NATIVE).settings)
    return recipe


def _seconds_to_open(
    builder: Builder, profiles: Profiles, scope: Scope, expert: Recipe | None, counted: list[Unit]
) -> tuple[float, float]:
    """For stock and the counters, and then for the first trial's build."""
    costs, objects = builder.costs, builder.objects
    orders = [*builder.orders(Plan(), Extras()).values()]
    if expert and counted and profiles.is_at_hand(expert, counted):
        profile = profiles.record(expert, counted, Deadline(builder.replay.clock))
        plan = replace(scope, hot=list(profile.own)).plan(expert)
        after = estimates.seconds_to_build(builder, plan, Extras(profile.paths))
    else:
        after = estimates.seconds_to_compile(builder, scope.hot)
        if expert and counted:
            orders += builder.orders(*profiles.counting_build(expert, counted)).values()
    missing = [order.unit for order in set(orders) if not objects.is_at_hand(order)]
    return costs.wall(missing, builder.cores.count), after


def _tell(job: Job, harness: Harness, incumbent: Incumbent, failed: dict[str, str]) -> None:
    say = job.progress.say
    for other in incumbent.shared.programs:
        say(
            f"units shared with {other} keep their recipes, and get the profiles of both; "
            f"to search them too, run: smartcc kd forget {other}"
        )
    for name, cause in failed.items():
        say(f"going on without {name}, as {cause}")
    if scoring.is_mostly_start_up(harness):
        say("the workload is so short that start-up hides any gain; give it more input")
    if isinstance(harness.figure, GoogleBenchmark):
        say("scoring by Google Benchmark's own times, with all cases alike")
    if lines := harness.check.left_out:
        shown = "; ".join(map(_quoted, lines[:_MOST_SHOWN]))
        more = f", and {len(lines) - _MOST_SHOWN} more lines" * (len(lines) > _MOST_SHOWN)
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
