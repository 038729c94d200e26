"""What a Meson build folder says of its tests, and of the files that it installs."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from smartcc.measure.suites.installation import Installation, is_binary
from smartcc.measure.suites.suite import BENCHMARK, TESTS, Suite, case_command
from smartcc.toolchain.naming import is_bundled

MARK = "meson-info"
# Counters slow a test down. One that hangs is ended all the same.
_TEST = "meson test --timeout-multiplier 5"


def suites(build: str) -> Iterator[Suite]:
    names = TestNames(build)
    for kind, listing, option in ((TESTS, "tests", ""), (BENCHMARK, "benchmarks", " --benchmark")):
        if not (tests := _introspected(build, listing)):
            continue
        uses = Counter(map(names.of_listed, tests))
        cases = {
            name: case_command(
                test["cmd"], test["workdir"] or build, [*map("=".join, test["env"].items())]
            )
            for test in tests
            if uses[name := names.of_listed(test)] == 1
        }
        timeout = max(test["timeout"] or 0 for test in tests)
        yield Suite(_TEST + option, build, kind=kind, cases=cases, timeout=timeout)


def installation(build: str) -> Installation:
    files = {os.path.realpath(each) for each in _introspected(build, "installed")}
    built = {each for each in files if Path(each).is_relative_to(build) and is_binary(each)}
    has_own = any(not is_bundled(os.path.relpath(each, build)) for each in built)
    return Installation(built, [os.sep] if has_own else [])


def build_type(build: str) -> str:
    options = _introspected(build, "buildoptions")
    return next((str(each["value"]) for each in options if each["name"] == "buildtype"), "")


class TestNames:
    """Gives each test one name, although each version of Meson prints it differently.

    The name is the test's own, prefixed with its suites if several tests share it.
    """

    __test__ = False  # pytest would take it for a class of tests

    def __init__(self, build: str) -> None:
        tests = [*_introspected(build, "tests"), *_introspected(build, "benchmarks")]
        self._uses = Counter(name for name, _ in {(t["name"], _suites(t)) for t in tests})
        self._printed = {each: self.of_listed(t) for t in tests for each in _spellings(t)}

    def of_listed(self, test: dict[str, Any]) -> str:
        """Return the name for an entry of Meson's introspection data."""
        name: str = test["name"]
        return name if self._uses[name] == 1 else f"{_suites(test)} / {name}"

    def of(self, printed: str) -> str:
        """Return the name for one in Meson's log. An unknown spelling is returned unchanged."""
        return self._printed.get(printed, printed)


def _suites(test: dict[str, Any]) -> str:
    return "+".join(test["suite"])


def _spellings(test: dict[str, Any]) -> Iterator[str]:
    name, project = test["name"], test["suite"][0].partition(":")[0]
    suites = [each.partition(":")[2] for each in test["suite"]]
    every, named = "+".join(suites), "+".join(filter(None, suites))
    yield name
    yield f"{project}:{every} / {name}" if every else f"{project} / {name}"
    yield f"{named} - {project}:{name}" if named else f"{project}:{name}"


def _introspected(build: str, name: str) -> Any:
    path = Path(build, MARK, f"intro-{name}.json")
    return json.loads(path.read_bytes()) if path.exists() else ()
