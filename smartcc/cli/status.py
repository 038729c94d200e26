"""``smartcc status``."""

from __future__ import annotations

import argparse
import os
from contextlib import closing
from typing import Any

from smartcc.cli import background, output, untuned_links
from smartcc.link.postponing import LastLink
from smartcc.measure.suites.suite import USE
from smartcc.rebuild.applying import ageing, marking, outdated, places, unseen_links
from smartcc.store import counters, database, decisions, plans
from smartcc.store.home import Home
from smartcc.store.journal import Journal
from smartcc.store.plans import Result, StoredPlan
from smartcc.store.registry import Registry
from smartcc.store.settings.lookup import Settings
from smartcc.toolchain import knobs, paths, reasons
from smartcc.toolchain.pgo import profile

_ORIGINS = {
    "lock": "built with a locked recipe",
    "tuned": "built with a tuned recipe",
    "recognised": "built with the profile of the same code, tuned somewhere else",
    "predicted": "built with a predicted recipe",
}


def run(arguments: argparse.Namespace) -> int:
    home = Home.find(dict(os.environ))
    calls = counters.read(home)
    with closing(database.connect(home)) as connection:
        results = plans.results(connection)
    here = [each for each in results if places.is_under(os.getcwd(), *each)]
    shown = results if arguments.all or arguments.json or not here else here
    programs = [_facts(home, plan, result) for plan, result in shown]
    lines = [output.count(len(shown), "tuned program") + (" here" if shown is here else "")]
    for (plan, result), facts in zip(shown, programs, strict=True):
        lines.append(f"  {result.program}: {_described(plan, result, facts)}")
    if elsewhere := len(results) - len(shown):
        lines.append(f"  and {elsewhere} elsewhere, which `smartcc status --all` lists")
    links = untuned_links.under(os.getcwd(), Settings(dict(os.environ)))
    lines += untuned_links.lines(links, arguments.all)
    profiles = _profiles(home)
    if profiles[knobs.PORTABLE]:
        lines.append(
            f"Built here: {output.count(profiles[knobs.PORTABLE], 'unit')} with the portable "
            f"profile, and {profiles['own']:,} with the compiler's own."
        )
    unseen = unseen_links.under(home, os.getcwd())
    for link in unseen:
        name = os.path.relpath(link.output)
        lines.append(f"{name} can get no LTO or other link choice: {link.explained()}.")
    if database.files_set_aside(home):
        lines.append("A damaged KD was set aside; see `smartcc doctor`.")
    work, said = background.overview(Registry(home))
    lines += said if work.pop("programs") else []
    lines.append(f"{output.count(sum(calls.values()), 'compiler call')}, in all projects")
    for name, number in sorted(calls.items(), key=lambda pair: -pair[1]):
        ending = "failed" if name == reasons.STRICT else "stock"
        meaning = _ORIGINS.get(name) or f"{ending}, as {reasons.MEANINGS.get(name, 'it was')}"
        lines.append(f"  {number:>7,}  {meaning} ({name})")
    following = _next_command(programs if here else [], bool(calls))
    lines.append(f"Next: {unseen_links.CURE if unseen else following}")
    data: dict[str, object] = {"calls": calls, "programs": programs, "background": work}
    if any(profiles.values()):
        data["profiles"] = profiles
    if links:
        data["links"] = links
    if unseen:
        data["unseen_links"] = [each.output for each in unseen]
    output.result(arguments, data, lines)
    return 0


def _profiles(home: Home) -> dict[str, int]:
    """Count the units built below this folder, by the kind of profile that they got."""
    here = (
        got["profile"]
        for entry in Journal(home).entries()
        for source, got in entry.treated.items()
        if not all(paths.is_outside(os.path.relpath(each)) for each in (source, entry.output))
        if got["profile"] and os.path.exists(entry.output)
    )
    kinds = list(map(profile.is_portable, here))
    return {"own": kinds.count(False), knobs.PORTABLE: kinds.count(True)}


def _next_command(programs: list[dict[str, Any]], has_built: bool) -> str:
    if not programs:
        return "smartcc tune" if has_built else "CC=smartcc CXX=smartc++ make"
    for each in programs:
        if each["missing"] or (each["stale"] and ageing.needs_renewing(each["profiled"])):
            has_workload = each["learned_from"] == ["workload"]
            return "smartcc tune -- WORKLOAD" if has_workload else "smartcc tune"
    if any(each["bypassed"] for each in programs):
        return f"{marking.CURE_FOR_BYPASSING}, and build from clean"
    if not all(each["applied"] for each in programs):
        return "smartcc apply"
    return "smartcc lock, so that others build the same"


def _facts(home: Home, plan: StoredPlan, result: Result) -> dict[str, Any]:
    stale, missing = plan.is_stale(result, home), outdated.missing_profiles(home, plan, result)
    units, files = plan.units_of(result), outdated.files(home, plan, result)
    return {
        "program": result.program,
        "speedup": result.speedup[0] if result.is_measured else None,
        "interval": list(result.speedup[1:]) if result.is_measured else None,
        "learned_from": result.learned_from or ["workload"],
        "stale": stale,
        "profiled": ageing.share_of(home, plan, result) if stale else None,
        "applied": not (missing or files),
        "bypassed": marking.bypassing(home, result.program, files, result.finished),
        "lto_due": any(LastLink(home, each).is_due for each in (result.program, *result.outputs)),
        "missing": missing,
        "compiler": result.compiler or next((unit.compiler for unit, _ in units), None),
    }


def _described(plan: StoredPlan, result: Result, facts: dict[str, Any]) -> str:
    gain = output.speedup(*result.speedup) if result.speedup != (1, 1, 1) else "pinned to stock"
    if result.learned_from:
        timed = "its workload" if USE in result.learned_from else "its tests or benchmarks"
        gain = f"{gain} on {timed}" if result.is_measured else "speed not measured"
        gain += f", learned from {' and '.join(result.learned_from)}"
        if {"recording", USE}.isdisjoint(result.learned_from):
            gain += " (a recording would do better)"
    if result.objective == "size":
        gain = f"tuned for size; {output.speedup(*result.speedup)}"
    if result.compiler:
        gain += f", with {result.compiler}"
    if (
        newest := max(plan.results, key=lambda each: each.finished)
    ).finished > result.finished and result.is_measured:
        gain += f", before {os.path.basename(newest.program)} added to its plan"
    if plan.cpu != decisions.this_cpu():
        return f"{gain}; for another processor"
    if facts["missing"]:
        return f"{gain}; its profile {facts['missing'][0]} is missing, so tune it again"
    if facts["applied"]:
        to_apply = ""
    elif facts["bypassed"]:
        to_apply = f"; not in the file on disk: {marking.explain_bypassing(facts['bypassed'][0])}"
    elif facts["lto_due"]:
        to_apply = "; LTO is due, so run `smartcc apply` and build"
    else:
        to_apply = "; not in the file on disk, so run `smartcc apply` and build"
    if facts["profiled"] is not None:
        left = f"{facts['profiled']:.0%} of the profiled work still has a profile"
        if not ageing.needs_renewing(facts["profiled"]):
            return f"{gain}; edited since, but its profile needs no renewing yet ({left}){to_apply}"
        return f"{gain}; stale, so tune it again ({left})"
    return f"{gain}; stale, so tune it again" if facts["stale"] else gain + to_apply
