"""A workload: commands that run a program on real input."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace

EXE, OUT, PORT, TMP = "{exe}", "{out}", "{port}", "{tmp}"
_TEST_RUNNERS = ("ctest", "make", "gmake", "ninja", "meson", "pytest", "prove")
_OF_THE_MACHINE = ("environment", "originals", "redirector", "is_suite")
_SCRIPTS, _SCRIPT_LISTS = ("prepare", "check", "serve", "ready"), ("scripts", "holdouts", "tests")


@dataclass(frozen=True)
class Workload:
    """The commands that run a program, and how to judge them.

    ``argv`` is the program as the user named it, with its arguments. If there are ``scripts``, they
    run instead, and with ``serve`` they are the server's clients. A run is scored by the ``figure``
    that it prints, if that is given. The ``holdouts`` and ``tests`` run only on the winning build.

    ``originals`` are the user's files that a build replaces. An ``indirect`` workload starts
    another program, which runs or loads them. The ``redirector`` is needed for that, and for a
    build with shared libraries.
    """

    argv: Sequence[str]
    folder: str
    scripts: Sequence[str] = ()
    stdin: str = os.devnull
    prepare: str | None = None
    check: str | None = None
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    may_round: bool = False
    indirect: bool = False
    originals: Sequence[str] = ()
    redirector: str = ""
    serve: str | None = None
    ready: str | None = None
    figure: str | None = None
    maximizes: bool = False
    weights: Sequence[float] = ()
    holdouts: Sequence[str] = ()
    tests: Sequence[str] = ()
    is_suite: bool = False  # known to be one, whatever its command

    def __str__(self) -> str:
        return "; ".join([*filter(None, [self.serve]), *self.commands])

    @property
    def commands(self) -> list[str]:
        return list(self.scripts) or [shlex.join(self.argv)]

    @property
    def is_test_suite(self) -> bool:
        """Whether the workload runs a test suite.

        A suite may write logs and build on its first run, and never runs twice at once.
        """
        if self.is_suite:
            return True
        if not (self.indirect or self.scripts):  # the program under trial may be a build tool
            return False
        firsts = (next(iter(command.split()), "") for command in self.commands)
        return any(os.path.basename(word) in _TEST_RUNNERS for word in firsts)

    def as_json(self) -> dict[str, object]:
        """Return the fields that the user gave, without those that depend on this machine."""
        return {
            f.name: getattr(self, f.name) for f in fields(self) if f.name not in _OF_THE_MACHINE
        }

    def only(self, script: str) -> Workload:
        """Return a copy that runs only this script, which need not use ``{exe}``."""
        is_indirect = self.indirect or EXE not in f"{script} {self.serve}"
        return replace(self, scripts=(script,), weights=(), indirect=is_indirect)

    def shell_texts(self) -> list[str]:
        single = (getattr(self, name) for name in _SCRIPTS)
        return [*filter(None, single), *(t for name in _SCRIPT_LISTS for t in getattr(self, name))]

    def with_shell_texts(self, change: Callable[[str], str]) -> Workload:
        changed = {name: change(text) for name in _SCRIPTS if (text := getattr(self, name))}
        lists = {name: tuple(map(change, getattr(self, name))) for name in _SCRIPT_LISTS}
        return replace(self, **changed, **lists)  # type: ignore[arg-type]
