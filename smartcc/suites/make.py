"""What a makefile says of its tests, and what automake's says of the programs that it installs."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from smartcc.suites.suite import Suite

GOALS = ("check", "test", "tests")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*[+:?]?=")
_THROUGH_SMARTCC = ("CC=smartcc", "CXX=smartc++")
_SECONDS_TO_LIST = 60


@dataclass(frozen=True)
class BuildCommand:
    """A build as the journal has it: where it ran, with which variables, options and goals."""

    folder: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)
    tool: str = ""
    options: tuple[str, ...] = ()
    goals: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> BuildCommand:
        """Of make's options, those stay that decide which makefile it reads, and how."""
        words, folder = shlex.split(text), ""
        if words[:1] == ["cd"]:
            folder, words = words[1], words[3:]
        given = list(takewhile(_ASSIGNMENT.match, words))
        tool, *rest = words[len(given) :] or [""]
        options, goals, remaining = list[str](), [], iter(rest)
        for word in remaining:
            if word == "-C":
                folder = next(remaining, "")
            elif word in ("-f", "--file", "--makefile", "-I", "--include-dir"):
                options += word, next(remaining, "")
            elif _ASSIGNMENT.match(word) or word.startswith(("-f", "--file=", "--makefile=", "-I")):
                options.append(word)
            elif not word.startswith("-"):
                goals.append(word)
        variables = dict(each.split("=", 1) for each in given)
        return cls(folder, variables, tool, tuple(options), tuple(goals))

    @property
    def is_make(self) -> bool:
        return os.path.basename(self.tool) in ("make", "gmake", "remake")


def suites(folder: str, build: BuildCommand) -> Iterator[Suite]:
    """With the variables of the ``build``, so that the tests are made in the same way."""
    options = [each for each in build.options if build.folder == folder or _ASSIGNMENT.match(each)]
    if not (build.folder == folder or any(Path(folder, name).is_file() for name in _MAKEFILES)):
        return
    words = [build.tool if build.is_make else "make", *options * build.is_make]
    rules = _database(words, folder, build.variables)
    if not build.tool and not re.search(r"(?m)^C(C|XX) :?= .*smartc", rules):
        words += _THROUGH_SMARTCC
    suite = None
    for goal in reversed(GOALS):
        if re.search(rf"(?m)(?<!^# Not a target:\n)^{goal}::?( |$)", rules):
            command = shlex.join([*words, "-k", goal])
            suite = Suite(command, folder, build.variables, alternative=suite)
    yield from filter(None, [suite])


def installed_programs(folder: str) -> dict[str, bool]:
    """Whether automake installs each program that the makefile of this folder names."""
    path = Path(folder, "Makefile")
    text = os.fsdecode(path.read_bytes()).replace("\\\n", " ") if path.is_file() else ""
    values = dict(re.findall(r"(?m)^(\w+_PROGRAMS|am__(?:EXEEXT|append)_\d+) = (.*)", text))
    found = {}
    for name in sorted(filter(lambda each: each.endswith("_PROGRAMS"), values)):
        expanded = re.sub(r"\$\((\w+)\)", lambda m: values.get(m[1], ""), values[name])
        for program in expanded.replace("$(EXEEXT)", "").split() * (name != "EXTRA_PROGRAMS"):
            found[os.path.join(folder, program)] = not name.startswith(("check_", "noinst_"))
    return found


def _database(make: list[str], folder: str, variables: Mapping[str, str]) -> str:
    """Its rules and variables. No makefile has the goal, so nothing is made."""
    environment = {**os.environ, **variables, "LC_ALL": "C", "MAKEFLAGS": ""}
    with contextlib.suppress(FileNotFoundError, subprocess.TimeoutExpired):
        done = subprocess.run(
            [*make, "-npq", ":"],
            cwd=folder,
            env=environment,
            input=b"",
            capture_output=True,
            timeout=_SECONDS_TO_LIST,
            check=False,
        )
        return os.fsdecode(done.stdout)
    return ""
