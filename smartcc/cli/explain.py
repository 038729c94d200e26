"""``smartcc explain``."""

from __future__ import annotations

import argparse
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from smartcc.cli import output
from smartcc.driver import analysis, process
from smartcc.driver.choice import Choice
from smartcc.driver.invocation import Invocation
from smartcc.driver.planning import Planner
from smartcc.driver.records import Outcome
from smartcc.driver.request import Request
from smartcc.driver.scratch import Scratch
from smartcc.errors import SmartccError
from smartcc.features.counts import NAMES
from smartcc.toolchain import reasons

_NEIGHBOURS = 8


def run(arguments: argparse.Namespace) -> int:
    if not arguments.words:
        arguments.usage_error("give the compiler's arguments, as in: explain -- -O2 -c main.c")
    request = Request(Invocation(arguments.name, arguments.words, process.caller_environment()))
    print(request.warnings(), end="", file=sys.stderr)
    facts: dict[str, Any] = {"hot_function": None, "features": None, "unit_features": None}
    facts |= {"neighbours": [], "recipe": None}
    leader = None
    if request.reason:
        outcome = Outcome.stock(request, request.reason)
    else:
        outcome, leader = _plan(request, facts)
    facts["expected"] = leader.expected if leader else None
    output.result(arguments, outcome.as_json() | facts, _lines(outcome, leader, facts))
    return 0


def _plan(request: Request, facts: dict[str, Any]) -> tuple[Outcome, Choice | None]:
    with closing(Scratch(request.invocation.environment)) as scratch:
        planner = Planner(request, scratch)
        if not planner.call:
            return Outcome.stock(request, reasons.UNKNOWN_COMPILER), None
        try:
            plan = planner.plan()
            if plan.leader and not analysis.is_too_large(unit := plan.leader.treatment.unit):
                found = planner.analyst.analyse(unit)
                names = dict.fromkeys(each["name"] for each in planner.queries.ranked(unit, found))
                facts["hot_function"] = found.features["hot_function"]
                facts["features"] = dict(zip(NAMES, found.features["hot"], strict=True))
                facts["unit_features"] = dict(zip(NAMES, found.features["unit"], strict=True))
                facts["neighbours"] = list(names)[:_NEIGHBOURS]
        except analysis.AnalysisFailed as error:
            raise SmartccError(f"{error}; correct that and ask again.") from None
    outcome = plan.outcome(os.path.join(tempfile.gettempdir(), "smartcc-unit"))
    leader = plan.leader if plan.leader and not plan.leader.reason else None
    if outcome.reason is None:
        facts["recipe"] = (leader.treatment.recipe if leader else plan.link).as_json()
    return outcome, leader


def _lines(outcome: Outcome, leader: Choice | None, facts: dict[str, Any]) -> Iterator[str]:
    subject = outcome.source or "this call"
    if outcome.reason:
        why = reasons.MEANINGS[str(outcome.reason)]
        yield f"{subject}: stock ({outcome.reason}), because {why}."
    elif leader is None:
        yield f"{subject}: a tuned link, which optimises across the program's units."
    else:
        yield f"{subject}: {outcome.origin} recipe: {leader.treatment.recipe}"
        if leader.stale:
            yield "  It changed after tuning, so this is the recipe's vetted part; tune it again."
        if leader.expected:
            yield f"  Similar programs gained {leader.expected:.2f}x; this one is not measured."
    if facts["hot_function"]:
        yield f"  hottest function: {facts['hot_function']}"
    if facts["neighbours"]:
        yield f"  most similar programs: {', '.join(facts['neighbours'][:5])}"
    for command in outcome.commands:
        yield f"  $ {shlex.join(command)}"
