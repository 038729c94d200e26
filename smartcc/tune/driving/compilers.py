"""Making a build call smartcc, under whatever name it asks for its compiler."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from smartcc.commands.invocation import OWN_NAMES, WRAPPERS
from smartcc.errors import SmartccError
from smartcc.measure.suites import cmake
from smartcc.store.home import COMPILER_LINKS, Home
from smartcc.store.settings.keys import DEFAULTS
from smartcc.store.settings.lookup import Settings
from smartcc.toolchain import digests

_NAME = re.compile(r"([\w.]+-)*(g?cc|[cg]\+\+|clang(\+\+)?)(-[\d.]+)?")
_NOT_A_COMPILER = re.compile(r"(c89|c99|musl|afl|colorgcc|git|analyze|intercept)-")


def environment(settings: Settings) -> dict[str, str]:
    """Return the user's environment, changed so that every compiler's name leads to smartcc.

    The real compilers and their options stay those that the user chose.
    """
    given = settings.environment
    path = given.get("PATH", os.defpath)
    folder = _links(settings, path)
    found = given | {"PATH": f"{folder}{os.pathsep}{path}"}
    # A package build may move HOME, and the user's settings with it.
    found |= {"SMARTCC_HOME": settings.home.folder, "SMARTCC_ALLOW": settings.look_up("allow")[0]}
    for name, key in OWN_NAMES.items():
        variable, chosen = key.upper(), settings.look_up(key)[0]
        program = next((w for w in given.get(variable, "").split() if not _is_wrapper(w)), "")
        if os.path.basename(program) in OWN_NAMES or (not program and chosen != DEFAULTS[key]):
            found |= {variable: given.get(variable) or name, f"SMARTCC_{variable}": chosen}
        elif program and ("/" in program or not (folder / program).exists()):
            found |= {variable: name, f"SMARTCC_{variable}": given[variable]}
    return found


def _is_wrapper(word: str) -> bool:
    return os.path.basename(word) in WRAPPERS


def _links(settings: Settings, path: str) -> Path:
    """Return a folder with a link to smartcc for each compiler on ``path``.

    CMake writes a compiler's full path into the build folder, so this folder lies beside the
    settings, and not in the cache.
    """
    launcher, names = os.path.realpath(sys.argv[0]), {*OWN_NAMES}
    for place in path.split(os.pathsep):
        with contextlib.suppress(OSError):
            named = (each for each in os.listdir(place or ".") if _NAME.fullmatch(each))
            names |= {each for each in named if not _NOT_A_COMPILER.match(each)}
    names = {each for each in names if each in OWN_NAMES or shutil.which(each, path=path)}
    beside = Home(os.path.dirname(settings.home.user_settings))
    folder = Path(beside.make(COMPILER_LINKS, digests.of_words((launcher, *sorted(names)))[:12]))
    if os.pathsep in str(folder):
        raise SmartccError(f"{folder} cannot go on PATH; set SMARTCC_HOME to a path without ':'.")
    for name in names:
        with contextlib.suppress(FileExistsError):
            (folder / name).symlink_to(launcher)
    return folder


def attach_to_cmake(objects: Iterable[str], variables: Mapping[str, str]) -> list[str]:
    """Make smartcc the launcher in the CMake build folders of these objects, and return those.

    Such a folder knows its compiler by a full path, so PATH does not matter to it.
    """
    above = {folder for path in objects for folder in Path(path).parents}
    launcher, attached = os.path.realpath(sys.argv[0]), []
    for folder in sorted(str(each) for each in above if (each / cmake.MARK).is_file()):
        cache, words = cmake.variables_of(folder), []
        for language in ("C", "CXX"):
            for step in ("COMPILER", "LINKER"):
                earlier = cache.get(name := f"CMAKE_{language}_{step}_LAUNCHER", "")
                if "smartc" not in earlier:
                    words.append(f"-D{name}={';'.join(filter(None, (launcher, earlier)))}")
        argv = [cache.get("CMAKE_COMMAND", "cmake"), *words, folder]
        if words and not subprocess.run(argv, env=variables, capture_output=True).returncode:
            attached.append(folder)
    return attached
