"""Writing the KD to an export, as JSON lines, and merging one into it."""

from __future__ import annotations

import base64
import json
import os
import time
from collections import Counter
from dataclasses import asdict, replace
from sqlite3 import Connection
from typing import Any

from smartcc.store import plans, profiles, programs
from smartcc.store.export_file import FORMAT, KIND, ExportedPlan, read
from smartcc.store.file_store import write_whole
from smartcc.store.home import Home
from smartcc.store.plans import StoredPlan
from smartcc.toolchain.compiler import CLANG, GCC


def write(connection: Connection, home: Home, path: str) -> Counter[str]:
    rows = [
        {"program": asdict(each)}
        for family in (GCC, CLANG)
        for each in programs.load(connection, family)
    ]
    rows += ({"plan": _with_profiles(each, home)} for each in plans.load(connection))
    lines = [{"kind": KIND, "format": FORMAT, "lines": len(rows) + 1}, *rows]
    write_whole(path, "".join(f"{json.dumps(line)}\n" for line in lines).encode())
    tuned = sum(len(row["plan"]["results"]) for row in rows if "plan" in row)
    return Counter(program=sum("program" in row for row in rows), tuning=tuned)


def merge(connection: Connection, home: Home, path: str) -> tuple[Counter[str], set[str]]:
    """Add the records of an export that the KD lacks.

    Return how many of each kind were added, and the compiler families that gained measurements.
    """
    records, added, families = read(path), Counter[str](), set()
    ours = {
        each.identity: each for family in (GCC, CLANG) for each in programs.load(connection, family)
    }
    stored = plans.load(connection)
    for record in records:
        if isinstance(record, ExportedPlan):
            if not _is_taken(record.plan, stored):
                _restore(connection, home, record)
                added["tuning"] += len(record.plan.results)
            continue
        own = ours.get(record.identity) or replace(record, measurements=[])
        known = {each.recipe for each in own.measurements}
        new = [each for each in record.measurements if each.recipe not in known]
        if new and own.has_code_of(record.features):
            programs.store(
                connection, replace(own, features=record.features | own.features, measurements=new)
            )
            added.update(program=record.identity not in ours, measurement=len(new))
            families.add(record.family)
    return added, families


def _with_profiles(plan: StoredPlan, home: Home) -> dict[str, Any]:
    files = {
        folder: {n: base64.b64encode(c).decode() for n, c in profiles.load(home, folder).items()}
        for folder in sorted(set(map(os.path.dirname, plan.profiles)))
    }
    return plans.as_json(plan) | {"profiles": files}


def _is_taken(plan: StoredPlan, stored: list[StoredPlan]) -> bool:
    """Whether importing the plan would displace a stored result, which an import never does.

    A plan from another machine displaces nothing, and only lets its code be recognised.
    """
    return any(
        each.meets(plan) or any(plans.is_replaced(each, result, plan) for result in each.results)
        for each in stored
    )


def _restore(connection: Connection, home: Home, exported: ExportedPlan) -> None:
    """Store an imported plan. Its profiles' folders are renamed after their content."""
    plan, paths = exported.plan, {"": ""}
    for path in plan.profiles:
        folder, name = os.path.split(path)
        paths[path] = f"{profiles.store(home, exported.profiles[folder])}/{name}"
    for unit in plan.units.values():
        unit.profile = paths[unit.profile]
    for result in plan.results:
        result.finished = time.time()
        result.units = {d: replace(u, counts=paths[u.counts]) for d, u in result.units.items()}
    plans.add(connection, plan)
