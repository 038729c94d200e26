"""Getting a result into the user's own build, by backdating files and naming the command to run."""

from __future__ import annotations

import glob
import os
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from smartcc.link import inputs
from smartcc.store.home import Home
from smartcc.store.journal import Entry, Journal
from smartcc.toolchain.command import Command

LIBTOOL_FOLDER = ".libs"
_NO_BUILD_TOOL = "the commands that compile and link it, with smartcc as the compiler"
_FOR_AN_EXTENSION = "CC=smartcc CXX=smartc++ pip install -e ."
CURE_FOR_BYPASSING = 'put the cache behind smartcc, as in SMARTCC_CC="sccache gcc"'
_COARSEST_CLOCK = 2  # seconds, of a file system


def build_command(home: Home, program: str) -> str:
    """Return the build command that linked the program, or "" if no build tool is known."""
    journal = Journal(home)
    entry = journal.find(program)
    if not entry and program.endswith(".a"):  # smartcc sees only the links that take an archive
        users = (each for each in journal.entries() if each.build and _takes(each, program))
        entry = max(users, key=lambda each: each.started, default=None)
    return entry.build.removeprefix(f"cd {shlex.quote(os.getcwd())} && ") if entry else ""


def _takes(link: Entry, archive: str) -> bool:
    command = Command(link.words)
    return any(inputs.file_of(command, link.folder, each) == archive for each in command.arguments)


def rebuild_hint(home: Home, program: str) -> str:
    """What to run after ``smartcc apply``: a shell command, or else a phrase."""
    if ".cpython-" in (name := os.path.basename(program)) or name.endswith(".abi3.so"):
        return build_command(home, program) or _FOR_AN_EXTENSION
    return build_command(home, program) or _NO_BUILD_TOOL


def passed_over(home: Home, program: str, outputs: list[str], tuned: float) -> list[str]:
    """Return the outputs from before the tune that a later link of the program used unchanged.

    This happens when a makefile, such as redis's, enters the folders of bundled libraries only on
    its first run.
    """
    journal = Journal(home)
    if not ((link := journal.find(program)) and link.started > tuned):
        return []
    return [path for path in outputs if (entry := journal.find(path)) and entry.started < tuned]


def bypassing(home: Home, program: str, outputs: list[str], tuned: float) -> list[str]:
    """The objects that a build made after the tune, and linked, but never asked smartcc for.

    A compiler cache in front of smartcc does that, and no ``apply`` can help.
    """
    journal = Journal(home)
    if not (link := journal.find(program)):
        return []

    def was_bypassed(path: str) -> bool:
        compiled = entry.started if (entry := journal.find(path)) else 0.0
        return compiled < tuned < os.path.getmtime(path) < link.started

    objects = (path for path in outputs if path.endswith(".o") and os.path.isfile(path))
    return list(filter(was_bypassed, objects))


def explain_bypassing(path: str) -> str:
    return (
        f"the last build made {os.path.relpath(path)} without calling smartcc, as happens when a "
        "compiler cache such as sccache stands in front of it"
    )


def backdate(outputs: list[str], sources: list[str]) -> list[str]:
    """Make the outputs older than every source, and return those that exist.

    Links are dated too, since make looks past a removed intermediate object to its source.
    """
    times = [os.path.getmtime(each) for each in sources if os.path.exists(each)]
    before = max(min(times, default=0) - _COARSEST_CLOCK, 0)
    marked = with_stand_ins(outputs)
    for path in marked:
        os.utime(path, (os.path.getatime(path), min(before, os.path.getmtime(path))))
    return marked


def with_stand_ins(outputs: Iterable[str]) -> list[str]:
    """Return the outputs that exist, and the files by whose dates a build tool judges them."""
    found = (
        each
        for output in map(Path, outputs)
        for each in (str(output), *_libtool_targets(output), *_cargo_targets(output))
    )
    return [each for each in dict.fromkeys(found) if os.path.isfile(each)]


def _cargo_targets(output: Path) -> Iterator[str]:
    """Yield the files by which Cargo knows that the build script which made an output has run."""
    for folder in (each.parent for each in output.parents if each.name == "out"):
        if (folder / "invoked.timestamp").is_file():
            package = glob.escape(folder.name.rpartition("-")[0])
            scripts = folder.parent.parent.glob(f".fingerprint/{package}-*/dep-build-script-*")
            yield from map(str, (folder / "output", *scripts))


def _libtool_targets(output: Path) -> Iterator[str]:
    """Yield the libtool files that stand for this output.

    With libtool, make's targets are small text files that stand for the real ones.
    """
    is_hidden = output.parent.name == LIBTOOL_FOLDER
    folder = output.parent.parent if is_hidden else output.parent
    candidates = []
    if output.suffix == ".o":
        candidates = [folder / f"{output.stem}.lo"]
    elif is_hidden:
        candidates = [folder / output.name, *folder.glob("*.la")]
    for path in filter(Path.is_file, candidates):
        with path.open("rb") as file:
            text = os.fsdecode(file.read(4096))
        names = text.replace("'", " ").replace("/", " ").split()
        if "Generated by " in text and "libtool" in text and output.name in names:
            yield str(path)
