"""Whether two programs of one library, tuned one after the other, both keep their gain."""

from __future__ import annotations

from benchmarks.case import STOCK, Case
from benchmarks.catalogue import PROJECTS
from benchmarks.contenders import tuned_tree
from benchmarks.job import Job
from benchmarks.results import Figures
from benchmarks.timing import estimate

PAIRS = {
    "libjpeg-turbo/shared": ("cjpeg", "djpeg"),
    "libjpeg-turbo/static": ("cjpeg-static", "djpeg-static"),
    "pcre2": ("pcre2grep", "pcre2test"),
}
_TARGET = 0.98


def measure(job: Job) -> Figures:
    cases = [Case(job, PROJECTS[name]) for name in PAIRS[job.name]]
    tree = cases[0].through_smartcc("together")
    reports = [case.tune(tree) for case in cases]
    is_applied = tree.apply()
    together, figures = tree.products(), Figures()
    for place, case, report in zip(("first", "second"), cases, reports, strict=True):
        alone = tuned_tree(case, name := f"{case.project.name}-alone").products()
        samples = case.samples({STOCK: cases[0].stock, "alone": alone, "together": together})
        kept = estimate(samples, "alone", "together")
        figures[f"tuned {place}"] = {
            "program": case.project.name,
            "alone over stock": estimate(samples, STOCK, "alone"),
            "together over stock": estimate(samples, STOCK, "together"),
            "together over alone": kept,
            f"keeps {_TARGET:.0%}": kept["ratio"] >= _TARGET,
            "adopted alone": job.reports[name]["adopted"],
            "adopted together": report["adopted"],
            "all applied": is_applied,
        }
    return figures
