"""Writing the KD to an export, as JSON lines, and merging one into it."""

from __future__ import annotations

import base64
import json
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from sqlite3 import Connection
from typing import Any

from smartcc.kd import decisions, profiles, programs
from smartcc.kd.export_file import FORMAT, KIND, Tuning, read
from smartcc.kd.file_store import write_whole
from smartcc.kd.home import Home
from smartcc.kd.links import Links
from smartcc.toolchain.compiler import CLANG, GCC


def write(connection: Connection, home: Home, path: str) -> Counter[str]:
    rows = [
        {"program": asdict(each)}
        for family in (GCC, CLANG)
        for each in programs.load(connection, family)
    ]
    rows += ({"tuning": each} for each in _tunings(connection, home))
    lines = [{"kind": KIND, "format": FORMAT, "lines": len(rows) + 1}, *rows]
    write_whole(path, "".join(f"{json.dumps(line)}\n" for line in lines).encode())
    return Counter(kind for row in rows for kind in row)


def merge(connection: Connection, home: Home, path: str) -> tuple[Counter[str], set[str]]:
    """Add what the KD lacks. Return the counts of that, and the families that have more now."""
    records, added, families = read(path), Counter[str](), set()
    ours = {
        each.identity: each for family in (GCC, CLANG) for each in programs.load(connection, family)
    }
    tuned = {row[0] for row in decisions.tunings(connection)}
    for record in records:
        if isinstance(record, Tuning):
            if record.program not in tuned and _restore(connection, home, record):
                added["tuning"] += 1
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


def _tunings(connection: Connection, home: Home) -> Iterator[dict[str, Any]]:
    links = Links(home).all()
    for program, *speedup, objective, method in decisions.tunings(connection):
        units = decisions.of_program(connection, program)
        folders = sorted({os.path.dirname(each.profile) for each in units if each.profile})
        compiler, outputs, _ = decisions.build_of(connection, program)
        yield {
            "program": program,
            "speedup": speedup,
            "method": method,
            "objective": objective,
            "compiler": compiler,
            "outputs": outputs,
            "decisions": [vars(each) | {"inputs": os.fsdecode(each.inputs)} for each in units],
            "links": [each for each in links if each["program"] == program],
            "profiles": {
                folder: {
                    n: base64.b64encode(c).decode() for n, c in profiles.load(home, folder).items()
                }
                for folder in folders
            },
        }


def _restore(connection: Connection, home: Home, tuning: Tuning) -> bool:
    """A tuned result holds for one installed compiler and processor, and displaces no other."""
    if not all(
        each.still_applies(home) and not decisions.of_unit(connection, each.unit)
        for each in tuning.decisions
    ):
        return False
    for each in tuning.decisions:
        if each.profile:
            folder, name = os.path.split(each.profile)
            each.profile = f"{profiles.store(home, tuning.profiles[folder])}/{name}"
    for link in tuning.links:
        Links(home).record(**link)
    decisions.store(
        connection,
        tuning.program,
        tuning.speedup,
        tuning.method,
        tuning.objective,
        tuning.decisions,
        tuning.compiler,
        tuning.outputs,
    )
    return True
