"""What ``smartcc build`` says when it ends."""

from __future__ import annotations

import os
import zipfile
from typing import Any

from smartcc.cli import tune_report
from smartcc.errors import some_of
from smartcc.measure import verdicts
from smartcc.toolchain import digests
from smartcc.toolchain.naming import is_for_tests
from smartcc.tune.driving import built_files
from smartcc.tune.driving.steps import Account, BuildOutcome
from smartcc.tune.report import Report

_MOST_NAMED = 8
_DESCRIPTIONS = (".changes", ".buildinfo")
_OF_BUILD_TOOLS = ("/CMakeFiles/", "/meson-private/", "/release/build/", "/release/deps/")


def describe(outcome: BuildOutcome) -> Account:
    written = [path for path in outcome.written if os.path.exists(path)]
    if outcome.report:
        facts, lines = _of_a_tuning(outcome.report, outcome.missed, written)
    else:
        facts, lines = without_tuning(outcome.fault)
    files = _results(written, [each["path"] for each in facts["outputs"]])
    kind = "tuned" if facts["adopted"] or outcome.kept else "stock"
    names = some_of([*map(os.path.relpath, files)], _MOST_NAMED)
    lines.append(f"The {kind} build is ready: {names}" if names else f"The {kind} build is ready.")
    return facts | {"files": files}, lines


def without_tuning(cause: str) -> Account:
    facts: dict[str, Any] = {"adopted": False, "verdict": verdicts.NOT_MEASURED, "refusal": cause}
    facts |= {"speedup": None, "interval": None, "outputs": [], "learned_from": []}
    return facts, [f"Nothing was tuned: {cause}"]


def _of_a_tuning(report: Report, missed: dict[str, str], written: list[str]) -> Account:
    """Say what ``tune`` would, with each output named as the user finds it."""
    facts, lines = tune_report.data(report), [*tune_report.findings(report)]
    lines += (
        f"{os.path.relpath(path)} is not tuned in this build, as {cause}."
        for path, cause in missed.items()
    )
    is_there = any(os.path.exists(path) for path in report.adopted)
    advice = None if is_there else "Only a --run 'COMMAND' that uses it can time it."
    lines += [f"Compiler: {report.compiler}"] if report.adopted else []
    lines += tune_report.verdict_lines(report, advice)
    places = {row["path"]: _place_of(row["path"], written) for row in report.outputs}
    for path in sorted(places, key=len, reverse=True):
        lines = [
            line.replace(os.path.relpath(path), os.path.relpath(places[path])) for line in lines
        ]
    facts["outputs"] = [row | {"path": places[row["path"]]} for row in report.outputs]
    facts["unchecked"] = [places.get(path, path) for path in report.unchecked]
    return facts, lines


def _place_of(output: str, written: list[str]) -> str:
    """Return where the user finds an output that was linked in a tool's or a temporary folder."""
    name = os.path.basename(output)
    if not os.path.exists(output):
        for wheel in (path for path in written if path.endswith(".whl")):
            with zipfile.ZipFile(wheel) as packed:
                for member in (m for m in packed.namelist() if os.path.basename(m) == name):
                    return os.path.join(wheel, member)
        return next((path for path in written if os.path.basename(path) == name), output)
    if not _is_of_a_tool(output):
        return output
    code, copies = digests.of_code(output), (p for p in written if not _is_of_a_tool(p))
    return next((path for path in copies if digests.of_code(path) == code), output)


def _results(written: list[str], outputs: list[str]) -> list[str]:
    """Return the packages that the build made, or else the files that users get."""
    packages = [p for p in written if p.endswith(built_files.PACKAGES)]
    if not all(path.endswith(built_files.ARCHIVES) for path in packages):
        return [path for path in packages if not path.endswith(_DESCRIPTIONS)]
    if found := [path for path in outputs if os.path.exists(path)]:
        return found + packages
    linked = (p for p in written if not (built_files.is_object(p) or _is_of_a_tool(p)))
    return [path for path in linked if not is_for_tests(os.path.relpath(path))]


def _is_of_a_tool(path: str) -> bool:
    return any(mark in f"/{os.path.relpath(path)}" for mark in _OF_BUILD_TOOLS)
