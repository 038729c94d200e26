"""Commands that ask a compiler or ``opt`` whether it takes a recipe's choices."""

from __future__ import annotations

import os

from smartcc.toolchain import knobs, steps
from smartcc.toolchain.compiler import GCC, Compiler

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Some options are refused only once there is a loop to optimise.
SOURCE = b"void probe(int *a, int n) { int i; for (i = 0; i < n; i++) a[i] += i; }\n"
PROGRAM = b"int main(void) { return 0; }\n"
# These flags compile smartcc's own object for a user's link, without weakening its hardening.
_HARDENING = ("-fcf-protection",) if os.uname().machine == "x86_64" else ()
RUNTIME_FLAGS = ("-O2", "-w", "-fPIC", *_HARDENING)
_LARGEST_DRIVER = 32 << 20


def settings_probe(compiler: Compiler, settings: list[str], target: list[str]) -> list[str]:
    """Return a command that tries the ``name=value`` settings. It reads SOURCE from stdin."""
    pairs = (word.partition("=") for word in settings)
    chosen = {name: value for name, _, value in pairs}
    if chosen.pop(knobs.LONG_LOOPS, None) and compiler.family != GCC:
        chosen.setdefault("polly", "stripmine")
    flags = steps.knob_flags(compiler.family, chosen)
    return [compiler.path, "-O2", *flags, *target, "-c", "-x", "c", "-", "-o", os.devnull]


def translator(verbose: bytes) -> str:
    """Return the program that ``-v`` shows doing the compile: gcc's cc1, or clang itself."""
    for line in os.fsdecode(verbose).splitlines():
        if line.startswith(' "') and '" -cc1 ' in line:
            return os.path.realpath(line[2:].partition('" -cc1 ')[0])
        if line.startswith(" ") and "/cc1 " in (bare := line.replace('"', "")):
            return os.path.realpath(bare[1:].partition("/cc1 ")[0] + "/cc1")
    return ""


def is_shim(file: str, family: str, translator: str) -> bool:
    """Whether the file is only a wrapper that passes calls on to the real compiler."""
    if family != GCC:
        return file != translator
    if not os.access(file, os.R_OK):
        return True
    with open(file, "rb") as program:
        content = program.read(_LARGEST_DRIVER)
    return content.startswith(b"#!") or b"cc1_options" not in content  # one of its specs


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
