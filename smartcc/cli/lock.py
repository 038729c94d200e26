"""``smartcc lock``."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path

from smartcc.analysis.unit_analysis import AnalysisFailed, Analyst
from smartcc.cli import output
from smartcc.commands.recorded import Recorded
from smartcc.commands.scratch import Scratch
from smartcc.commands.tools import Tools
from smartcc.driver.choosing.choice import Chooser
from smartcc.driver.choosing.queries import BulkQueries, Queries
from smartcc.driver.lock import line_profile, lock_file, stored_profiles, usage, writing
from smartcc.driver.lock.lock_file import Tables
from smartcc.driver.lock.lookup import PROFILES, Lock
from smartcc.driver.lock.update import Offer, Update, differences
from smartcc.errors import SmartccError
from smartcc.rebuild.applying import unseen_links
from smartcc.store import database, decisions, plans
from smartcc.store.file_store import Memo
from smartcc.store.home import Home
from smartcc.store.settings.keys import LOCK_FILE
from smartcc.store.settings.lookup import Settings
from smartcc.toolchain import reasons
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.unit import Unit

_CURRENT, _STALE, _INAPPLICABLE, _UNUSED = "current", "stale", "inapplicable", "unused"


def run(arguments: argparse.Namespace) -> int:
    settings, path = Settings(dict(os.environ)), Path.cwd() / LOCK_FILE
    if arguments.check and not path.exists():
        raise SmartccError(f"there is no {path}; write it with `smartcc lock`.")
    try:
        written = lock_file.read(str(path)) if path.exists() else {"unit": [], "link": []}
    except ValueError as error:
        raise SmartccError(f"{error}; correct that, or restore the file.") from None
    had = lock_file.without_values(written)
    locking = Update(lock := Lock(str(path), Memo(settings.home)), had, settings)
    if path.exists() and lock.fault:
        raise SmartccError(f"{lock.fault}; correct that, or restore the file.")
    tables, fit = _tables(locking, lock, arguments.check, settings.home)
    for name in sorted(locking.skipped):
        output.say(f"{name} is left out, as a lock file holds only UTF-8 names and options.")
    if not tables["unit"] and not had["unit"] and not locking.skipped:
        raise SmartccError(
            f"smartcc has built no optimised unit under {path.parent}; build with CC=smartcc first."
        )
    stored = {name: path.parent / PROFILES / name for name in locking.profiles}
    if arguments.check:
        named = (entry["profile"] for entry in had["unit"] if "profile" in entry)
        _check_profiles(path.parent / PROFILES / name for name in named)
    _check_profiles(locking.profiles.values())
    changed = differences(had, tables)
    changed = changed or [name for name in stored if stored_profiles.fault(str(stored[name]))]
    if locking.portable_profiles and not (changed or lock.portable_profile):
        changed = [f"{PROFILES}/{profile.PORTABLE}"]
    unused = _unused(lock, settings.home) if arguments.check else []
    data = {"path": str(path), "units": len(tables["unit"]), "changed": changed}
    if arguments.check:
        data["state"] = state = _state(had, changed, fit) if changed or not unused else _UNUSED
        data["unused"] = [asdict(each) for each in unused]
        if had != written:
            output.say(f"{LOCK_FILE} holds the values of macros; `smartcc lock` removes them.")
    if arguments.check and changed:
        output.result(arguments, data, changed)
        if state == _INAPPLICABLE:
            raise SmartccError(
                f"{LOCK_FILE} does not apply: this build gets none of its recipes; tune, then run "
                "`smartcc lock`."
            )
        works = f", and still gives {output.count(sum(fit), 'unit')} a recipe" if any(fit) else ""
        raise SmartccError(
            f"{LOCK_FILE} is out of date for {changed[0]}{works}; run `smartcc lock`."
        )
    if unused:
        output.result(arguments, data, [f"{e.name}, in {e.folder}: {e.cause}" for e in unused])
        raise SmartccError(
            f"the last build of {unused[0].name}, in {unused[0].folder}, did not use {LOCK_FILE}; "
            "remove the cause, and build it again."
        )
    if not arguments.check:
        if changed or tables != written:
            writing.write(path, tables, locking.profiles, _portable(lock, locking, tables))
        writing.keep_in_git(path.parent / PROFILES)
    treated = sum(bool(entry["recipe"]) for entry in tables["unit"])
    holds = f"{output.count(len(tables['unit']), 'unit')}, {treated} with a recipe"
    output.result(
        arguments, data, [f"{LOCK_FILE} {'now holds' if changed else 'is up to date:'} {holds}."]
    )
    return 0


def _portable(lock: Lock, update: Update, tables: Tables) -> bytes:
    try:
        return line_profile.content(lock.portable_profile, update.portable_profiles, tables["unit"])
    except ValueError as error:
        raise SmartccError(f"{error}; remove that file, and tune again.") from None


def _check_profiles(folders: Iterable[Path]) -> None:
    if faults := [*filter(None, (stored_profiles.fault(str(each)) for each in sorted({*folders})))]:
        for fault in faults[1:]:
            output.say(f"{fault}.")
        raise SmartccError(f"{faults[0]}; restore it, or tune again and run `smartcc lock`.")


def _unused(lock: Lock, home: Home) -> list[usage.Unused]:
    with closing(Scratch(dict(os.environ))) as scratch:
        found = usage.unused(lock, home, Tools(Memo(home), scratch))
    for link in unseen_links.under(home, lock.root):
        is_held = any(each.recipe for each in lock.links_of(link.output))
        if is_held and os.path.getmtime(link.output) > os.path.getmtime(lock.path):
            folder, name = os.path.split(link.output)
            found.append(usage.Unused(name, folder, f"{link.explained()}; {unseen_links.CURE}"))
    return found


def _state(had: Tables, changed: list[str], fit: list[bool]) -> str:
    is_useless = fit and not any(fit) and any(entry["recipe"] for entry in had["unit"])
    return _CURRENT if not changed else _INAPPLICABLE if is_useless else _STALE


def _tables(update: Update, lock: Lock, is_check: bool, home: Home) -> tuple[Tables, list[bool]]:
    """Return the new tables, and for a check whether each unit built here gets a locked recipe.

    A unit that gets another compiler's recipe has no entry of its own until it is tuned here.
    """
    fit = []
    with closing(database.connect(home)) as connection, closing(Recorded(home)) as recorded:
        queries = BulkQueries(home, connection)
        calls = list(filter(None, map(recorded.call, update.commands())))
        for unit in (unit for call in calls for unit in update.units(call)):
            decision, tools = queries.decision(unit), recorded.tools(unit.call)
            if is_check:
                with suppress(AnalysisFailed):
                    got = Chooser(queries, Analyst(tools)).locked(unit, lock)
                    fit.append(bool(got and not got.reason))
            is_fresh = decision and not (decision.is_stale() or queries.has_other_options(unit))
            is_covered = os.path.exists(lock.path) and lock.portable_entry(unit, tools)
            if is_fresh or not (is_covered or update.keep(unit)):
                try:
                    update.add(unit, _offer(unit, queries, tools, update))
                except AnalysisFailed as error:
                    raise SmartccError(
                        f"{error}; make sure that it builds, then lock again."
                    ) from None
        stored = [each for each in plans.load(connection) if each.cpu == decisions.this_cpu()]
        for source in update.outside(stored):
            output.say(f"{source} is left out, as it lies outside this folder; lock further up.")
    built = {call.compiler.file for call in calls}
    ours = (each for each in stored if any(u.compiler in built for u in each.units.values()))
    return update.tables(calls, {result.program for each in ours for result in each.results}), fit


def _offer(unit: Unit, queries: Queries, tools: Tools, update: Update) -> Offer:
    analyst, decision = Analyst(tools), queries.decision(unit)
    chooser = Chooser(queries, analyst, update.had_direct_calls(unit))
    choice = chooser.choose(unit, update.had_high_effort(unit))
    recipe, inputs = choice.treatment.recipe, []
    if decision and (choice.reason == reasons.PINNED or choice.content == decision.content):
        inputs = os.fsdecode(decision.inputs).split("\0")
    elif recipe:
        inputs = analyst.analyse(unit).inputs
    here = tools.processor(unit.compiler) if recipe.is_for_this_processor else None
    return Offer(recipe, inputs, here, decision, choice.counts)
