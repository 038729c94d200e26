"""The files that a link writes besides its output."""

from __future__ import annotations

import os

from smartcc.link import linker_options
from smartcc.link.linker_options import OptionNames
from smartcc.toolchain.command import Command
from smartcc.toolchain.unit import WRITING_ROLES

_DESCRIBING = ("Map", "out-implib")  # these hold addresses in the output
_WRITING = OptionNames("""
    Ma|p depe|ndency-file out-|implib o outp|ut output-def base-file print-symbol-counts why-extract
    reproduce print-archive-stats thinlto-cache-dir time-trace-file opt-remarks-filename
    lto-obj-path
""")
# Without "=", these take no operand.
_WRITING_IF_NAMED = OptionNames(
    "time-trace thinlto-index-only stats print-gc-sections separate-debug-file"
)
_FOR_PLUGIN = OptionNames("plugin-o|pt")
_PLUGIN_WRITING = OptionNames("""
    cache-dir obj-path dwo_dir stats-file opt-remarks-filename thinlto-index-only resolution
    fresolution info-output-file
""")
_DRIVER_WRITING = ("-flto-incremental=", "-fcrash-diagnostics-dir=")


class Redirection:
    """Rewrites a link so that its side files go to ``scratch``. ``argv`` is the new command."""

    def __init__(self, argv: list[str], folder: str, scratch: str) -> None:
        self._scratch, self._awaited = scratch, ""
        self._moved: list[tuple[str, str, str]] = []  # each option, its path and the new one
        self.argv = argv[:1]
        words = [new for old in argv[1:] for new in linker_options.expanded([old], folder) or [old]]
        for argument in Command(words).arguments:
            given = linker_options.passed_on(argument)
            given = [
                new for old in given for new in linker_options.expanded([old], folder) or [old]
            ]
            if (changed := [self._linker_word(word) for word in given]) != given:
                self.argv += [each for word in changed for each in ("-Xlinker", word)]
            elif argument.words[0].startswith(_DRIVER_WRITING):
                self.argv.append(f"{argument.words[0].partition('=')[0]}={scratch}")
            elif argument.role not in WRITING_ROLES:
                self.argv += argument.words

    def descriptions(self, output: str) -> dict[str, str]:
        """Map each redirected map file or import library to where the original link puts it."""
        places = {}
        for option, path, moved in self._moved:
            if option in _DESCRIBING and not path.startswith(("/dev/", "/proc/")):
                if option == "Map" and "%" in path and not os.path.exists(path):
                    suffix = ".map" if path.endswith("%") else ""
                    path = path.replace("%", output, 1) + suffix
                elif os.path.isdir(path):
                    path = os.path.join(path, f"{os.path.basename(output)}.map")
                places[moved] = path
        return places

    def _linker_word(self, word: str) -> str:
        if option := self._awaited:
            self._awaited = ""
            return self._operand(option, word)
        spelling, equals, value = word.partition("=")
        if not equals:
            self._awaited = _WRITING.of(word) or _FOR_PLUGIN.of(word) or ""
        elif name := _WRITING.of(word) or _WRITING_IF_NAMED.of(word) or _FOR_PLUGIN.of(word):
            return f"{spelling}={self._operand(name, value)}"
        return word

    def _operand(self, option: str, value: str) -> str:
        if _FOR_PLUGIN.of(f"-{option}"):
            spelling, equals, path = value.partition("=")
            name = _PLUGIN_WRITING.of(f"-{value}")
            return f"{spelling}={self._operand(name, path)}" if name and equals else value
        if value in ("", "-"):
            return value
        self._moved.append(
            (option, value, os.path.join(self._scratch, f"{len(self._moved)}.{option}"))
        )
        return self._moved[-1][2]


def redirected(argv: list[str], folder: str, scratch: str) -> list[str]:
    """Return the link's command, changed to write its side files into ``scratch``.

    ``folder`` is the folder in which the link runs.
    """
    return Redirection(argv, folder, scratch).argv
