"""``--compilers``: each gets an expert's recipe, and the search goes on with the fastest."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from smartcc.analysis import hazards
from smartcc.analysis.features import risks, rounding
from smartcc.analysis.unit_analysis import Analysis, AnalysisFailed, Analyst
from smartcc.errors import SmartccError, complaint
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.rebuild import threads
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.objects import Order
from smartcc.rebuild.project import Project
from smartcc.rebuild.trials.trial import Binary
from smartcc.toolchain import elf, knobs, options
from smartcc.toolchain.compiler import CLANG
from smartcc.toolchain.unit import Call, Unit
from smartcc.tune import incumbent as incumbents
from smartcc.tune.in_time import in_time
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job
from smartcc.tune.search import finals, preparation, type_layouts
from smartcc.tune.search.first_trials import Start, first_trials
from smartcc.tune.search.preparation import Prepared
from smartcc.tune.search.resume import TrialLog
from smartcc.tune.search.tournament import Tournament

_CALL = re.compile(rb"\b(\w+)\s*\(")
# The gain that a second compiler must show if it also builds code that never ran and may slow down.
_WORTH_A_RISK = 1.02


class Declined(Exception):
    """Why a compiler may not build the program, as the rest of a sentence."""


class Entrant(NamedTuple):
    """All that the later stages need of one compiler."""

    prepared: Prepared
    incumbent: Incumbent
    tournament: Tournament
    start: Start


def race(job: Job, own: Entrant, deadline: Deadline) -> Entrant:
    """Try each compiler, and return the one with which the search goes on.

    The compiler of the earlier result, or else the user's, leads until it is clearly beaten.
    """
    entrants = [own]
    for name in job.options.compilers if job.starts_with_pgo_and_lto else ():
        try:
            if (entered := in_time(_enter, job, own, name, deadline)) is None:
                job.progress.say(f"the budget has no room for {os.path.basename(name)}")
            entrants += entered or ()
        except Declined as cause:
            job.progress.say(f"going on without {os.path.basename(name)}, as {cause}")
    entrants.sort(key=lambda each: not each.incumbent.rival(job.options))
    leader, *others = entrants
    for other in others:
        leader = in_time(_better, job, leader, other, deadline) or leader
    if others:
        job.progress.say(f"going on with {leader.prepared.scope.leading_unit.compiler.label}")
    return leader


def _better(job: Job, current: Entrant, challenger: Entrant, deadline: Deadline) -> Entrant:
    meter = current.prepared.bench.meter
    theirs, ours = (_best_binary(job, each, deadline) for each in (current, challenger))
    until = deadline.within(job.budget.seconds / 10)
    is_risky = (
        challenger.prepared.scope.partly_run and not current.prepared.scope.project.second_compiler
    )
    by = _WORTH_A_RISK if is_risky else 1
    return challenger if finals.beats(meter, ours, theirs, until, deadline, by) else current


def _best_binary(job: Job, entrant: Entrant, deadline: Deadline) -> Binary:
    plan = entrant.incumbent.rival(job.options)
    plan = entrant.start.plan if entrant.incumbent.is_stale or not plan else plan
    return (
        entrant.tournament.recall(plan, deadline).binary
        if plan
        else entrant.prepared.bench.meter.stock
    )


def _enter(job: Job, own: Entrant, name: str, deadline: Deadline) -> list[Entrant]:
    """Check a second compiler and run its first trials.

    Returns its entrant, or nothing if it is the user's own compiler. Raises Declined if it may not
    build the program.
    """
    host = own.prepared.bench.builder
    project = _translated(job, host.project, name)
    if project.second_compiler == host.project.links[0].call.compiler.label:
        return []
    if own.incumbent.shared.programs:
        raise Declined("the program shares units with another tuned one")
    _check_options(job, project)
    try:
        builder = Builder(project, job.replay, job.options.jobs, host=host)
    except SmartccError as error:
        raise Declined(f"it cannot read the sources ({error})") from None
    running = set(own.prepared.scope.hot)
    units = [u for u, ours in project.hosts.items() if ours in running]
    units = [unit for unit in units if _is_exact(host, builder, unit)]
    prepared = preparation.prepare_second_compiler(job, own.prepared, builder, units, deadline)
    if not (prepared.scope.hot and prepared.scope.lto_links):
        raise Declined("its code could not come into this program's link")
    _check_data(prepared, deadline)
    _check_types(job, host, builder, deadline)
    log = TrialLog(job, prepared.bench, prepared.scope, own.tournament.log)
    tournament = own.tournament.for_second_compiler(prepared.bench, log, job.progress)
    # Each compiler gets its first trial, however few were asked for.
    patient = replace(job, options=replace(job.options, trials=job.progress.trials + 2))
    incumbent = incumbents.find(project, job.replay, job.connection)
    if not (start := first_trials(patient, prepared, incumbent, tournament, deadline)).plan:
        if deadline.left <= 0:
            raise OutOfTime
        faults = (each.binary.fault for each in tournament.trials.done.values())
        raise Declined(f"its build {next(faults, 'failed')}")
    job.replay.tools_of(project.links[0].call).memo.put(
        ("second compiler", project.second_compiler), name
    )
    return [Entrant(prepared, incumbent, tournament, start)]


def _translated(job: Job, project: Project, name: str) -> Project:
    def translate(call: Call) -> Call:
        if found := job.replay.tools_of(call).named_second_compiler(name, call):
            return found
        raise Declined("it is neither gcc nor clang, or has no C++ driver beside it")

    return project.for_second_compiler(translate)


def _check_options(job: Job, project: Project) -> None:
    """Decline a compiler that does not accept all of the build's options silently.

    clang ignores some of gcc's options with a warning, and they may decide results.
    """
    if any(call.command.decides_lto for call in project.calls):
        raise Declined("the build has -fno-lto")
    asked = {}
    for unit in project.units:
        given = unit.command.having(options.OTHER, options.CODE)
        asked[unit.compiler.path, *(word for each in given for word in each.words)] = unit
    for words, unit in asked.items():
        empty = ["-c", "-x", "c++" if unit.is_cxx else "c", os.devnull, "-o", os.devnull]
        result = job.replay.tools_of(unit.call).scratch.run([*words, *empty])
        if result.status or result.stderr:
            raise Declined(f"it does not take all of the build's options{complaint(result.stderr)}")


def _is_exact(host: Builder, second_compiler: Builder, theirs: Unit) -> bool:
    """Whether the second compiler is sure to give this unit the same results.

    If they may depend on the optimisation or the compiler, the unit stays with the user's compiler.
    Its guards show that the user's compiler evaluated no inexact operation, and the second
    compiler's own guards forbid it to. But gcc works out ``cbrt(27.0)`` exactly, before its dump,
    and clang leaves that to libm. So only clang's analysis shows such a constant.
    """
    unit = host.sources.as_it_was(second_compiler.project.hosts[theirs])
    analyst = Analyst(host.replay.tools_of(unit.call))
    found = analyst.analyse(unit)
    if hazards.reason_for_stock(unit, analyst):
        return False
    if host.objects.guards(second_compiler.project.hosts[theirs]).needs_fast_math:
        return False
    if theirs.compiler.family == CLANG != unit.compiler.family and _may_have_maths(unit, found):
        theirs = second_compiler.sources.as_it_was(theirs)
        try:
            found = Analyst(second_compiler.replay.tools_of(theirs.call)).analyse(theirs)
        except AnalysisFailed:
            return False
    return risks.CONSTANT not in found.features["float_risks"]


def _may_have_maths(unit: Unit, found: Analysis) -> bool:
    """Whether the unit may use floating point, so that it needs a second analysis.

    The system's headers are not searched, since they declare all of libm.
    """
    paths = (unit.call.resolve(each) for each in found.inputs if not each.startswith("/usr/"))
    called = (name for path in paths for name in _CALL.findall(Path(path).read_bytes()))
    names = (rounding.plain_name(name.decode()) for name in called)
    return found.features["uses_floats"] or not rounding.INEXACT_MATHS.isdisjoint(names)


def _check_data(prepared: Prepared, deadline: Deadline) -> None:
    """Decline a compiler with which a global variable is missing or has another size.

    Both compilers' objects meet in one program, so its data must not depend on the compiler.
    """
    bench, units = prepared.bench, prepared.scope.hot
    if not (prepared.profile and prepared.expert):
        raise Declined(prepared.failed.get(knobs.PGO, "only a profile shows what it has to build"))
    counting = bench.builder.orders(*bench.profiles.counting_build(prepared.expert, units))
    for unit in units:
        stock, theirs = (
            {
                symbol.name: symbol.size
                for symbol in elf.symbols(bench.builder.objects.get(order, deadline).content)
                if symbol.kind == elf.OBJECT and symbol.binding == elf.GLOBAL
            }
            for order in (Order(unit), counting[unit])
        )
        for name in (name for name, size in stock.items() if theirs.get(name) != size):
            raise Declined(f"the project is configured otherwise for it, as {name} shows")


def _check_types(job: Job, host: Builder, second_compiler: Builder, deadline: Deadline) -> None:
    """Decline a compiler that lays out or passes a type differently.

    Every unit is checked, since the second compiler's code may call one that stays with the user's
    compiler.
    """

    def check(theirs: Unit, deadline: Deadline) -> None:
        if deadline.left <= 0:
            raise OutOfTime
        ours = host.sources.as_it_was(second_compiler.project.hosts[theirs])
        tools = job.replay.tools_of(ours.call)
        try:
            cause = tools.memo.recall(
                ("layouts", *theirs.key()),
                lambda: type_layouts.disagreement(
                    ours, second_compiler.sources.as_it_was(theirs), tools
                ),
                (ours.compiler.identity, second_compiler.sources[theirs].content),
            )
        except type_layouts.Unreadable as error:
            cause = str(error)
        if cause:
            raise Declined(cause)

    threads.each(check, second_compiler.project.units, job.options.jobs, deadline)
