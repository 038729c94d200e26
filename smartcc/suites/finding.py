"""Finding a project's suites, and the files that it installs, from where it was built."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from smartcc.suites import cmake, make, meson
from smartcc.suites.make import BuildCommand
from smartcc.suites.suite import Suite

_PYTEST_FILES = (
    "test_*.py",
    "*_test.py",
    "test*/**/test_*.py",
    "test*/**/*_test.py",
    "*/tests/*.py",
)


def suites(
    folder: str, built_in: Collection[str], build: BuildCommand, has_extension: bool
) -> list[Suite]:
    """The compilers ran ``built_in`` these folders. ``build`` made the project's newest output."""
    generated = dict(sorted(_generated(built_in).items()))
    found = [
        suite
        for place, mark in generated.items()
        for suite in (cmake if mark == cmake.MARK else meson).suites(place)
    ]
    for place in dict.fromkeys((folder, build.folder if build.is_make else folder)):
        if not found and place not in generated:
            found += make.suites(place, build)
    if has_extension and not found:
        found += _pytest(folder)
    compilers = {name: value for name, value in build.variables.items() if "SMARTCC" in name}
    return [each if each.variables else replace(each, variables=compilers) for each in found]


def is_installed(path: str, built_in: str, known: dict[str, Collection[str]]) -> bool | None:
    """None if its build system does not say. ``known`` keeps what has been read."""
    for place, mark in _generated([built_in]).items():
        if place not in known:
            listed = (cmake if mark == cmake.MARK else meson).installed(place)
            known[place] = [p for p in map(os.path.realpath, listed) if _is_binary(p, place)]
        return path in known[place] if known[place] else None
    return make.installed_programs(built_in).get(path.replace("/.libs/", "/"))


def _is_binary(path: str, build: str) -> bool:
    if not (Path(path).is_relative_to(build) and os.path.isfile(path)):
        return False
    with open(path, "rb") as file:
        return file.read(4) in (b"\x7fELF", b"!<ar")


def _generated(folders: Collection[str]) -> dict[str, str]:
    """The build folders of CMake and Meson that hold these, each with its mark."""
    found = {}
    for folder in map(Path, folders):
        marks = ((p, m) for p in (folder, *folder.parents) for m in (cmake.MARK, meson.MARK))
        if nearest := next(((str(p), mark) for p, mark in marks if (p / mark).exists()), None):
            found[nearest[0]] = nearest[1]
    return found


def _pytest(folder: str) -> Iterator[Suite]:
    """``python -m`` finds an extension that was built in place."""
    if not any(any(Path(folder).glob(pattern)) for pattern in _PYTEST_FILES):
        return
    probe = ["-c", "import pytest"]
    pythons = (each for each in ("python", "python3") if shutil.which(each))
    having = (p for p in pythons if not subprocess.call([p, *probe], stderr=subprocess.DEVNULL))
    tool = f"{python} -m pytest" if (python := next(having, "")) else "pytest"
    yield Suite(f"{tool} --verbosity=1", folder, deselect="--deselect")
