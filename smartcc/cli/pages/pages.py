"""Renders the KD, or an evaluation, as an HTML page."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any

import jinja2

from smartcc import __version__
from smartcc.cli.pages import commands
from smartcc.learn import prediction
from smartcc.learn.models import factors
from smartcc.measure.statistics import Estimate
from smartcc.rebuild.trials.trial import OK
from smartcc.store import models, plans, programs
from smartcc.store.home import Home, shared
from smartcc.store.plans import Result, StoredPlan
from smartcc.store.programs import Program
from smartcc.store.reports import Reports
from smartcc.toolchain.compiler import CLANG, GCC
from smartcc.tune import time_shares
from smartcc.tune.strategies import learning

_MOST_PLOTTED = 80  # the most programs in a plot; the user's own come first
_REJECTIONS = {
    "build_failed": "did not build, or built too slowly",
    "no_profile": "left no profile",
    "slower": "slowed one of the workloads down",
    "failed_test": "failed the project's tests",
    "crashed": "crashed",
    "wrong_output": "gave other output than stock",
    "timeout": "ran far longer than stock",
    "memory": "took too much memory",
    "flood": "printed too much",
}


def of_kd(connection: Connection, home: Home) -> str:
    kept = Reports(home).all()
    reports = {name: each for name, each in kept.items() if each.get("trials")}
    newest = {result.program: (plan, result) for plan, result in plans.results(connection)[::-1]}
    results = {name: _result(home, *pair) for name, pair in newest.items()}
    tuned = [
        _search(name, reports.get(name, {})) | results.get(name, {})
        for name in sorted(results | reports)
    ]
    projects: dict[str, list[dict[str, Any]]] = {}
    for name, each in sorted(kept.items()):
        if facts := each.get("project"):
            result = results.get(name, {}).get("result")
            row = facts | {"name": os.path.relpath(name, facts["folder"]), "result": result}
            projects.setdefault(facts["folder"], []).append(row)
    families = [_family(connection, family) for family in (GCC, CLANG)]
    return _render(
        "kd.html",
        projects=projects,
        programs=tuned,
        families=list(filter(None, families)),
        reasons=_REJECTIONS,
        parts=time_shares.PART_NAMES,
    )


def of_evaluation(heading: str, table: Sequence[Sequence[str]], strategies: dict[str, Any]) -> str:
    spread = {
        label: found
        for label, each in strategies.items()
        if (found := [row["over_o3"] for row in each["programs"] if row["over_o3"]])
    }
    plot = _plot("violins", spread) if spread else ""
    return _render(
        "evaluation.html", heading=heading, table=table, strategies=strategies, plot=plot
    )


def _search(name: str, search: dict[str, Any]) -> dict[str, Any]:
    confirmed = search.get("speedup") if search.get("adopted") else None
    history = search.get("history")
    return dict.fromkeys(("result", "stale", "compiler", "link")) | {
        "name": name,
        "recipes": {},
        "search": search,
        "progress": history and _plot("progress", history, search["seconds"], confirmed),
    }


def _result(home: Home, plan: StoredPlan, result: Result) -> dict[str, Any]:
    figures = dict(zip(("speedup", "low", "high"), result.speedup, strict=True))
    link, estimate = plan.links.get(result.program), Estimate(*result.speedup)
    return {
        "result": figures
        | {"objective": result.objective, "timing": result.method}
        | {"vaguely": "" if estimate.is_precise else str(estimate)}
        | {"is_measured": result.is_measured, "learned_from": result.learned_from},
        "stale": plan.is_stale(result, home),
        "recipes": Counter(
            u.recipe for u, use in plan.units_of(result) if use.matters and u.recipe
        ),
        "compiler": result.compiler,
        "link": link and link.recipe,
    }


def _family(connection: Connection, family: str) -> dict[str, Any] | None:
    known = learning.known_programs(connection, family)
    own = set(programs.names_by_age(connection, family))
    shown = sorted(known, key=lambda each: each.name not in own)[:_MOST_PLOTTED]
    if len(spread := {each.name: found for each in shown if (found := _speedups(each))}) < 3:
        return None
    vectors = [prediction.inputs(each.features) for each in shown]
    places = factors.reduce(vectors, factors.COMPONENTS, 2)[0].tolist()
    points = [
        (each.name, (*place, 0.0)[0], (*place, 0.0, 0.0)[1], each.name in own)
        for each, place in zip(shown, places, strict=True)
    ]
    network = (models.load(connection, family) or {}).get("network")
    parents = network["parents"] if network else {}
    return {
        "name": family,
        "programs": len(known),
        "own": len(own),
        "measurements": sum(len(each.measurements) for each in known),
        "spread": _plot("violins", spread),
        "map": _plot("scatter", points),
        "network": _plot("network", parents) if any(parents.values()) else "",
    }


def _speedups(program: Program) -> list[float]:
    return [math.exp(learning.gain_of(each)) for each in program.measurements if each.outcome == OK]


def _plot(kind: str, *data: object) -> str:
    """Draw a plot. matplotlib is slow to import, and not every page needs it."""
    from smartcc.cli.pages import plots

    drawn: str = getattr(plots, kind)(*data)
    return drawn


def _render(template: str, **facts: object) -> str:
    loader = jinja2.FileSystemLoader(shared("report"))
    pages = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    pages.filters["times"] = lambda value: (
        "" if value is None else f"{value:.3f}\N{MULTIPLICATION SIGN}"
    )
    pages.filters["without_values"] = commands.without_values
    return pages.get_template(template).render(version=__version__, **facts)
