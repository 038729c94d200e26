"""Programs as prediction alone builds them, beside stock and each vetted recipe."""

from __future__ import annotations

from benchmarks.allowed_builds import NO_RUN, PLAIN_NO_RUN, AllowedBuilds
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
    ours = AllowedBuilds(case, renew=True)
    for name in PLAIN_NO_RUN, NO_RUN:
        ours.add(name)
    predicted = {"predicted": ours.folders[PLAIN_NO_RUN], "recommended": ours.folders[NO_RUN]}
    predicted["high"] = CONTENDERS["high"](case)
    samples, seconds = case.samples(builds | predicted), ours.facts[NO_RUN]["build_seconds"]
    found = {name: estimate(samples, STOCK, name) for name in samples[0]}
    columns: dict[str, Figure] = {
        "-O3": found.get(PLAIN, found[STOCK]),
        "fixed": found.get(fixed, found[STOCK]),
        "best in hindsight": max((found[name] for name in builds), key=lambda each: each["ratio"]),
        **{name: found[name] for name in predicted},
        "first build": round(seconds[PLAIN_NO_RUN] / seconds[STOCK], 2),
        "first build, recommended": round(seconds[NO_RUN] / seconds[STOCK], 2),
    }
    job.reports["recipes"] = found
    return {f"{case.project.kind or 'other'} programs": columns, "all programs": columns}
