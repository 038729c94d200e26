"""``smartcc tune``, with or without a workload, as the list of its stages.

    find → profile → build → check → time → search, if asked → store, once → report

Each rule that protects the user is held in one place:

- The baseline is stock, built from the same sources: profiling.py.
- Tests run on the files that would ship, and count only if they used them: runs/tree.py. The
  tests of an output's code get its LTO: candidates.py.
- Every timed run is judged by itself: judging.py.
- A plan is stored once, after the last check: here. One that is shown to be wrong or slower is
  withdrawn: earlier.py.
"""

from __future__ import annotations

import contextlib
import time

from smartcc.errors import SmartccError
from smartcc.measure import verdicts
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import OutOfTime
from smartcc.rebuild.project import Project
from smartcc.tune import estimates, finding, handover, profiling, safe_plan, storing, teaching
from smartcc.tune.candidates import Assembler
from smartcc.tune.driving.delivery import Delivery
from smartcc.tune.earlier import Reviewer
from smartcc.tune.finding import Found
from smartcc.tune.job import Job
from smartcc.tune.judging import SLOWER, Judge
from smartcc.tune.report import Report
from smartcc.tune.safe_plan import Accepted
from smartcc.tune.search import stages as search


def tune(job: Job, project: Project | None = None, delivery: Delivery | None = None) -> Report:
    """Tune, and return the report.

    A workload's ``project`` is looked up in the journal unless it is given. With a ``delivery``,
    the last check is the project's own build.
    """
    try:
        with finding.find(job, project, delivery) as found:
            report = (
                _stages(job, found, delivery)
                if found.project.links
                else Report(job, found, refusal=safe_plan.without_tests(found))
            )
    except OutOfTime:
        raise SmartccError(estimates.too_short(job)) from None
    report.keep_for_the_page()
    return report


def _stages(job: Job, found: Found, delivery: Delivery | None) -> Report:
    profiled = profiling.profile(job, found)
    report = Report(job, found, profiled)
    assembler, judge = Assembler(job, found, profiled), Judge(job, found.runs)
    best = None
    if not found.workload:  # a workload's result must show its gain, in the search's first trial
        outcome = safe_plan.first_accepted(job, found, profiled, assembler, judge)
        if isinstance(outcome, Accepted):
            best = outcome
        else:
            report.refusal = outcome.cause
            report.refused_as = verdicts.SLOWER if outcome.is_slower else ""
    report.searched = searched = search.if_asked(job, found, profiled, judge, best)
    if searched:
        best = searched.first_accepted(assembler, judge, best) or best
    incumbent = searched.entrant.incumbent if searched else profiled.incumbent
    finished = time.time()

    def plan_of(accepted: Accepted) -> storing.Storable:
        return storing.plan_of(
            job, found, accepted.candidate, accepted.timings, incumbent, finished
        )

    plan = None
    if best and delivery and (flat := delivery.does_not_pay(best)):
        best, report.refusal = None, f"the new build ran at {flat} of stock's speed"
        report.refused_as = verdicts.NO_GAIN
    if best and delivery:
        try:
            best, plan = delivery.deliver(found, best, plan_of, judge)
        except Rejected as rejection:
            best, report.refused_as = None, verdicts.SLOWER if rejection.outcome == SLOWER else ""
            report.refusal = f"the project's own build with the result {rejection}"
    if not best:
        report.review = Reviewer(job, found, profiled, assembler, judge, searched).review()
    with contextlib.suppress(OutOfTime):
        for run in found.runs:
            run.finish(job.budget.latest)
    if best:
        report.accepted = best
        storing.keep_portable_profiles(job, best.candidate, plan := plan or plan_of(best))
        stored = storing.store(job, plan)
        report.adopted = [path for path in stored if not (delivery and path in delivery.missed)]
    try:
        if best and not delivery:
            deadline = job.budget.usual if searched else job.budget.latest
            handover.hand_over(job, best.candidate.builder, best.candidate.plan, deadline)
        if searched:
            searched.teach()
        elif best:
            teaching.teach(job, found, profiled, best)
    except KeyboardInterrupt:
        if best:
            job.progress.say("the result had passed every check, and is stored")
        raise
    return report
