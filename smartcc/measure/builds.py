"""A build is its main file, alone in a folder with the shared libraries that were built with it."""

from __future__ import annotations

import shutil
from pathlib import Path

from smartcc.measure.processes import STARTING


def path_of(main: Path, number: int) -> Path:
    """Where a build keeps its file of this number; the main file is number 0."""
    return main.with_name(f"{main.name}.{number}") if number else main


def files(main: Path) -> list[Path]:
    found = [main]
    while (library := path_of(main, len(found))).exists():
        found.append(library)
    return found


def copy(main: Path, folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for file in files(main):
        with STARTING:
            shutil.copy(file, folder)
    return folder / main.name
