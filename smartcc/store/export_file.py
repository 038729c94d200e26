"""Reading and checking an export. It may come from other people, so nothing in it is trusted."""

from __future__ import annotations

import base64
import json
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smartcc.errors import SmartccError
from smartcc.store import migrations, plans
from smartcc.store.plans import StoredPlan
from smartcc.store.programs import CALLS, TIME_SHARES, Measurement, Program
from smartcc.toolchain.compiler import CLANG, GCC
from smartcc.toolchain.pgo import line_counts, profile
from smartcc.toolchain.recipe import Recipe

FORMAT, MAX_BYTES = 3, 256 << 20
KIND = "smartcc KD"
_FEATURES = 48
_NO_BYTE = re.compile("[\ud800-\udc7f\udd00-\udfff]")
_PROFILE_FILES = (*profile.FILE_NAMES.values(), profile.FUNCTIONS, profile.PORTABLE)


@dataclass(frozen=True)
class ExportedPlan:
    plan: StoredPlan
    profiles: dict[str, dict[str, bytes]]


def read(path: str) -> list[Program | ExportedPlan]:
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    number, records = 1, list[Program | ExportedPlan]()
    try:
        _require(len(content) <= MAX_BYTES, f"the file is larger than {MAX_BYTES >> 20} MiB")
        lines = [
            (n, line)
            for n, line in enumerate(content.decode("utf-8-sig").split("\n"), 1)
            if line.strip()
        ]
        head = json.loads(lines[0][1]) if lines and KIND in lines[0][1] else None
        _require(isinstance(head, dict), "this is not a file from `smartcc kd export`")
        assert head
        _require(head["format"] <= FORMAT, f"it has format {head['format']}, from a newer smartcc")
        parsed = {}
        for number, line in lines[1:]:
            _require(not line.startswith("<<<<<<<"), "a merge conflict is unresolved")
            parsed[number] = json.loads(line) | {}  # anything but an object fails here
        for number, row in parsed.items():  # noqa: B007
            ((kind, fields),) = migrations.export_line(row, parsed.values()).items()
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
        *(features.get(name, {}).values() for name in (CALLS, TIME_SHARES)),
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


def _plan(profiles: dict[str, dict[str, str]], **fields: Any) -> ExportedPlan:
    plan, texts = plans.from_json(**fields), [fields["cpu"]]
    for result in plan.results:
        _require(isinstance(result.outputs, list), "a tuned result's outputs are no list")
        _require(isinstance(result.learned_from, list), "a tuned result's sources are no list")
        texts += result.learned_from
        _require(result.units and result.units.keys() <= plan.units.keys(), "a unit is missing")
        speedup, low, high = result.speedup
        _require(math.isfinite(speedup + low + high), "a speed-up is out of range")
        texts += (result.program, result.method, result.objective, result.compiler, *result.outputs)
        texts += (t for use in result.units.values() for t in (use.output, use.content, use.counts))
    for link in plan.links.values():
        _require(isinstance(link.lto_objects, list), "a link is wrong")
        texts += (link.output, link.compiler, link.recipe, *(link.lto_objects or ()))
    texts += (value for row in fields["units"] for value in row.values())
    _require(plan.results and _are_texts(*texts), "a tuned result is not text")
    _require({each.cpu for each in plan.units.values()} == {plan.cpu}, "a processor is wrong")
    for row in (*fields["units"], *fields["links"]):
        for text in (row["recipe"], row.get("after_edit", "")):
            _check_recipe(text)
    stored = {
        folder: {name: base64.b64decode(files[name]) for name in files if name in _PROFILE_FILES}
        for folder, files in profiles.items()
    }
    for folder, name in map(os.path.split, plan.profiles):
        _require(folder in stored and name in _PROFILE_FILES, "a profile is missing")
    for files in (each for each in stored.values() if profile.PORTABLE in each):
        line_counts.parse(files[profile.PORTABLE], f"its {profile.PORTABLE}")
    return ExportedPlan(plan, stored)


_READERS: dict[str, Callable[..., Program | ExportedPlan]] = {"program": _program, "plan": _plan}


def _check_recipe(text: str) -> None:
    """Raise ValueError unless the recipe is valid for gcc or for clang.

    The driver checks it again for the compiler that it is then given to.
    """
    try:
        Recipe.parse(text, GCC)
    except ValueError:
        Recipe.parse(text, CLANG)


def _are_texts(*values: object) -> bool:
    """Whether all values are strings that can be stored.

    A string with surrogates can be stored only if each stands for a byte of a path.
    """
    return all(isinstance(value, str) and not _NO_BYTE.search(value) for value in values)


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
