"""What a Meson build folder says of its tests, and of the files that it installs."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from smartcc.suites.suite import BENCHMARK, TESTS, Suite, case_command

MARK = "meson-info"
# Counters slow a test down. One that hangs is ended all the same.
_TEST = "meson test --timeout-multiplier 5"


def suites(build: str) -> Iterator[Suite]:
    for kind, listing, option in ((TESTS, "tests", ""), (BENCHMARK, "benchmarks", " --benchmark")):
        cases = {
            each["name"]: case_command(
                each["cmd"], each["workdir"] or build, [*map("=".join, each["env"].items())]
            )
            for each in _listed(build, listing)
        }
        if cases:
            yield Suite(_TEST + option, build, kind=kind, cases=cases)


def installed(build: str) -> set[str]:
    return set(_listed(build, "installed"))


def _listed(build: str, name: str) -> Any:
    path = Path(build, MARK, f"intro-{name}.json")
    return json.loads(path.read_bytes()) if path.exists() else ()
