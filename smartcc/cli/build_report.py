"""What ``smartcc build`` says when it ends."""

from __future__ import annotations

import os
from typing import Any

from smartcc.cli import tune_report
from smartcc.errors import some_of
from smartcc.link.inputs import first_bytes
from smartcc.toolchain.naming import is_for_tests
from smartcc.tune.driving import built_files
from smartcc.tune.driving.steps import Account, BuildOutcome

_MOST_NAMED = 8
_DESCRIPTIONS = (".changes", ".buildinfo")


def describe(outcome: BuildOutcome) -> Account:
    files, report = _results(outcome), outcome.report
    facts: dict[str, Any]
    if report:
        facts, lines = tune_report.data(report), [*tune_report.findings(report)]
        lines += (
            f"{os.path.relpath(path)} is not tuned in this build, as {cause}."
            for path, cause in outcome.missed.items()
        )
        lines += tune_report.verdict_lines(report)
    else:
        facts = {"adopted": False, "verdict": "not_measured", "speedup": None, "interval": None}
        facts |= {"outputs": [], "learned_from": [], "refusal": outcome.fault}
        lines = [f"Nothing was tuned: {outcome.fault}"]
    kind = "tuned" if facts["adopted"] else "stock"
    names = some_of([*map(os.path.relpath, files)], _MOST_NAMED)
    lines.append(f"The {kind} build is ready: {names}" if names else f"The {kind} build is ready.")
    return facts | {"files": files}, lines


def _results(outcome: BuildOutcome) -> list[str]:
    """Return the packages that the build made, or else the files that users get."""
    written = [path for path in outcome.written if os.path.exists(path)]
    packages = [path for path in written if path.endswith(built_files.PACKAGES)]
    if packages:
        return [path for path in packages if not path.endswith(_DESCRIPTIONS)]
    outputs = [each["path"] for each in outcome.report.outputs] if outcome.report else []
    if found := [path for path in outputs if os.path.exists(path)]:
        return found
    linked = (path for path in written if first_bytes(path) and not built_files.is_object(path))
    own = (path for path in linked if "/CMakeFiles/" not in path)
    return [path for path in own if not is_for_tests(os.path.relpath(path))]
