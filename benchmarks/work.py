"""The work folder: downloads, and what is made of them without smartcc."""

from __future__ import annotations

import fcntl
import hashlib
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.catalogue import FOLDER, Project
from benchmarks.commands import run, shell
from smartcc.tune.corpus.fetching import DEBIAN, PYPI, Package, fetch

PROGRAMS = FOLDER / "programs"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[bool]:
    """Keep other runs out. Without ``wait``, it yields False if one of them is in."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            is_held = False
        else:
            is_held = True
        yield is_held


def once(folder: Path, fill: Callable[[Path], object]) -> Path:
    """Make the folder unless it is there, or another run does. It appears whole or not at all."""
    with locked(folder.with_name(f"{folder.name}.lock")):
        if not folder.exists():
            draft = folder.with_name(f"{folder.name}.draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            fill(draft)
            draft.rename(folder)
    return folder


class Work:
    """An edit to the catalogue, its programs or its inputs gives a new folder for what is made."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        files = [FOLDER / "catalogue.toml", *PROGRAMS.rglob("*"), *FOLDER.glob("inputs/*")]
        stamp = digest([file.read_bytes() for file in sorted(files) if file.is_file()])
        self.made = self.folder / f"made-{stamp}"

    def package(self, project: Project) -> Path:
        if not (name := project.debian or project.pypi):
            return PROGRAMS
        folder = self.folder / "sources" / name.replace("==", "-")
        with locked(folder.with_name(f"{folder.name}.lock")):
            if not folder.exists():
                fetch(Package(DEBIAN if project.debian else PYPI, name), folder)
        return folder

    def sources(self, project: Project) -> Path:
        package = self.package(project)
        if not project.assemble:
            return package
        places = {"PACKAGE": str(package), "PROGRAMS": str(PROGRAMS)}
        folder = self.made / "sources" / project.name
        return once(folder, lambda draft: run(shell(project.assemble), draft, **places))
