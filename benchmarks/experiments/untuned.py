"""Programs as prediction alone builds them, beside stock and each vetted recipe."""

from __future__ import annotations

from benchmarks.case import STOCK, Case
from benchmarks.contenders import CONTENDERS
from benchmarks.job import Job
from benchmarks.results import Figure, Figures
from benchmarks.timing import estimate
from smartcc.learn.prediction import PLAIN
from smartcc.store import programs, starter
from smartcc.store.decisions import this_cpu
from smartcc.toolchain import knobs, steps
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.strategies import learning

_EFFORTS = ("predicted", "high")


def _recipe_flags(family: str) -> dict[str, str]:
    """Each recipe at -O3 that may be predicted, as a user would type it for every unit."""
    recipes = (Recipe.parse(text, family) for text in starter.vetted(family))
    return {
        each.text: " ".join(["-O3", *steps.knob_flags(family, each.settings)])
        for each in recipes
        if each.settings[knobs.LEVEL] == "3" and not each.only(*knobs.ONLY_IF_MEASURED)
    }


def measure(job: Job) -> Figures:
    case, family = Case(job), job.compiler.family
    flags = _recipe_flags(family)
    fixed = learning.best_fixed(programs.read_texts(starter.FOLDER, family), [*flags], this_cpu())
    if not case.project.is_below_o3:
        del flags[PLAIN]
    builds = {STOCK: case.stock} | {recipe: case.plain(flags[recipe]) for recipe in flags}
    samples = case.samples(builds | {name: CONTENDERS[name](case) for name in _EFFORTS})
    found = {name: estimate(samples, STOCK, name) for name in samples[0]}
    columns: dict[str, Figure] = {
        "-O3": found.get(PLAIN, found[STOCK]),
        "fixed": found.get(fixed, found[STOCK]),
        "best in hindsight": max((found[name] for name in builds), key=lambda each: each["ratio"]),
        **{name: found[name] for name in _EFFORTS},
    }
    job.reports["recipes"] = found
    return {f"{case.project.kind or 'other'} programs": columns, "all programs": columns}
