"""Finding a project's suites, and the files that it installs, from where it was built."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from smartcc.measure.suites import cmake, make, meson
from smartcc.measure.suites.installation import Installation
from smartcc.measure.suites.make import BuildCommand
from smartcc.measure.suites.suite import Suite

_PYTEST_FILES = (
    "test_*.py",
    "*_test.py",
    "test*/**/test_*.py",
    "test*/**/*_test.py",
    "*/tests/*.py",
)


def suites(
    folder: str,
    built_in: Collection[str],
    objects: Collection[str],
    build: BuildCommand,
    has_extension: bool,
) -> list[Suite]:
    """Find the suites of a project whose compilers ran in ``built_in`` and made ``objects``.

    ``build`` is the command that made the project's outputs. Nothing of the project's is run here,
    and nothing is written.
    """
    generated, found = dict(sorted(_generated(built_in).items())), list[Suite]()
    for place, mark in generated.items():
        own = [each for each in objects if Path(each).is_relative_to(place)]
        found += cmake.suites(place, own) if mark == cmake.MARK else meson.suites(place)
    for place in dict.fromkeys((folder, build.folder if build.is_make else folder)):
        if not found and place not in generated:
            found += make.suites(place, build)
    if has_extension and not found:
        found += _pytest(folder)
    compilers = {name: value for name, value in build.variables.items() if "SMARTCC" in name}
    return [each if each.variables else replace(each, variables=compilers) for each in found]


class Installations:
    """What the build systems of a project install. Each build folder is read once."""

    def __init__(self) -> None:
        self._known: dict[str, Installation] = {}

    def include(self, path: str, built_in: str, sources: Collection[str]) -> bool | None:
        """Whether this file is installed, or None if its build system does not say."""
        for place, mark in _generated([built_in]).items():
            if place not in self._known:
                self._known[place] = (cmake if mark == cmake.MARK else meson).installation(place)
            return self._known[place].includes(path, sources)
        return make.installed_programs(built_in).get(path.replace("/.libs/", "/"))


def _generated(folders: Collection[str]) -> dict[str, str]:
    """The build folders of CMake and Meson around these, each with the file that marks it."""
    found = {}
    for folder in map(Path, folders):
        marks = ((p, m) for p in (folder, *folder.parents) for m in (cmake.MARK, meson.MARK))
        if nearest := next(((str(p), mark) for p, mark in marks if (p / mark).exists()), None):
            found[nearest[0]] = nearest[1]
    return found


def has_python_tests(folder: str) -> bool:
    return any(any(Path(folder).glob(pattern)) for pattern in _PYTEST_FILES)


def _pytest(folder: str) -> Iterator[Suite]:
    """Yield a pytest suite if the folder has Python tests.

    It is run by ``python -m`` where possible, which finds an extension that was built in place.
    """
    if not has_python_tests(folder):
        return
    probe = ["-B", "-c", "import pytest"]
    pythons = (each for each in ("python", "python3") if shutil.which(each))
    having = (p for p in pythons if not subprocess.call([p, *probe], stderr=subprocess.DEVNULL))
    tool = f"{python} -m pytest" if (python := next(having, "")) else "pytest"
    yield Suite(f"{tool} --verbosity=1", folder)
