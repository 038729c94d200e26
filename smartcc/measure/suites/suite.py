"""One command that runs a project's tests, or its benchmarks."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

TESTS, BENCHMARK = "tests", "benchmark"
USE, BUILD = "workload", "build"  # a real use of the project, and its own build command


@dataclass(frozen=True, eq=False)
class Suite:
    """A shell ``command`` that runs tests in ``folder``, with these environment ``variables``.

    ``cases`` has a command for each test that the build system lists and that can run alone. If
    this suite runs none of the project's code, the ``alternative`` is tried. ``timeout`` is the
    longest time, in seconds, that the project itself allows one of these tests.
    """

    command: str
    folder: str
    variables: Mapping[str, str] = field(default_factory=dict)
    kind: str = TESTS
    cases: Mapping[str, str] = field(default_factory=dict)
    alternative: Suite | None = None
    timeout: float = 0.0

    @classmethod
    def of_words(cls, words: Sequence[str], folder: str) -> Suite:
        return cls(shlex.join(words), folder)

    def as_typed_in(self, folder: str) -> str:
        """The command as a user would type it in this folder."""
        place = os.path.relpath(self.folder, folder)
        return self.command if place == "." else f"cd {shlex.quote(place)} && {self.command}"


def case_command(argv: Sequence[str], folder: str, variables: Sequence[str]) -> str:
    """A shell command that runs one test. Each variable is ``NAME=VALUE``."""
    words = ["env", *variables, *argv] if variables else argv
    return f"cd {shlex.quote(folder)} && exec {shlex.join(words)}"
