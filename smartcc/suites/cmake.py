"""What a CMake build folder says of its tests, and of the files that it installs."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from smartcc.errors import SmartccError, complaint
from smartcc.suites.suite import BENCHMARK, Suite, case_command

MARK, _TESTS, _INSTALL = "CMakeCache.txt", "CTestTestfile.cmake", "cmake_install.cmake"
_BENCHMARK = re.compile(r"(?i)(^|[^a-z])(bench|benchmarks?|perf|performance)([^a-z]|$)")
_NOT_ALONE = ("FIXTURES_", "WILL_FAIL", "DISABLED", "ENVIRONMENT_MODIFICATION")


def suites(build: str) -> Iterator[Suite]:
    """A test is a benchmark if its name or one of its labels says so."""
    tool = (shutil.which("ctest") and "ctest") or _cached(build, "CMAKE_CTEST_COMMAND")
    if not (os.path.isfile(os.path.join(build, _TESTS)) and (tests := _listed(tool, build))):
        return
    cases = {
        name: case_command(
            each["command"], each.get("WORKING_DIRECTORY", build), each.get("ENVIRONMENT", [])
        )
        for name, each in tests.items()
        if each["command"] and not any(key.startswith(_NOT_ALONE) for key in each)
    }
    timed = [n for n, t in tests.items() if any(map(_BENCHMARK.search, (n, *t.get("LABELS", ()))))]
    pattern = shlex.quote("^({})$".format("|".join(map(re.escape, timed))))
    tool = shlex.quote(tool)
    if len(timed) < len(tests):
        yield Suite(tool + f" -E {pattern}" * bool(timed), build, cases=cases)
    if timed:
        yield Suite(f"{tool} -R {pattern}", build, kind=BENCHMARK, cases=cases)


def installed(build: str) -> set[str]:
    """Every path that its install scripts name."""
    found, scripts = set[str](), [os.path.join(build, _INSTALL)]
    for script in filter(os.path.isfile, scripts):
        named = set(re.findall(r'"(/[^"\n]*)"', os.fsdecode(Path(script).read_bytes()))) - found
        scripts += (each for each in named if each.endswith(f"/{_INSTALL}"))
        found |= named
    return found


def _cached(build: str, name: str) -> str:
    found = re.search(f"(?m)^{name}:\\w+=(.*)", os.fsdecode(Path(build, MARK).read_bytes()))
    return found[1] if found else ""


def _listed(tool: str, build: str) -> dict[str, dict[str, Any]]:
    """Each test's command and properties. ctest is asked elsewhere, as it writes a log."""
    with tempfile.TemporaryDirectory() as folder:
        quoted = re.sub(r'([\\"$;])', r"\\\1", build)
        Path(folder, _TESTS).write_bytes(os.fsencode(f'subdirs("{quoted}")\n'))
        done = subprocess.run(
            [tool, "--show-only=json-v1"], cwd=folder, input=b"", capture_output=True, check=False
        )
    try:
        tests = json.loads(done.stdout)["tests"]
    except (ValueError, KeyError):
        raise SmartccError(
            f"ctest lists no tests in {build}{complaint(done.stderr)}; name them with --test."
        ) from None
    return {
        test["name"]: {each["name"]: each["value"] for each in test.get("properties", ())}
        | {"command": test.get("command")}
        for test in tests
    }
