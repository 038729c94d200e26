"""How many trials a search gets through in its budget."""

from __future__ import annotations

from benchmarks.case import Case
from benchmarks.contenders import summary
from benchmarks.job import Job
from benchmarks.results import Figures

ROWS = ["lua", "sqlite"]
_SLOW_TO_START = ("sqlite",)  # its first trial has a tune of its own


def measure(job: Job) -> Figures:
    case = Case(job)
    tree = case.through_smartcc("tuned")
    if job.name in _SLOW_TO_START:
        words = case.words_for_tune()
        tree.smartcc("tune", "--trials=1", *(w for w in words if not w.startswith("--budget")))
    report = job.reports["tuned"] = summary(case.tune(tree))
    return {"in the budget": {"trials": report["trials"]}}
