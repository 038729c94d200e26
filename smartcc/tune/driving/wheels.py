"""A scratch Python environment in which a project's wheels are installed for their tests."""

from __future__ import annotations

import os
import shutil
import zipfile
from collections.abc import Sequence

from smartcc.errors import SmartccError, complaint
from smartcc.measure.clock import Deadline
from smartcc.rebuild.replay import Replay
from smartcc.tune.driving import built_files

_USERS_SITES = """\
import site
sites = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
for folder in sites + site.getsitepackages():
    print(f"import site; site.addsitedir({folder!r})")
"""
_INSTALL = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile")
# Python runs this at its start. The wheels' modules then win over a source folder of the same name
# in the working folder, and over a copy that the user has installed.
_PREFER_WHEELS = """\
import importlib.machinery, sys

class _Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name in {names!r}:
            return importlib.machinery.PathFinder.find_spec(name, [{site!r}])

sys.meta_path.insert(0, _Finder)
"""


class WheelEnvironment:
    """An environment that sees the packages of the Python that built, and never changes those."""

    def __init__(self, command: Sequence[str], replay: Replay, path: str) -> None:
        self._replay, self._folder = replay, replay.new_path()
        self._base, self._python = _python_of(command, path), str(self._folder / "bin" / "python")
        self.variables = {
            "PATH": f"{self._folder / 'bin'}{os.pathsep}{path}",
            "VIRTUAL_ENV": str(self._folder),
            "PY_IGNORE_IMPORTMISMATCH": "1",  # tests inside a package are found in the sources
        }
        self.binaries: list[str] = []

    def install(self, wheels: Sequence[str], needs_pytest: bool) -> None:
        """Make the environment anew, with these wheels and what they require."""
        self._run(self._base, "-m", "venv", "--clear", "--without-pip", str(self._folder))
        site = next(self._folder.glob("lib/*/site-packages"))
        (site / "users.pth").write_bytes(self._run(self._base, "-c", _USERS_SITES))
        if not self._can_import("pip"):
            self._run(self._python, "-m", "ensurepip")
        self._run(self._python, *_INSTALL, "--no-deps", "--ignore-installed", *wheels)
        self._run(self._python, *_INSTALL, *wheels)
        if needs_pytest and not self._can_import("pytest"):
            self._run(self._python, *_INSTALL, "pytest")
        members = [name for each in wheels for name in zipfile.ZipFile(each).namelist()]
        names = {name.partition("/")[0].partition(".")[0] for name in members}
        (site / "smartcc_wheels.py").write_text(_PREFER_WHEELS.format(names=names, site=str(site)))
        (site / "wheels.pth").write_text("import smartcc_wheels\n")
        if self._can_import("pytest") and not (script := self._folder / "bin" / "pytest").exists():
            script.write_text('#!/bin/sh\nexec "${0%/*}/python" -m pytest "$@"\n')
            script.chmod(0o755)
        installed = [*(site / name for name in members), *(self._folder / "bin").iterdir()]
        self.binaries = built_files.compiled(str(p) for p in installed if not p.is_symlink())

    def _can_import(self, module: str) -> bool:
        probe = f"import importlib.util; print(bool(importlib.util.find_spec({module!r})))"
        return self._run(self._python, "-c", probe).strip() == b"True"

    def _run(self, *argv: str) -> bytes:
        replay = self._replay
        done, _ = replay.run_step([*argv], str(replay.scratch), {}, Deadline(replay.clock))
        if done.status:
            raise SmartccError(
                f"the wheel cannot be installed for its tests{complaint(done.stderr)}."
            )
        return done.stdout


def _python_of(command: Sequence[str], path: str) -> str:
    """Return the Python that runs the command, or else the first one on ``path``."""
    program = os.path.abspath(shutil.which(command[0], path=path) or command[0])
    with open(program, "rb") as file:
        first = os.fsdecode(file.readline(512))
    named = [program, first.removeprefix("#!").strip() if first.startswith("#!") else ""]
    pythons = (each for each in named if os.path.basename(each).startswith(("python", "pypy")))
    return (
        next(filter(os.path.isfile, pythons), None)
        or shutil.which("python3", path=path)
        or "python3"
    )
