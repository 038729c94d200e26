"""``smartcc explain``."""

from __future__ import annotations

import argparse
import os
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from smartcc.cli import output
from smartcc.driver import analysis, planning, process
from smartcc.driver.choice import Choice, Chooser
from smartcc.driver.invocation import Invocation
from smartcc.driver.records import Outcome
from smartcc.driver.request import Request
from smartcc.driver.tools import Tools
from smartcc.driver.workshop import Workshop
from smartcc.errors import SmartccError
from smartcc.features.counts import NAMES
from smartcc.kd import database
from smartcc.kd.home import Home
from smartcc.kd.shelf import Memo
from smartcc.toolchain import reasons


def run(arguments: argparse.Namespace) -> int:
    if not arguments.words:
        arguments.usage_error("give the compiler's arguments, as in: explain -- -O2 -c main.c")
    request = Request(Invocation(arguments.name, arguments.words, process.caller_environment()))
    if request.complaint:
        output.say(request.complaint)
    facts: dict[str, Any] = {"hot_function": None, "features": None, "unit_features": None}
    facts |= {"neighbours": [], "recipe": None}
    leader = None
    if request.reason:
        outcome = Outcome.stock(request, request.reason)
    else:
        outcome, leader = _plan(request, facts)
    output.result(arguments, vars(outcome) | facts, _lines(outcome, leader, facts))
    return 0


def _plan(request: Request, facts: dict[str, Any]) -> tuple[Outcome, Choice | None]:
    environment = request.invocation.environment
    home = Home.find(environment)
    with closing(Workshop(environment)) as workshop, closing(database.connect(home)) as connection:
        tools = Tools(Memo(home), workshop)
        try:
            if (plan := planning.plan(request, home, tools)) is None:
                return Outcome.stock(request, reasons.UNKNOWN_COMPILER), None
            unit = plan.leader.treatment.unit
            if not analysis.is_too_large(unit):
                features = analysis.analyse(unit, tools).features
                facts["hot_function"] = features["hot_function"]
                facts["features"] = dict(zip(NAMES, features["hot"], strict=True))
                facts["unit_features"] = dict(zip(NAMES, features["unit"], strict=True))
                facts["neighbours"] = Chooser(connection, home, tools).neighbours(unit)
        except analysis.AnalysisFailed as error:
            raise SmartccError(f"{error}; correct that and ask again.") from None
    outcome = plan.outcome(os.path.join(tempfile.gettempdir(), "smartcc-unit"))
    if outcome.reason is None:
        facts["recipe"] = plan.leader.treatment.recipe.as_json()
    return outcome, plan.leader


def _lines(outcome: Outcome, leader: Choice | None, facts: dict[str, Any]) -> Iterator[str]:
    subject = outcome.source or "this call"
    if outcome.reason or leader is None:
        why = reasons.MEANINGS[str(outcome.reason)]
        yield f"{subject}: stock ({outcome.reason}), because {why}."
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
