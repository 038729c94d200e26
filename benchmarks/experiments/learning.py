"""What the models gain on programs that they have not seen, by ``smartcc evaluate``.

Each row is one comparison. All share their stored trials, so none is measured twice.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.case import Case
from benchmarks.catalogue import PROJECTS
from benchmarks.commands import BenchError, run, say
from benchmarks.job import Job
from benchmarks.results import Figure, Figures
from benchmarks.timing import Estimate, estimate
from smartcc.rebuild.trials import tracing
from smartcc.store import programs, starter
from smartcc.store.home import shared
from smartcc.store.programs import TIME_SHARES
from smartcc.toolchain.compiler import CLANG, GCC
from smartcc.tune.corpus import manifest

NO_RUN, RECOMMENDED, ELEVENTH, PAPER = "nothing-allowed", "recommended", "eleventh", "paper"
ROWS = (NO_RUN, RECOMMENDED, ELEVENTH, PAPER)
_REAL, _SMALL = "packages.toml", "corpus.toml"
_OF_EACH_KIND = 13
_LEARNED = "predicted,auto@3"
_RIVALS = "fixed,best.untuned,expert,random.large@3,random.large@9,random.large@18,best"
_PAIRS = [
    *(("predicted", rival) for rival in ("fixed", "best.untuned")),
    *(("auto@3", rival) for rival in ("expert", "random.large@3", "random.large@18", "best")),
]
_OF_THE_PAPER = {
    GCC: "cobayn.static@8,cobayn.dynamic@8,cobayn.hybrid@8,ric@8,ric@16,ric@24,ric@32",
    CLANG: "ML.DH,IC.GA.10@40,H.DHC@40",
}
_USERS_TEN = """
    enough xxhash stb_image stb_image_write stb_truetype stb_vorbis lua-app jansson-app
    fribidi-whole pcre2grep
""".split()
_BASELINES = {"-O0": "over_o0", "-O2": "speedup", "-O3": "over_o3"}
_ALLOW, _BUDGET = "--allow=recommended", "--budget=45"
Rows = dict[str, list[dict[str, Any]]]  # for each strategy, what it gave on each program


def measure(job: Job) -> Figures:
    if job.name == PAPER:
        return _of_the_paper(job)
    if job.name == ELEVENTH:
        return _after_ten(job)
    words = ["--strategy=predicted"]
    if job.name == RECOMMENDED:
        words = [f"--strategy={_LEARNED},{_RIVALS}", _ALLOW]
    real, small = (_evaluate(job, each, _chosen(each), words) for each in (_REAL, _SMALL))
    job.reports.update(both := {name: real[name] + small[name] for name in real})
    groups = {"real programs": real, "small programs": small, "all programs": both}
    figures = {f"{job.name}, {title}": _means(rows) for title, rows in groups.items()}
    return figures | {f"{job.name}, program by program": over_rivals(both)}


def over_rivals(rows: Rows) -> dict[str, Figure]:
    """Compare each model with its rivals on each program, which takes out the programs' spread."""
    found = {"predicted over -O3": _mean([row["over_o3"] for row in rows["predicted"]])}
    pairs = (pair for pair in _PAIRS if set(pair) <= rows.keys())
    return {**found, **{f"{a} over {b}": _ratio(rows[a], rows[b]) for a, b in pairs}}


def _ratio(ours: list[dict[str, Any]], theirs: list[dict[str, Any]]) -> Estimate:
    return _mean([a["speedup"] / b["speedup"] for a, b in zip(ours, theirs, strict=True)])


def _chosen(corpus: str) -> list[str]:
    """Return every second program by name, of those on which the large choices were measured."""
    listed = {each.name for each in manifest.load(Path(shared("corpus", corpus)))}
    known = programs.read_texts(starter.FOLDER, GCC)
    names = sorted(p.name for p in known if p.name in listed and TIME_SHARES in p.features)
    return names[::2][:_OF_EACH_KIND]


def _of_the_paper(job: Job) -> Figures:
    names = [p.name for p in programs.read_texts(starter.FOLDER, GCC) if tracing.KEY in p.features]
    rows = _evaluate(job, _SMALL, names, [f"--strategy={_OF_THE_PAPER[job.compiler.family]}"])
    job.reports.update(rows)
    return {f"over {level}": _means(rows, key) for level, key in _BASELINES.items()}


def _after_ten(job: Job) -> Figures:
    """Tune ten projects in one state, and then give it each real program as an eleventh."""
    state = job.folder / "user"
    for name in _USERS_TEN:
        case = Case(job, PROJECTS[name])
        case.tune(case.through_smartcc(name, SMARTCC_HOME=str(state)), _ALLOW, _BUDGET)
    words, names = [f"--strategy={_LEARNED}", _ALLOW], _chosen(_REAL)
    before, after = (_evaluate(job, _REAL, names, words, each) for each in (None, state))
    job.reports.update(before=before, after=after)
    changes: dict[str, Figure] = {name: _ratio(after[name], before[name]) for name in after}
    return {"starter KD": _means(before), "after ten": _means(after), "after over before": changes}


def _evaluate(
    job: Job, corpus: str, names: Sequence[str], words: Sequence[str], state: Path | None = None
) -> Rows:
    say(f"  evaluating {len(names)} programs of {corpus}")
    argv = ["smartcc", "evaluate", "--json", shared("corpus", corpus), "--budget=20m", *words]
    argv += [f"--programs={','.join(names)}", f"--store={job.work.folder / 'evaluation'}"]
    variables = job.compiler.behind_smartcc(state or job.work.folder / "evaluation-state")
    found = json.loads(run(argv, job.folder, **variables))["strategies"]
    if wrong := [name for name, each in found.items() if each["wrong"]]:
        raise BenchError(f"{wrong[0]} chose a build that gives other output than stock.")
    return {name: each["programs"] for name, each in found.items()}


def _means(rows: Rows, key: str = "speedup") -> dict[str, Figure]:
    means: dict[str, Figure] = {name: _mean([row[key] for row in rows[name]]) for name in rows}
    first = next(iter(rows.values()))
    return means | {"-O3": _mean([row[key] / row["over_o3"] for row in first])}


def _mean(ratios: Sequence[float]) -> Estimate:
    """The interval is that of the mean over programs, and so holds their spread too."""
    return estimate([{"before": each, "after": 1.0} for each in ratios], "before", "after")
