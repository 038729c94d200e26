"""Finding a project's build system, and the commands for a release build with it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.measure.suites import cmake, make, meson, presets

_OPTIMISED = ("release", "relwithdebinfo", "debugoptimized")
_FOR_CHECKING = re.compile(r"(?i)\b(a|t|m|ub|l)san\b|sanitiz|coverage|fuzz|tidy")
_BUILD, _OWN_BUILD = "build", "build-smartcc"
_WHEEL_BACKENDS = ("scikit_build_core", "mesonpy", "maturin")


@dataclass(frozen=True)
class BuildSteps:
    """A ``command`` that builds, and the steps that ``configure`` the build once, before it.

    If the command fails, the one for ``otherwise`` takes its place. A command that the user gave
    ``may_test``.
    """

    command: list[str]
    configure: list[list[str]] = field(default_factory=list)
    otherwise: list[str] | None = None
    may_test: bool = False


def find(folder: Path, jobs: int) -> BuildSteps:
    """Return the steps for the project in ``folder``, which is the working folder."""
    backend = _wheel_backend(folder)
    is_only_for_wheels = backend.startswith(_WHEEL_BACKENDS)
    has_other = any((folder / name).exists() for name in ("configure", "configure.ac"))
    has_other |= any((folder / name).exists() for name in ("CMakeLists.txt", "meson.build"))
    if is_only_for_wheels or (backend and not has_other):
        return _wheel(folder, jobs)
    for name, steps in _SYSTEMS.items():
        if (folder / name).is_file():
            return steps(folder, jobs)
    raise SmartccError(
        f"{folder} has no CMakeLists.txt, meson.build, configure script, makefile, pyproject.toml "
        "or Cargo.toml; give the build's command, as in: smartcc build -- make -C src"
    )


def _wheel_backend(folder: Path) -> str:
    """The backend that pyproject.toml names, or "" if the file only configures tools."""
    if not (path := folder / "pyproject.toml").is_file():
        return ""
    try:
        system = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("build-system")
    except ValueError as error:
        raise SmartccError(f"cannot read {path} ({error}); correct it.") from None
    return str(system.get("build-backend", "setuptools")) if isinstance(system, dict) else ""


def _cmake(folder: Path, jobs: int) -> BuildSteps:
    def build_type(place: str) -> str:
        return cmake.variables_of(place).get("CMAKE_BUILD_TYPE", "")

    if preset := _release_preset(folder):
        configure, place = ["cmake", "--preset", preset.name], preset.folder
        if not place:
            configure += ["-B", place := _build_folder(cmake.MARK, build_type)]
        is_optimised = preset.build_type.lower() in _OPTIMISED
    else:
        place = _build_folder(cmake.MARK, build_type)
        configure = ["cmake", "-S", ".", "-B", place]
        is_optimised = Path(place, cmake.MARK).exists()
    if not is_optimised:
        configure.append("-DCMAKE_BUILD_TYPE=Release")
    command = ["cmake", "--build", os.path.relpath(place), "--parallel", str(jobs)]
    if "Multi-Config" in ((preset and preset.generator) or os.environ.get("CMAKE_GENERATOR", "")):
        command += ["--config", "Release"]
    return BuildSteps(command, [configure])


def _release_preset(folder: Path) -> presets.ConfigurePreset | None:
    """Return the configure preset for a release build, if the project has one that applies here."""
    if not (found := presets.for_configuring(str(folder))):
        return None
    listed = subprocess.run([_tool("cmake"), "--list-presets"], capture_output=True, text=True)

    def rank(preset: presets.ConfigurePreset) -> int:
        kind, name = preset.build_type.lower(), preset.name.lower()
        if (kind and kind not in _OPTIMISED) or _FOR_CHECKING.search(f"{name} {preset.variables}"):
            return 0
        marks = (kind == "release", bool(kind), name == "release", name == "default")
        return sum(weight for weight, mark in zip((1, 2, 8, 4), marks, strict=True) if mark)

    usable = (each for each in found if f'  "{each.name}"' in listed.stdout and rank(each))
    return max(usable, key=rank, default=None)


def _meson(folder: Path, jobs: int) -> BuildSteps:
    place = _build_folder(meson.MARK, meson.build_type)
    is_configured = Path(place, meson.MARK).exists()
    configure = [] if is_configured else [["meson", "setup", "--buildtype=release", place]]
    return BuildSteps(["meson", "compile", "-C", place, "-j", str(jobs)], configure)


def _build_folder(mark: str, build_type: Callable[[str], str]) -> str:
    """Return ``build``, unless the user keeps something other than a release build there."""
    is_free = not os.path.lexists(_BUILD) or (os.path.isdir(_BUILD) and not os.listdir(_BUILD))
    is_release = Path(_BUILD, mark).exists() and build_type(_BUILD).lower() in _OPTIMISED
    return _BUILD if is_free or is_release else _OWN_BUILD


def _autotools(folder: Path, jobs: int) -> BuildSteps:
    configure = []
    if not (folder / "configure").exists():
        script = folder / "autogen.sh"
        own = ["env", "NOCONFIGURE=1", *_script(script)] if script.is_file() else None
        configure.append(own or ["autoreconf", "--install"])
    if not (folder / "config.status").exists():
        configure.append(_script(folder / "configure"))
    return BuildSteps(["make", f"-j{jobs}"], configure, ["make"] if jobs > 1 else None)


def _script(path: Path) -> list[str]:
    is_runnable = os.access(path, os.X_OK) or not path.exists()
    return [f"./{path.name}"] if is_runnable else ["sh", path.name]


def _make(folder: Path, jobs: int) -> BuildSteps:
    """A makefile may lack the dependencies that a parallel build needs."""
    return BuildSteps(["make", f"-j{jobs}"], [], ["make"]) if jobs > 1 else BuildSteps(["make"])


def _wheel(folder: Path, jobs: int) -> BuildSteps:
    return BuildSteps(["python3", "-m", "pip", "wheel", "--no-deps", "-w", "dist", "."])


def _cargo(folder: Path, jobs: int) -> BuildSteps:
    return BuildSteps(["cargo", "build", "--release", f"-j{jobs}"])


def _tool(name: str) -> str:
    if not shutil.which(name):
        raise SmartccError(f"this project is built with {name}; install that.")
    return name


_SYSTEMS: dict[str, Callable[[Path, int], BuildSteps]] = {
    "CMakeLists.txt": _cmake,
    "meson.build": _meson,
    **dict.fromkeys(("configure", "configure.ac"), _autotools),
    **dict.fromkeys(make.MAKEFILES, _make),
    **dict.fromkeys(("pyproject.toml", "setup.py"), _wheel),
    "Cargo.toml": _cargo,
}
