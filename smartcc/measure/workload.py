"""A workload: a command that runs a program on real input."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass, field

EXE, OUT = "{exe}", "{out}"


@dataclass(frozen=True)
class Workload:
    """``argv`` is the program as the user named it with its arguments, unless ``scripts`` run.

    ``originals`` are the user's files that a build stands in for. An ``indirect`` workload starts
    its own program, which reaches them in some way. That, and a build with libraries, needs the
    ``redirector``.
    """

    argv: tuple[str, ...]
    folder: str
    scripts: tuple[str, ...] = ()
    stdin: str = os.devnull
    prepare: str | None = None
    check: str | None = None
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    may_round: bool = False
    indirect: bool = False
    originals: tuple[str, ...] = ()
    redirector: str = ""

    def __str__(self) -> str:
        return "; ".join(self.scripts) or shlex.join(self.argv)

    def as_json(self) -> dict[str, object]:
        """What the user said; the rest belongs to a machine."""
        said = ("argv", "folder", "scripts", "stdin", "prepare", "check", "may_round", "indirect")
        return {name: getattr(self, name) for name in said}
