"""Deciding whether the earlier result may stay when no new plan is accepted."""

from __future__ import annotations

import time
from dataclasses import dataclass, field, replace

from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.rebuild.applying import marking
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.shared import Shared
from smartcc.toolchain.unit import Unit
from smartcc.tune import judging, storing
from smartcc.tune.candidates import Assembler
from smartcc.tune.finding import Found
from smartcc.tune.job import Job
from smartcc.tune.judging import Judge
from smartcc.tune.profiling import Profiled
from smartcc.tune.search.stages import Searched


@dataclass
class Review:
    """What became of the earlier results.

    Either the earlier result ``stays``, or the programs in ``withdrawn`` have lost theirs. Each of
    those is mapped to what its build does wrong, as in "fails `make check`". ``why_pinned`` says
    the same of a predicted build, which is then pinned to stock. The ``marked`` files were
    backdated.
    """

    stays: bool = False
    withdrawn: dict[str, str] = field(default_factory=dict)
    why_pinned: str = ""
    marked: list[str] = field(default_factory=list)


class Reviewer:
    """Judges the earlier results by the same runs as a new plan."""

    def __init__(
        self,
        job: Job,
        found: Found,
        profiled: Profiled,
        assembler: Assembler,
        judge: Judge,
        searched: Searched | None,
    ) -> None:
        self._job, self._found, self._scope = job, found, profiled.scope
        self._assembler, self._judge, self._searched = assembler, judge, searched
        self._incumbent = searched.entrant.incumbent if searched else profiled.incumbent
        self._review = Review()

    def review(self) -> Review:
        searched, earlier, review = self._searched, self._incumbent.plan, self._review
        # A search that has ended replaces a result which its options no longer allow.
        is_allowed = not (searched and searched.settled) or self._incumbent.rival(self._job.options)
        fault = self._fault_of(earlier) if earlier and is_allowed else None
        if earlier and is_allowed and not fault:
            review.stays = True
            return review
        review.why_pinned = searched.fault_of_prediction() if searched else ""
        others_stay = self._review_others() if review.why_pinned or not searched else True
        if earlier:
            kept = set() if searched else storing.kept_by_workloads(self._scope)
            for path in (each.path for each in self._found.outputs if each.path not in kept):
                self._withdraw(path, fault)
        if review.why_pinned:
            self._pin(others_stay)
        return review

    def _review_others(self) -> bool:
        """Whether the results of other programs, which share code with these, may stay."""
        shared = self._scope.shared
        fault = self._fault_of(shared.plan) if shared.programs else None
        if not fault or fault.outcome == judging.SLOWER:  # their own workloads have the last word
            return True
        for path in shared.programs:
            self._job.progress.say(f"dropping the result of {path}: with it, this program {fault}")
            self._withdraw(path, fault)
        return False

    def _fault_of(self, plan: Plan) -> Rejected | None:
        """Return what a plan does wrong, or None if it passes or cannot be judged here in time."""
        if self._searched and (fault := self._searched.fault_of(plan)):
            return fault
        is_for_second_compiler = self._searched and self._searched.scope.project.second_compiler
        can_judge = any(run.gives_verdicts for run in self._found.runs)
        if is_for_second_compiler or self._incumbent.is_foreign or not can_judge:
            return None
        try:
            self._judge.judge(self._assembler.build(plan, self._job.budget.latest).files)
        except Rejected as rejection:
            return rejection
        except OutOfTime:
            return None
        return None

    def _withdraw(self, path: str, fault: Rejected | None) -> None:
        """Drop a result.

        If it is faulty, backdate its files so that the next build replaces them.
        """
        found = self._found
        if storing.withdraw(self._job, path, found.project) and fault:
            self._review.withdrawn[path] = str(fault)
            units = [unit.original for unit in found.units]
            shipped = storing.files_of(replace(found.project, links=found.shipped))
            files = [path, *shipped, *map(Unit.output, units)]
            self._review.marked += marking.backdate(files, [unit.path for unit in units])

    def _pin(self, others_stay: bool) -> None:
        scope = self._scope if others_stay else replace(self._scope, shared=Shared())
        pinned = self._assembler.build(scope.shared.plan, Deadline(self._job.replay.clock))
        candidate = replace(pinned, scope=scope)
        plan = storing.plan_of(self._job, self._found, candidate, [], self._incumbent, time.time())
        storing.store(self._job, plan)
