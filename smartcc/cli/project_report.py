"""What ``smartcc tune`` says of a whole project."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterator
from dataclasses import astuple

from smartcc.applying import marking
from smartcc.cli import output
from smartcc.errors import some_of
from smartcc.settings.keys import LOCK_FILE
from smartcc.settings.lookup import nearest
from smartcc.tune.job import Job
from smartcc.whole import testing
from smartcc.whole.blending import RECORDING
from smartcc.whole.outcome import ProjectReport
from smartcc.whole.survey import Material

_MOST_OUTPUTS, _MOST_TESTS = 12, 5
_LEFT_OUT = {
    testing.FAILS: "Failed with stock too, so no check",
    testing.FLAKY: "Passed only in some runs, so no check",
    testing.HANGS: "Hung, and so was ended",
}


def dry_run(job: Job) -> tuple[dict[str, object], list[str]]:
    workload, jobs = job.workload, job.options.jobs
    material = Material.find(workload.folder, workload.tests, job.replay, output.say)
    report = ProjectReport(material.layout, material.sources).as_json()
    data = {
        key: report[key] for key in ("adopted", "outputs", "learned_from", "speedup", "interval")
    }
    data["build_seconds"] = round(material.seconds_to_build(job.replay, jobs), 1)
    said = (f"{line[0].upper()}{line[1:]}" for line in material.described(job.replay, jobs, None))
    return data, [*said, "To do that, run: smartcc tune"]


def lines(job: Job, report: ProjectReport) -> Iterator[str]:
    count = len(report.layout.parts)
    if report.adopted:
        yield f"Tuned {len(report.adopted)} of {output.count(count, 'output')}."
    else:
        yield f"Nothing was adopted, as {report.refusal}."
    if report.profile:
        yield from _outputs(report)
    if measured := report.measured:
        cases = ", ".join(f"`{name}`" for name in measured.cases)
        yield f"Speed-up over stock on {cases}: {output.speedup(*astuple(measured.estimate))}"
    elif report.adopted:
        yield "The speed was not measured, as no benchmark or test could be timed."
    if report.adopted:
        yield "Learned from: " + ", ".join(f"`{text}` ({kind})" for kind, text in report.sources)
    for reason, heading in _LEFT_OUT.items():
        if names := [
            f"`{textwrap.shorten(name, 100, placeholder=' ...')}`"
            for name, why in report.left_out
            if why == reason
        ]:
            yield f"{heading}: {some_of(names, _MOST_TESTS)}"
    for option, estimate in report.advice.items():
        yield f"`{option}` would add {output.speedup(*astuple(estimate))}."
    if report.adopted:
        yield from _next_steps(job, report)


def _outputs(report: ProjectReport) -> Iterator[str]:
    rows = sorted(report.outputs, key=lambda row: not row["adopted"])
    for row in rows[:_MOST_OUTPUTS]:
        state = "keeps its workload's result" if row["path"] in report.kept else "not tuned"
        name, state = os.path.relpath(row["path"]), "tuned" if row["adopted"] else state
        yield f"  {name}: {state}; {row['coverage']:.0%} of its functions ran"
    if rest := rows[_MOST_OUTPUTS:]:
        yield f"  and {len(rest)} more, which --json lists"


def _next_steps(job: Job, report: ProjectReport) -> Iterator[str]:
    if all(kind != RECORDING for kind, _ in report.sources):
        yield "A recording of real use would do better: smartcc record -- COMMAND"
    if lock := nearest(LOCK_FILE, report.layout.folder):
        yield f"{lock} comes before this result; run `smartcc lock` in its folder first."
    hints = (marking.build_command(job.replay.home, path) for path in report.adopted)
    hint = next(filter(None, hints), None) or marking.rebuild_hint(job.replay.home, "")
    yield f"To use it, run `smartcc apply`, then: {hint}"
