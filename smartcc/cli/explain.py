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

from smartcc.analysis import unit_analysis
from smartcc.analysis.features.counts import NAMES
from smartcc.cli import output, untuned_links
from smartcc.commands import process, recorded
from smartcc.commands.invocation import Invocation
from smartcc.commands.scratch import Scratch
from smartcc.driver.choosing import fitting, portable
from smartcc.driver.choosing.choice import PREDICTED, RECOGNISED, TUNED, Choice
from smartcc.driver.finishing import finish
from smartcc.driver.lock import strict
from smartcc.driver.planning import Planner
from smartcc.driver.records import Outcome
from smartcc.driver.request import Request
from smartcc.errors import SmartccError
from smartcc.store.home import Home
from smartcc.store.journal import Entry, Journal
from smartcc.store.reports import Reports
from smartcc.toolchain import knobs, reasons
from smartcc.toolchain.command import Command

_NEIGHBOURS = 8
_PROFILES = {
    "own": "It has this compiler's own profile.",
    knobs.PORTABLE: "It has the portable profile, and only what is safe on untested code.",
}


def run(arguments: argparse.Namespace) -> int:
    if not arguments.words:
        arguments.usage_error("give the compiler's arguments, as in: explain -- -O2 -c main.c")
    words, environment, source = arguments.words, process.caller_environment(), ""
    if len(words) == 1 and Command(words).sources:
        if found := _last_compile(Home.find(environment), words[0]):
            entry, source = found
            os.chdir(entry.folder)
            words, environment = _words_for(entry, source), recorded.environment(entry.variables)
            output.say(f"as it was last compiled, in {entry.folder}.")
        else:
            output.say(f"no compile of {words[0]} is recorded, so this is for it with no options.")
    elif len(words) == 1 and (link := _recorded_link(Home.find(environment), words[0])):
        os.chdir(link.folder)
        words, environment = [link.compiler, *link.words], recorded.environment(link.variables)
        output.say(f"as it was last linked, in {link.folder}.")
    elif len(words) == 1 and os.path.isfile(words[0]) and os.access(words[0], os.X_OK):
        raise SmartccError(f"no link of {words[0]} is recorded; build it with smartcc first.")
    request = Request(Invocation(arguments.name, words, environment))
    print(request.warnings(), end="", file=sys.stderr)
    facts: dict[str, Any] = {"hot_function": None, "features": None, "unit_features": None}
    facts |= {"calls": None, "neighbours": [], "recipe": None, "hot_function_by": "estimate"}
    leader = None
    if request.reason:
        outcome = Outcome.stock(request, request.reason)
    else:
        outcome, leader = _plan(request, facts, source)
    if request.is_strict:
        with closing(Scratch(request.invocation.environment)) as scratch:
            if cause := strict.cause(request, outcome, scratch):
                output.say(f"this call would fail, because the mode is strict and {cause}.")
    facts["profile"] = _profile_kind(leader)
    facts["expected"] = leader.expected if leader else None
    if request.command.links and (last := _last_link(request)):
        facts["last_link"] = last
    facts["proposed"] = _proposed(request, outcome) if outcome.origin == TUNED else None
    output.result(arguments, outcome.as_json() | facts, _lines(outcome, leader, facts))
    return 0


def _proposed(request: Request, outcome: Outcome) -> dict[str, Any] | None:
    """Return what the network proposed in the last search of this output, or of this source."""
    reports = Reports(request.invocation.settings.home)
    if request.command.links:
        found = [reports.of(os.path.realpath(request.command.outputs()[0]))]
    else:
        source = os.path.abspath(outcome.source or "")
        found = [each for each in reports.all().values() if source in each.get("recipes", ())]
    return next((each["proposed"] for each in found if each.get("proposed")), None)


def _profile_kind(choice: Choice | None) -> str | None:
    if not (choice and choice.counts and knobs.PGO in choice.treatment.recipe.settings):
        return None
    return "own" if choice.treatment.recipe.has_own_profile else knobs.PORTABLE


def _recorded_link(home: Home, path: str) -> Entry | None:
    entry = Journal(home).find(path)
    return entry if entry and os.path.isdir(entry.folder) and Command(entry.words).links else None


def _last_link(request: Request) -> str:
    """Say what the output got when it was last linked. Some rules need the linked file."""
    settings = request.invocation.settings
    entry = _recorded_link(settings.home, request.command.outputs()[0])
    return untuned_links.described(entry, settings) if entry else ""


def _last_compile(home: Home, name: str) -> tuple[Entry, str] | None:
    """Return a source's last recorded compile, and the source as that command spells it.

    If ``name`` is not a file, look for a source of that name below the current folder.
    """
    here, wanted, is_file = (
        os.path.join(os.getcwd(), ""),
        os.path.realpath(name),
        os.path.exists(name),
    )
    found: dict[str, list[tuple[Entry, str]]] = {}
    for entry in Journal(home).entries():
        for word in entry.words:
            if os.path.basename(word) == os.path.basename(name) and os.path.isdir(entry.folder):
                path = os.path.realpath(os.path.join(entry.folder, word))
                is_below = path.startswith(here) or f"{entry.folder}/".startswith(here)
                if path == wanted or (not is_file and is_below and path.endswith(f"/{name}")):
                    found.setdefault(path, []).append((entry, word))
    if len(found) > 1:
        raise SmartccError(f"{name} may be {' or '.join(sorted(found))}; give its path.")
    compiles = (each for rows in found.values() for each in rows)
    return max(compiles, key=lambda each: each[0].started, default=None)


def _words_for(entry: Entry, source: str) -> list[str]:
    """Return the recorded command without its other sources, unless it links them."""
    command = Command(entry.words)
    others = {each for each in command.sources if each.value != source and not command.links}
    kept = (each for each in command.arguments if each not in others)
    return [entry.compiler, *(word for each in kept for word in each.words)]


def _plan(request: Request, facts: dict[str, Any], source: str) -> tuple[Outcome, Choice | None]:
    with closing(Scratch(request.invocation.environment)) as scratch:
        planner = Planner(request, scratch)
        if not planner.call:
            return Outcome.stock(request, reasons.UNKNOWN_COMPILER), None
        try:
            plan = planner.plan()
            asked = (each for each in plan.choices if each.treatment.unit.source.value == source)
            plan.leader = next(asked, plan.leader)
            if plan.leader and not unit_analysis.is_too_large(unit := plan.leader.treatment.unit):
                found = planner.analyst.analyse(unit)
                names = dict.fromkeys(each["name"] for each in planner.queries.ranked(unit, found))
                facts["hot_function"] = found.features["hot_function"]
                facts["features"] = dict(zip(NAMES, found.features["hot"], strict=True))
                facts["unit_features"] = dict(zip(NAMES, found.features["unit"], strict=True))
                facts["calls"] = found.features["calls"]
                facts["neighbours"] = list(names)[:_NEIGHBOURS]
                if counted := _hottest_by_profile(plan.leader, planner.analyst):
                    facts |= {"hot_function": counted, "hot_function_by": "profile"}
                if _profile_kind(plan.leader) == knobs.PORTABLE:
                    counts = plan.leader.counts
                    facts["without_counts"] = portable.changed(unit, counts, planner.analyst)
        except unit_analysis.AnalysisFailed as error:
            raise SmartccError(f"{error}; correct that and ask again.") from None
    outcome = plan.outcome(stem := os.path.join(tempfile.gettempdir(), "smartcc-unit"))
    if plan.has_more_steps and not outcome.reason:
        finish(plan, outcome, stem)
    leader = plan.leader if plan.leader and not plan.leader.reason else None
    if outcome.reason is None:
        facts["recipe"] = (leader.treatment.recipe if leader else plan.link).as_json()
    return outcome, leader


def _hottest_by_profile(choice: Choice, analyst: unit_analysis.Analyst) -> str:
    if not choice.counts:
        return ""
    maker = choice.treatment.lto_treatment or choice.treatment
    weights = fitting.weights(maker.unit, maker.recipe, choice.counts, analyst)[0]
    name = max(filter(weights.get, weights), key=weights.__getitem__, default="")
    return name.replace(";", ":").rpartition(":")[2]


def _lines(outcome: Outcome, leader: Choice | None, facts: dict[str, Any]) -> Iterator[str]:
    subject = outcome.source or "this call"
    if outcome.reason:
        why = reasons.MEANINGS[str(outcome.reason)]
        yield f"{subject}: stock ({outcome.reason}), because {why}."
    elif leader is None:
        yield f"{subject}: {outcome.origin} link: {outcome.link}"
    else:
        yield f"{subject}: {outcome.origin} recipe: {leader.treatment.recipe}"
        if facts["profile"]:
            yield f"  {_PROFILES[facts['profile']]}"
        for name in facts.get("without_counts", ()):
            yield f"  {name} has changed too much to keep its counts."
        if leader.stale:
            yield "  It is not as it was tuned, so it gets only what is safe on untested code."
        if leader.origin == RECOGNISED:
            yield "  The same code was tuned somewhere else; it is not measured here."
        if leader.expected:
            yield f"  Similar programs gained {leader.expected:.2f}x; this one is not measured."
    if leader and outcome.link:
        yield f"  link: {outcome.link}"
    if "last_link" in facts:
        yield f"  When it was last built: {facts['last_link']}."
    else:
        yield from (f"  For its link: {each}." for each in outcome.linked.withheld)
        if outcome.link and outcome.linked.is_untuned:
            yield "  The link is checked when it runs, and may then go without a choice."
    if proposed := facts["proposed"]:
        similar, count = ", ".join(proposed["similar"]), proposed["programs"]
        yield f"  From {count} programs, of which {similar} were most like this one,"
        yield "  the Bayesian network proposed these recipes for the search:"
        for each in proposed["recipes"]:
            note = "" if each in proposed["tried"] else " (not tried)"
            yield f"    {each}{note}"
    if facts["hot_function"]:
        yield f"  hottest function: {facts['hot_function']} (by {facts['hot_function_by']})"
    if facts["neighbours"] and facts["hot_function_by"] == "estimate":
        yield f"  most similar programs: {', '.join(facts['neighbours'][:5])}"
    for command in outcome.commands:
        yield f"  $ {shlex.join(command)}"
    is_untuned = outcome.origin == PREDICTED or outcome.reason == reasons.NO_GAIN_EXPECTED
    if is_untuned or (leader and leader.stale):
        yield "To measure what is fastest, build, then run: smartcc tune"
    else:
        yield "For the whole project, run: smartcc status"
