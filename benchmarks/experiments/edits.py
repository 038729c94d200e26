"""How much of a recording's gain stays when functions are edited, and no new profile is taken."""

from __future__ import annotations

import random
import re
from pathlib import Path

from benchmarks.case import STOCK, Case
from benchmarks.catalogue import PROJECTS, TIMING
from benchmarks.experiments import whole
from benchmarks.job import Job
from benchmarks.results import Figures
from benchmarks.timing import estimate
from benchmarks.tree import Tree

ROWS = ("lua-whole", "zstd-whole")
_FUNCTIONS, _DRAWS = 50, 3
_BODY = re.compile(r"(?m)^(?:[A-Za-z_][^;{}=#]*\) \{|\{)(?<!= \{)$")
# It changes the function's control flow, as most real edits do.
_EDIT = "\n  { static volatile int edited; if (edited) edited++; }"


def measure(job: Job) -> Figures:
    case = Case(job, PROJECTS[job.name])
    tree, plain = case.through_smartcc("tuned"), Tree(job, case.project, "plain")
    whole.record(case, tree)
    report = tree.smartcc("tune", "--test", "true")
    before = {STOCK: case.stock, "tuned": whole.applied(tree, "before")}
    names = sorted(Path(each).relative_to(tree.folder) for each in report["recipes"])
    texts = {name: (tree.folder / name).read_text() for name in names}
    figures = Figures()
    for draw in range(1, _DRAWS + 1):
        for name, text in edited(texts, random.Random(draw)).items():
            for folder in (tree.folder, plain.folder):
                (folder / name).write_text(text)
        builds = dict(before)
        for side, each in (("edited stock", plain), ("edited", tree)):
            each.make(side)
            builds[side] = each.products(job.folder / f"{side}-{draw}")
        samples = case.samples(builds, TIMING)
        old, new = estimate(samples, STOCK, "tuned"), estimate(samples, "edited stock", "edited")
        share = min(each["profiled"] or 1 for each in tree.smartcc("status")["programs"])
        figures[f"draw {draw}"] = {
            "gain before": old,
            "gain after": new,
            "stays": f"{(new['ratio'] - 1) / (old['ratio'] - 1):.0%}",
            "work that has a profile": f"{share:.0%}",
        }
    return figures


def edited(texts: dict[Path, str], draw: random.Random) -> dict[Path, str]:
    bodies = [
        (name, found.end())
        for name, text in texts.items()
        for found in _BODY.finditer(text)
        if text[: found.end() - 1].rstrip().endswith(")")
    ]
    changed = dict(texts)
    for name, at in sorted(draw.sample(bodies, _FUNCTIONS), reverse=True):
        changed[name] = changed[name][:at] + _EDIT + changed[name][at:]
    return changed
