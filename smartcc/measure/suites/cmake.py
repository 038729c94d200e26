"""What a CMake build folder says of its tests, and of the files that it installs."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from smartcc.errors import SmartccError, complaint
from smartcc.measure.suites import presets
from smartcc.measure.suites.installation import Installation, is_binary
from smartcc.measure.suites.presets import Preset
from smartcc.measure.suites.suite import BENCHMARK, TESTS, Suite, case_command
from smartcc.toolchain.naming import is_bundled

MARK, _TESTS, _INSTALL = "CMakeCache.txt", "CTestTestfile.cmake", "cmake_install.cmake"
_FILE_API = ".cmake/api/v1"
_BENCHMARK = re.compile(r"(?i)(^|[^a-z])(bench|benchmarks?|perf|performance)([^a-z]|$)")
# With one of these properties, a test's command and exit status are not all that there is to it.
_NEEDS_CTEST = (
    *("FIXTURES_", "DEPENDS", "WILL_FAIL", "DISABLED"),
    *("ENVIRONMENT_MODIFICATION", "RESOURCE_GROUPS"),
)
_INSTALL_RULE = re.compile(r'file\(INSTALL .*? TYPE (\w+) [^"]*?FILES((?:\s+"[^"\n]*")+)')
_NO_PRESET = Preset("", "", {}, {}, 0)
_Test = dict[str, Any]


def suites(build: str, objects: Collection[str]) -> Iterator[Suite]:
    """The tests of each configuration that one of the ``objects`` belongs to, by its preset."""
    if not Path(build, _TESTS).is_file():
        return
    cache = variables_of(build)
    tool = "ctest" if shutil.which("ctest") else cache.get("CMAKE_CTEST_COMMAND", "ctest")
    source = cache.get("CMAKE_HOME_DIRECTORY", build)
    usable = _enabled(presets.for_build(source, build), tool, source)
    for configuration in _configurations(cache, objects):
        fitting = (p for p in usable if not configuration or p.configuration == configuration)
        preset = next(fitting, usable[0] if usable else _NO_PRESET)
        words = [tool, "--preset", preset.name] if preset.name else [tool]
        if configuration and configuration != preset.configuration:
            words, preset = (
                [*words, "-C", configuration],
                replace(preset, configuration=configuration),
            )
        whole = Suite(shlex.join(words), source if preset.name else build)
        yield from _by_kind(whole, _listed(tool, build, preset), preset, build)


def _enabled(found: list[Preset], tool: str, source: str) -> list[Preset]:
    """Return the presets that ctest lists, which leaves out those whose condition is false."""
    listing = os.fsdecode(_ctest([tool, "--list-presets"], source).stdout) if found else ""
    return [each for each in found if f'  "{each.name}"' in listing]


def _configurations(cache: Mapping[str, str], objects: Collection[str]) -> list[str]:
    """Return the configurations that were built.

    The name is empty unless the generator keeps several in one folder.
    """
    if "Multi-Config" not in cache.get("CMAKE_GENERATOR", ""):
        return [""]
    known = cache.get("CMAKE_CONFIGURATION_TYPES", "").split(";")
    return [each for each in known if any(f".dir/{each}/" in path for path in objects)] or known[:1]


def _by_kind(whole: Suite, tests: list[_Test], preset: Preset, build: str) -> Iterator[Suite]:
    """Split a suite into its tests and its benchmarks.

    A test is a benchmark if its name or one of its labels says so.
    """
    timed = [t["name"] for t in tests if any(map(_BENCHMARK.search, (t["name"], *t["LABELS"])))]
    if not tests:
        return
    timeout = max(preset.timeout, *(each.get("TIMEOUT", 0) for each in tests))
    whole = replace(whole, cases=_cases(tests, preset, build), timeout=timeout)
    if len(timed) == len(tests):
        yield replace(whole, kind=BENCHMARK)
    elif not timed or {"-I", "-U"} & preset.selection.keys():  # names cannot narrow those two
        yield whole
    else:
        pattern = "^({})$".format("|".join(map(re.escape, timed)))
        excluded = "|".join(filter(None, (pattern, preset.selection.get("-E"))))
        for kind, options in ((TESTS, ["-E", excluded]), (BENCHMARK, ["-R", pattern])):
            yield replace(whole, command=f"{whole.command} {shlex.join(options)}", kind=kind)


def _cases(tests: list[_Test], preset: Preset, build: str) -> dict[str, str]:
    """Return a shell command for each test that can run without ctest.

    A test on which another depends is left out, as it may leave files for that one to remove.
    """
    uses = Counter(name for each in tests for name in (each["name"], *each.get("DEPENDS", ())))
    variables = [*map("=".join, preset.environment.items())]
    return {
        each["name"]: case_command(
            each["command"],
            each.get("WORKING_DIRECTORY", build),
            variables + each.get("ENVIRONMENT", []),
        )
        for each in tests
        if each["command"] and uses[each["name"]] == 1
        if not any(key.startswith(_NEEDS_CTEST) for key in each)
    }


def _listed(tool: str, build: str, preset: Preset) -> list[_Test]:
    """Return each test's name, command and properties. ctest runs in a temporary folder, because it
    writes a log.
    """
    options = preset.selection | ({"-C": preset.configuration} if preset.configuration else {})
    words = [word for pair in options.items() for word in pair]
    with tempfile.TemporaryDirectory() as folder:
        quoted = re.sub(r'([\\"$;])', r"\\\1", build)
        Path(folder, _TESTS).write_bytes(os.fsencode(f'subdirs("{quoted}")\n'))
        done = _ctest([tool, "--show-only=json-v1", *words], folder)
    try:
        tests = json.loads(done.stdout)["tests"]
    except (ValueError, KeyError):
        raise SmartccError(
            f"ctest lists no tests in {build}{complaint(done.stderr)}; name them with --test."
        ) from None
    return [
        {"name": test["name"], "command": test.get("command"), "LABELS": []}
        | {each["name"]: each["value"] for each in test.get("properties", ())}
        for test in tests
    ]


def _ctest(argv: list[str], folder: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(argv, cwd=folder, input=b"", capture_output=True, check=False)


def variables_of(build: str) -> dict[str, str]:
    """Return the variables in a build folder's cache."""
    text = os.fsdecode(Path(build, MARK).read_bytes())
    return dict(re.findall(r"(?m)^([^#/:\n][^:\n]*):\w+=(.*)", text))


@dataclass(frozen=True)
class _InstallRule:
    """A file that is installed, with the source and build folders of the rule."""

    file: str
    source: str
    build: str


def installation(build: str) -> Installation:
    """Read what is installed from CMake's file API reply, or else from the install scripts.

    Asking the file API means configuring the project again, which looking at it must not do.
    """
    cache = variables_of(build)
    top = cache.get("CMAKE_HOME_DIRECTORY", build)
    reply = _file_api_reply(build)
    rules = _rules_of_reply(reply) if reply else _rules_of_scripts(build)
    binaries = [each for each in rules if is_binary(each.file)]
    projects = [top, *(v for name, v in cache.items() if name.endswith("_SOURCE_DIR") and v)]
    installing = set()
    for rule in binaries:
        places = os.path.relpath(rule.source, top), os.path.relpath(rule.build, build)
        if not any(is_bundled(f"{each}/") for each in places):
            around = (each for each in projects if Path(rule.source).is_relative_to(each))
            owner = max(around, key=len, default=rule.source)
            installing.add(os.sep if owner == top else os.path.realpath(owner))
    return Installation({os.path.realpath(each.file) for each in binaries}, installing)


def _file_api_reply(build: str) -> Path | None:
    """The file with the code model, unless the project has been configured again without it."""
    index = max(Path(build, _FILE_API, "reply").glob("index-*.json"), default=None)
    stamp = Path(build, "CMakeFiles", "cmake.check_cache")
    if not (index and stamp.exists()) or index.stat().st_mtime < stamp.stat().st_mtime:
        return None
    objects = json.loads(index.read_bytes())["objects"]
    models = (
        each for each in objects if (each["kind"], each["version"]["major"]) == ("codemodel", 2)
    )
    return next((index.with_name(each["jsonFile"]) for each in models), None)


def _rules_of_reply(reply: Path) -> Iterator[_InstallRule]:
    model = json.loads(reply.read_bytes())
    source, build = model["paths"]["source"], model["paths"]["build"]
    for configuration in model["configurations"]:
        for entry in configuration["targets"]:
            target = json.loads(reply.with_name(entry["jsonFile"]).read_bytes())
            folders = Path(source, target["paths"]["source"]), Path(build, target["paths"]["build"])
            for artifact in target.get("artifacts", ()) if "install" in target else ():
                yield _InstallRule(os.path.join(build, artifact["path"]), *map(str, folders))


def _rules_of_scripts(build: str) -> Iterator[_InstallRule]:
    """Yield the rules in the install scripts.

    A plain file counts only if it was built, since a project may install a prebuilt library.
    """
    scripts = [os.path.join(build, _INSTALL)]
    for script in filter(os.path.isfile, scripts):
        text, folder = os.fsdecode(Path(script).read_bytes()), os.path.dirname(script)
        included = re.findall(rf'include\("(/[^"\n]*/{_INSTALL})"', text)
        scripts += [each for each in included if each not in scripts]
        source = text.partition("\n")[0].partition("directory: ")[2] or folder
        for kind, names in _INSTALL_RULE.findall(text):
            for file in re.findall(r'"([^"]*)"', names):
                if kind not in ("FILE", "PROGRAM") or Path(file).is_relative_to(build):
                    yield _InstallRule(file, source, folder)
