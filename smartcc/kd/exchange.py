"""Exports of the KD, as JSON lines. One may come from other people, and is checked whole."""

from __future__ import annotations

import base64
import json
import math
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from smartcc.errors import SmartccError
from smartcc.kd import decisions, profiles, programs
from smartcc.kd.decisions import Decision
from smartcc.kd.home import Home
from smartcc.kd.links import Links
from smartcc.kd.programs import Measurement, Program
from smartcc.kd.shelf import write_whole
from smartcc.toolchain import profile
from smartcc.toolchain.compiler import CLANG, GCC
from smartcc.toolchain.recipe import Recipe

FORMAT, MAX_BYTES = 1, 256 << 20
_KIND = "smartcc KD"
_FEATURES = 48
_PROFILE_FILES = (*profile.FILE_NAMES.values(), profile.FUNCTIONS)


@dataclass(frozen=True)
class _Tuning:
    program: str
    speedup: tuple[float, float, float]
    method: str
    objective: str
    decisions: list[Decision]
    links: list[dict[str, str]]
    profiles: dict[str, dict[str, bytes]]


def write(connection: Connection, home: Home, path: str) -> Counter[str]:
    rows = [
        {"program": asdict(each)}
        for family in (GCC, CLANG)
        for each in programs.load(connection, family)
    ]
    rows += ({"tuning": each} for each in _tunings(connection, home))
    lines = [{"kind": _KIND, "format": FORMAT, "lines": len(rows) + 1}, *rows]
    write_whole(path, "".join(f"{json.dumps(line)}\n" for line in lines).encode())
    return Counter(kind for row in rows for kind in row)


def merge(connection: Connection, home: Home, path: str) -> tuple[Counter[str], set[str]]:
    """Add what the KD lacks. Return the counts of that, and the families that have more now."""
    records, added, families = _read(path), Counter[str](), set()
    ours = {
        each.identity: each for family in (GCC, CLANG) for each in programs.load(connection, family)
    }
    tuned = {row[0] for row in decisions.tunings(connection)}
    for record in records:
        if isinstance(record, _Tuning):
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
        yield {
            "program": program,
            "speedup": speedup,
            "method": method,
            "objective": objective,
            "decisions": [vars(each) | {"inputs": os.fsdecode(each.inputs)} for each in units],
            "links": [each for each in links if each["program"] == program],
            "profiles": {
                folder: {
                    n: base64.b64encode(c).decode() for n, c in profiles.load(home, folder).items()
                }
                for folder in folders
            },
        }


def _restore(connection: Connection, home: Home, tuning: _Tuning) -> bool:
    """A tuned result holds for one installed compiler and processor, and displaces no other."""
    if not all(
        each.still_applies() and not decisions.of_unit(connection, each.unit)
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
    )
    return True


def _read(path: str) -> list[Program | _Tuning]:
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    number, records = 1, list[Program | _Tuning]()
    try:
        _require(len(content) <= MAX_BYTES, f"the file is larger than {MAX_BYTES >> 20} MiB")
        lines = [
            (n, line)
            for n, line in enumerate(content.decode("utf-8-sig").split("\n"), 1)
            if line.strip()
        ]
        head = json.loads(lines[0][1]) if lines and _KIND in lines[0][1] else None
        _require(isinstance(head, dict), "this is not a file from `smartcc kd export`")
        assert head
        _require(head["format"] <= FORMAT, f"it has format {head['format']}, from a newer smartcc")
        for number, line in lines[1:]:  # noqa: B007
            _require(not line.startswith("<<<<<<<"), "a merge conflict is unresolved")
            ((kind, fields),) = json.loads(line).items()
            records.append(_READERS[kind](**fields))
        _require(len(lines) >= head["lines"], "the file is cut short")
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        RecursionError,
        OverflowError,
    ) as error:
        cause = (
            str(error)
            if type(error) is ValueError
            else "this is not as `smartcc kd export` writes it"
        )
        raise SmartccError(f"{path}:{number}: {cause}; nothing was imported.") from None
    return records


def _program(
    measurements: list[dict[str, Any]], features: dict[str, Any], **identity: str
) -> Program:
    _require(
        _are_texts(*identity.values()) and identity["family"] in (GCC, CLANG),
        "a program's name or compiler is wrong",
    )
    vectors = [
        features["hot"],
        features["unit"],
        [features["loop_depth"]],
        features.get("dynamic", []),
    ]
    _require(
        len(vectors[0]) == len(vectors[1]) == _FEATURES, f"a program needs {_FEATURES} features"
    )
    _require(
        all(0 <= value < 1e15 for each in vectors for value in each), "a feature is out of range"
    )
    _require("hot_function" in features, "a program needs its hot function")
    measured = [Measurement.from_json(**each) for each in measurements]
    for each in measured:
        _require(_are_texts(each.outcome, each.method), "a measurement's outcome is not text")
        _require(
            Recipe.parse(each.recipe, identity["family"]).text == each.recipe,
            "a recipe is out of order",
        )
        _require(
            all(1e-9 < time < 1e12 for pair in each.samples for time in pair),
            "a time is out of range",
        )
    return Program(**identity, features=features, measurements=measured)


def _tuning(**fields: Any) -> _Tuning:
    rows = fields["decisions"]
    texts = [value for row in rows for name, value in row.items() if name != "matters"]
    texts += (value for link in fields["links"] for value in link.values())
    _require(
        rows and _are_texts(fields["program"], fields["method"], fields["objective"], *texts),
        "a tuned result is not text",
    )
    _require(
        all(link.keys() == {"output", "program", "compiler", "recipe"} for link in fields["links"]),
        "a link is wrong",
    )
    speedup, low, high = map(float, fields["speedup"])
    _require(math.isfinite(speedup + low + high), "a speed-up is out of range")
    for row in (*rows, *fields["links"]):
        for text in (row["recipe"], row.get("after_edit", "")):
            _check_recipe(text)
    stored = {
        folder: {name: base64.b64decode(files[name]) for name in files if name in _PROFILE_FILES}
        for folder, files in fields["profiles"].items()
    }
    for folder, name in (os.path.split(row["profile"]) for row in rows if row["profile"]):
        _require(folder in stored and name in _PROFILE_FILES, "a profile is missing")
    units = [
        Decision(**row | {"inputs": os.fsencode(row["inputs"]), "matters": bool(row["matters"])})
        for row in rows
    ]
    fields.update(speedup=(speedup, low, high), decisions=units, profiles=stored)
    return _Tuning(**fields)


_READERS: dict[str, Callable[..., Program | _Tuning]] = {"program": _program, "tuning": _tuning}


def _check_recipe(text: str) -> None:
    """The driver checks it again, for the compiler that it is then given to."""
    try:
        Recipe.parse(text, GCC)
    except ValueError:
        Recipe.parse(text, CLANG)


def _are_texts(*values: object) -> bool:
    return all(isinstance(value, str) for value in values)


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
