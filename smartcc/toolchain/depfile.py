"""The list of files that a compile read, from a depfile in make's syntax."""

from __future__ import annotations

import os

from smartcc.toolchain import options
from smartcc.toolchain.command import Argument, Command

_NAMING = ("-MF", "-Wp,-MD,", "-Wp,-MMD,")
_MODIFYING = ("-MF", "-MT", "-MQ", "-MP")


def request(path: str) -> list[str]:
    return ["-MD", "-MF", path, "-MT", "unit"]


def is_requested(command: Command) -> bool:
    return any(each.name not in _MODIFYING for each in command.having(options.DEPENDENCY))


def pinned_to(command: Command, output: str) -> list[str]:
    """Return options that name the depfile and its target as if the compile wrote ``output``."""
    names = {each.name for each in command.having(options.DEPENDENCY) if not _is_list(each)}
    words = [] if names.intersection(_NAMING) else ["-MF", os.path.splitext(output)[0] + ".d"]
    return words if names & {"-MT", "-MQ"} else [*words, "-MQ", output]


def written_by(command: Command) -> str | None:
    """The depfile of a command that compiles one source, if it is a file that can be read back."""
    if any(map(_is_list, given := command.having(options.DEPENDENCY))):
        return None
    named = [each.value for each in given if each.name in _NAMING]
    path = named[0] if named else os.path.splitext(command.outputs()[0])[0] + ".d"
    readable = len(named) < 2 and path != "-" and not path.startswith(("/dev/", "/proc/"))
    return path if readable and is_requested(command) else None


def _is_list(argument: Argument) -> bool:
    """Whether the argument is a list of several options, such as ``-Wp,-MD,file,-MT,target``.

    gcc obeys the whole list, but clang obeys only the ``-MD``.
    """
    return argument.name.startswith("-Wp,") and "," in argument.value


def read(path: str, all_rules: bool = False) -> list[str]:
    """Return the prerequisites in a depfile, as the compiler spelled them.

    A missing file has none, because a preprocessed source leaves no depfile.
    """
    if not os.path.isfile(path):
        return []
    with open(path, "rb") as file:
        rules = os.fsdecode(file.read()).replace("\\\n", " ").split("\n")
    text = " ".join(rule.partition(": ")[2] for rule in (rules if all_rules else rules[:1]))
    text = text.replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$")
    return list(dict.fromkeys(word.replace("\0", " ") for word in text.split(" ") if word))
