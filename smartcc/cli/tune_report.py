"""What ``smartcc tune`` says when it ends."""

from __future__ import annotations

import os
import resource
import shlex
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator

from smartcc.cli import output, time_report
from smartcc.errors import some_of
from smartcc.measure import verdicts
from smartcc.measure.scoring import SIZE
from smartcc.measure.suites.suite import USE
from smartcc.rebuild.applying import marking
from smartcc.store import plans
from smartcc.toolchain import knobs
from smartcc.tune import estimates, finding, installed, storing
from smartcc.tune.blending import RECORDING
from smartcc.tune.inventory import Inventory
from smartcc.tune.job import Job
from smartcc.tune.report import Report, timed_names
from smartcc.tune.runs import tests, use
from smartcc.tune.search import summary
from smartcc.tune.search.stages import Searched

_MOST_OUTPUTS, _MOST_TESTS = 12, 5
_NOTHING_TO_TIME = "no benchmark or test could be timed"
_LEFT_OUT = {
    tests.FAILS: "Failed with stock too, so no check",
    tests.FLAKY: "Passed only in some runs, so no check",
    tests.HANGS: "Hung, and so was ended",
    tests.NOT_BUILT: "Not built, so no check (build the tests, then tune again)",
    use.VARIES: "Gives other output in each run, so only its exit status was checked",
    tests.UNUSED: "Ran none of the new code, so no check",
}


def dry_run(job: Job) -> tuple[dict[str, object], list[str]]:
    workload, jobs = job.workload, job.options.jobs
    inventory = Inventory.find(workload.folder, workload.tests, job.replay, output.say)
    paths = (each.path for each in finding.outputs_of(inventory.layout))
    facts: dict[str, object] = {
        "adopted": False,
        "outputs": [{"path": path, "adopted": False, "coverage": 0.0} for path in paths],
        "learned_from": [{"kind": kind, "command": text} for kind, text in inventory.sources],
        "speedup": None,
        "interval": None,
        "build_seconds": round(inventory.seconds_to_build(job.replay, jobs), 1),
    }
    said = (f"{line[0].upper()}{line[1:]}" for line in inventory.described(job.replay, jobs, None))
    return facts, [*said, "To do that, run: smartcc tune"]


def data(report: Report) -> dict[str, object]:
    sizes = report.sizes
    return report.as_json() | _costs(report.job) | {"size": sizes and sizes._asdict()}


def lines(report: Report) -> Iterator[str]:
    yield from findings(report)
    yield from _next_step(report)
    yield from verdict_lines(report)


def findings(report: Report) -> Iterator[str]:
    """What was tuned and measured, what stands in its way, and what could gain more."""
    if report.found.workload and report.searched:
        yield from _of_a_workload(report, report.searched)
    else:
        yield from _of_a_project(report)
    yield from _link_choices(report)
    yield from summary.on_memory(report.searched) if report.searched else ()
    yield from time_report.shares(report)
    yield from _left_out(report)
    yield from _earlier_results(report)
    yield from _hints(report)
    yield from time_report.advice(report)


def verdict_lines(report: Report, advice: str | None = None) -> Iterator[str]:
    """The change in size, how to measure a result that has no figure, and then the verdict.

    ``advice`` says how to measure it, if ``smartcc compare`` cannot.
    """
    verdict = report.verdict
    if report.adopted and (sizes := report.sizes):
        yield f"Code and data: {sizes}."
    if report.adopted and not report.found.workload and verdict == verdicts.NOT_MEASURED:
        cause = "the times varied too much" if report.timings else _NOTHING_TO_TIME
        command = f"  smartcc compare -- {_command_to_time(report)}"
        advice = advice or f"With the tuned files in place, run:\n{command}"
        yield f"The speed was not measured, as {cause}. {advice}"
    if report.adopted or verdict == verdicts.SLOWER:
        yield verdicts.sentence(verdict, "the tuned build" if report.adopted else "the new build")
    elif verdict == verdicts.NO_GAIN:
        yield "Verdict: tuning found no gain over stock."
    else:
        yield "Verdict: nothing was tuned, and no speed was measured."


def _command_to_time(report: Report) -> str:
    """The latest recorded command, or else the outline of one with the largest tuned program."""
    if recorded := [text for kind, text in report.sources if kind == RECORDING]:
        return recorded[-1]
    tuned = (each for each in report.found.outputs if each.path in report.adopted)
    programs = [link for each in tuned for link in each.links if not link.is_library]
    if not programs:
        return "COMMAND    # one that uses the library on real input"
    path = os.path.relpath(max(programs, key=lambda link: len(link.units)).path)
    folder, name = os.path.split(path)
    if os.path.basename(folder) == ".libs":  # libtool's script lets it find its libraries
        folder, name = os.path.dirname(folder), name.removeprefix("lt-")
    return f"{shlex.quote(os.path.join(folder or os.curdir, name))} ARGUMENTS"


def _costs(job: Job) -> dict[str, object]:
    own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    building, progress = sum(job.replay.build_seconds), job.progress
    cpu = {
        "building": building,
        "running": children.ru_utime + children.ru_stime - building,
        "smartcc": own.ru_utime + own.ru_stime,
    }
    return {
        "trials": progress.trials,
        "seconds": round(progress.clock.spent, 2),
        "milestones": progress.milestones,
        "cpu": {name: round(seconds, 2) for name, seconds in cpu.items()},
        "peak_memory": own.ru_maxrss * 1024,
    }


def _of_a_project(report: Report) -> Iterator[str]:
    if not report.adopted:
        yield f"Nothing was adopted, as {report.refusal}."
    else:
        yield f"Tuned {len(report.adopted)} of {output.count(len(report.outputs), 'output')}."
    if report.profile:
        yield from _outputs(report)
    for timing in report.timings:
        names = timed_names(timing)
        shown = some_of([f"`{name}`" for name in names], _MOST_TESTS)
        yield f"Speed-up over stock on {shown}: {timing.overall}"
        for name in names[:_MOST_OUTPUTS] if names[1:] else ():
            yield f"  {timing.each[name, '']}  {name}"
    if report.adopted:
        yield "Learned from: " + ", ".join(f"`{text}` ({kind})" for kind, text in report.sources)


def _outputs(report: Report) -> Iterator[str]:
    assert report.profiled
    kept, unchecked = storing.kept_by_workloads(report.profiled.scope), report.unchecked
    having_results = {each.program for _, each in plans.results(report.job.connection)}

    def state(path: str) -> str:
        if path in report.adopted:
            return "tuned, but no test checked it" if path in unchecked else "tuned"
        if path in kept:
            return "keeps its workload's result"
        return "keeps its earlier result" if path in having_results else "not tuned"

    rows = sorted(report.outputs, key=lambda row: not row["adopted"])
    for row in rows[:_MOST_OUTPUTS]:
        name = os.path.relpath(row["path"])
        yield f"  {name}: {state(row['path'])}; {row['coverage']:.0%} of its functions ran"
    if rest := rows[_MOST_OUTPUTS:]:
        yield f"  and {len(rest)} more, which --json lists"


def _of_a_workload(report: Report, searched: Searched) -> Iterator[str]:
    job, harness = report.job, searched.entrant.prepared.bench.meter.harness
    if report.adopted:
        yield from _figures(report)
        yield from _choices(report, searched)
    else:
        better = "smaller" if job.options.objective == SIZE else "faster"
        yield f"No {better} build of {job.program} was confirmed."
    yield (
        f"Tried {output.count(job.progress.trials, 'recipe')} in {job.replay.clock.spent:.0f} s "
        f"with {harness.method} timing, and rejected {len(summary.rejected(searched))}."
    )
    if summary.runs_for_a_fixed_time(searched):
        yield (
            "Its time did not depend on the build; if it runs for a fixed time, score the figure "
            "that it prints, with --maximize or --minimize."
        )


def _figures(report: Report) -> Iterator[str]:
    yield f"Speed-up over stock: {report.estimate}"
    has_several = sum(len(timed_names(each)) for each in report.timings) > 1
    for timing in report.timings:
        for command in timed_names(timing):
            if has_several:
                role = "" if timing.run.teaches else "held out: "
                yield f"  {timing.each[command, '']}  {role}{command}"
            for (name, case), estimate in timing.each.items():
                if case and name == command:
                    yield f"    {estimate}  {case}"


def _choices(report: Report, searched: Searched) -> Iterator[str]:
    yield f"Compiler: {report.compiler}"
    for recipe, sharing in Counter(report.recipes.values()).items():
        yield f"Recipe for {output.count(sharing, 'unit')}: {recipe}"
    if allocator := summary.allocator(searched):
        needs = _needs(allocator.name, allocator.libraries)
        yield (
            f"Allocator: {allocator.name}, with a peak of {allocator.memory / 1e6:.0f} MB for "
            f"stock's {allocator.stock_memory / 1e6:.0f} MB{needs}."
        )
    if contributions := summary.contributions(searched, report.estimate):
        yield "What each choice adds to the others:"
    for name, added in sorted(contributions.items(), key=lambda pair: -pair[1].speedup):
        is_size = report.job.options.objective == SIZE
        yield f"  {name:<21} {f'{added.speedup:.3f}x smaller' if is_size else added}"
    if profile := report.profile:
        ran_all = profile.coverage * profile.branches == 1
        rest = "" if ran_all else "; the rest were neither checked nor timed"
        yield (
            f"The workload ran {profile.coverage:.0%} of the program's functions, and "
            f"{profile.branches:.0%} of the branches in those{rest}."
        )


def _needs(allocator: str, libraries: Iterable[str]) -> str:
    """A program with the allocator for small blocks also runs without its library."""
    if allocator == knobs.SMALL_BLOCKS:
        return "".join(f"; the gain needs {each} at run time" for each in libraries)
    return "".join(f"; the program now needs {each}" for each in libraries)


def _link_choices(report: Report) -> Iterator[str]:
    def named(choice: str) -> str:
        paths = [os.path.relpath(link.path) for link in report.links_with(choice)]
        return some_of(paths, _MOST_TESTS) if paths else ""

    if not report.found.workload and (names := named(knobs.MALLOC)):
        needs = _needs(report.plan.allocator, report.added_libraries)
        yield f"Allocator: {report.plan.allocator}, in {names}{needs}."
    if names := named(knobs.FAST_PATHS):
        yield f"Fast paths for the C library's numbers and strings: in {names}."


def _left_out(report: Report) -> Iterator[str]:
    for reason, heading in _LEFT_OUT.items():
        if names := [
            f"`{textwrap.shorten(name, 100, placeholder=' ...')}`"
            for name, why in report.left_out
            if why == reason
        ]:
            yield f"{heading}: {some_of(names, _MOST_TESTS)}"


def _earlier_results(report: Report) -> Iterator[str]:
    review = report.review
    if review.stays:
        yield "The result of the earlier tuning stays in force."
    for fault in dict.fromkeys(review.withdrawn.values()):
        names = [os.path.relpath(path) for path, why in review.withdrawn.items() if why == fault]
        yield (
            f"The earlier result of {some_of(names, _MOST_TESTS)} is withdrawn, as it {fault}. "
            "The next build goes without it."
        )
    if review.why_pinned:
        yield f"The predicted build {review.why_pinned}, so it stays stock from now on."


def _untuned_copies(report: Report) -> list[str]:
    found = report.found
    return installed.copies(found.project, report.job.replay) if found.workload else []


def _hints(report: Report) -> Iterator[str]:
    job, found = report.job, report.found
    for path in map(os.path.relpath, _untuned_copies(report)):
        yield (
            f"It loads {path}, a copy of a library that smartcc built, which was not tuned. "
            f"If the time goes there, tune again with: --target {shlex.quote(path)}"
        )
    if found.workload and not report.settled:
        yield f"The budget ran out too soon to tell, and the work is kept; {estimates.advice(job)}"
    kinds = {kind for kind, _ in report.sources}
    if report.adopted and not found.workload and kinds.isdisjoint((RECORDING, USE)):
        yield "A recording of real use would do better: smartcc record -- COMMAND"
    yield from report.obstacles()


def _next_step(report: Report) -> Iterator[str]:
    found, home = report.found, report.job.replay.home
    if report.adopted or report.review.why_pinned:
        paths = report.adopted or [found.project.path]
        hint = next(filter(None, (marking.build_command(home, path) for path in paths)), None)
        hint = hint or marking.rebuild_hint(home, paths[0])
        yield f"To use it, run `smartcc apply`, then: {hint}"
    elif found.workload and report.settled and not _untuned_copies(report):
        yield "To see what was tried, run: smartcc report"
