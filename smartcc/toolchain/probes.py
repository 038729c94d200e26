"""Commands that ask a compiler or ``opt`` whether it takes a recipe's choices."""

from __future__ import annotations

import os

from smartcc.toolchain import steps
from smartcc.toolchain.compiler import Compiler

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Some options are refused only once there is a loop to optimise.
SOURCE = b"void probe(int *a, int n) { int i; for (i = 0; i < n; i++) a[i] += i; }\n"


def settings_probe(compiler: Compiler, settings: list[str]) -> list[str]:
    """Takes ``name=value`` words, and reads SOURCE from standard input."""
    pairs = (word.partition("=") for word in settings)
    flags = steps.knob_flags(compiler.family, {name: value for name, _, value in pairs})
    return [compiler.path, "-O2", "-Werror", *flags, "-c", "-x", "c", "-", "-o", os.devnull]


def passes_probe(opt: str, passes: list[str]) -> list[str]:
    return [opt, steps.pipeline(tuple(passes), "2"), "-disable-output", os.devnull]


def accepted(choices: list[str], works: Callable[[list[str]], bool]) -> list[str]:
    """Find the choices that work by halving, which takes one probe when all do."""
    if not choices or works(choices):
        return choices
    if len(choices) == 1:
        return []
    middle = len(choices) // 2
    return accepted(choices[:middle], works) + accepted(choices[middle:], works)
