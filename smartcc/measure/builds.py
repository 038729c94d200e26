"""A build is its main file, alone in a folder with the shared libraries that were built with it."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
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


def join(parts: Sequence[Path], folder: Path) -> Path:
    """Copy these files into an empty folder as one build, and return its main file."""
    main = folder / parts[0].name
    for number, file in enumerate(parts):
        with STARTING:
            shutil.copy(file, path_of(main, number))
    return main


def install(main: Path, places: Sequence[Path]) -> None:
    """Copy a build's files to these places.

    Each run gets new copies, because where a file's pages lie in memory biases its time.
    """
    for file, place in zip(files(main), places, strict=True):
        place.unlink(missing_ok=True)
        with STARTING:
            shutil.copy(file, place)
