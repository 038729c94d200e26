"""A compiler command line, read once into arguments with roles."""

from __future__ import annotations

import os
import stat

from smartcc.toolchain import options, reasons

_LEVELS = {"": "1", "1": "1", "2": "2", "3": "3", "4": "3", "fast": "fast"}
_NAMING_NO_INPUT = (options.OUTPUT, options.LANGUAGE, options.LEVEL, options.WARNING)
_STREAMS = ("/dev/std", "/dev/fd/", "/proc/self/fd/")


class Argument:
    """One option with its operand, or one input. An input's name is its ``-x`` language."""

    __slots__ = ("name", "role", "value", "words")

    def __init__(self, role: str, name: str, value: str, words: tuple[str, ...]) -> None:
        self.role, self.name, self.value, self.words = role, name, value, words


class Command:
    """The arguments of one call, after response files have been expanded."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self.arguments = _tokenize(words)
        self.sources = self.having(options.SOURCE)
        self.links = not self.having(options.COMPILE_ONLY)
        outputs = self.having(options.OUTPUT)
        self.output = outputs[-1].value if outputs else None
        levels = self.having(options.LEVEL)
        self.level = _LEVELS.get(levels[-1].value) if levels else None

    @property
    def asks_for_lto(self) -> bool:
        return any(word.startswith("-flto") for word in self.words)

    @property
    def makes_library(self) -> bool:
        return not {"-shared", "--shared"}.isdisjoint(self.words)

    @property
    def decides_lto(self) -> bool:
        return self.asks_for_lto or "-fno-lto" in self.words

    @property
    def describes_its_code(self) -> bool:
        """Whether the command writes a side file that is true only of its own machine code."""
        given = self.having(options.SIDE_FILE)
        return not all(each.words[0].startswith(options.SEPARABLE_SIDE_FILES) for each in given)

    def having(self, *roles: str) -> list[Argument]:
        return [argument for argument in self.arguments if argument.role in roles]

    def words_without(self, *roles: str) -> list[str]:
        return [word for each in self.arguments if each.role not in roles for word in each.words]

    def target_words(self) -> list[str]:
        """The options that say which machine the code is for, and which tools make it."""
        given = self.having(options.CODE, options.OTHER)
        return [word for each in given if options.is_about_target(each.name) for word in each.words]

    def instruction_sets(self) -> frozenset[str]:
        """The options that may let the compiler use more instructions than by default."""
        given = (each.words[0] for each in self.having(options.CODE, options.OTHER))
        return frozenset(filter(options.may_widen_instruction_set, given))

    def object_of(self, source: Argument) -> str:
        """The file that ``-c`` writes for this source."""
        return self.output or os.path.splitext(os.path.basename(source.value))[0] + ".o"

    def outputs(self) -> list[str]:
        if self.links:
            return [self.output or "a.out"]
        return [self.object_of(source) for source in self.sources]

    def unrecorded_reason(self, folder: str) -> str | None:
        """Return the reason why this call makes nothing that could be tuned, or None."""
        inputs = self.having(options.SOURCE, options.INPUT)
        if self.having(reasons.QUERY):
            return reasons.QUERY
        if self.having(reasons.NO_OBJECT) or any(
            is_stream(path, folder) for path in ([self.output] if self.output else self.outputs())
        ):
            return reasons.NO_OBJECT
        if not inputs and not self.having(options.LINKER):
            return reasons.QUERY
        paths = [os.path.join(folder, each.value) for each in inputs]
        paths.append(os.path.join(folder, self.output or ""))
        if any(mark in path for path in paths for mark in options.PROBE_MARKS):
            return reasons.PROBE
        return None

    def stock_reason(self, folder: str = "") -> str | None:
        """Return the reason why no unit of this call, made in ``folder``, may get a recipe.

        Return None if the command allows recipes.
        """
        inputs = self.having(options.INPUT)
        for argument in self.arguments:
            if any(is_stream(path, folder) for path in self._files_named_by(argument)):
                is_written = argument.role in (options.DEPENDENCY, options.SIDE_FILE)
                return reasons.SIDE_FILES if is_written else reasons.STDIN
        if not self.sources:
            translated = any(_is_foreign(each) for each in inputs)
            return reasons.OTHER_LANGUAGE if translated or not self.links else reasons.LINK
        if self.level is None:
            return reasons.NOT_OPTIMIZED
        for argument in self.arguments:
            if argument.role in reasons.MEANINGS:
                return argument.role
            if argument.name == "-Xclang" and argument.value.startswith(("-emit", "-load")):
                return reasons.UNSUPPORTED_COMMAND
            if argument.name.startswith("-Wp,") and _hides_other_options(argument):
                return reasons.UNSUPPORTED_COMMAND
        if any(each.name in ("-fmodules-ts", "-fmodule-mapper=") for each in self.arguments):
            from smartcc.toolchain import modules

            mappers = [each.value for each in self.arguments if each.name == "-fmodule-mapper="]
            if modules.are_used(folder, [each.value for each in self.sources], mappers):
                return reasons.MODULES
        if not self.links and (inputs or (self.output and len(self.sources) > 1)):
            return reasons.UNSUPPORTED_COMMAND
        return None

    def _files_named_by(self, argument: Argument) -> list[str]:
        """Return each part of the argument that could be a path, since any option may take one."""
        if argument.role in (options.SOURCE, options.INPUT):
            return [argument.value]
        if argument.role in _NAMING_NO_INPUT or argument.name in options.NOT_FILES:
            return []
        pieces = argument.words[-1].replace("=", ",").replace("@", ",").split(",")
        paths = [argument.value, *pieces]
        if argument.name.startswith(options.FORCED_HEADERS):
            searched = (each.value for each in self.arguments if each.name in options.SEARCH_PATHS)
            paths += [os.path.join(place, argument.value) for place in searched]
        return [path for path in set(paths) if path not in ("", os.devnull) and path[0] != "-"]


def is_stream(path: str, folder: str = "") -> bool:
    """Whether using a file twice differs from using it once: a pipe, a device, standard input."""
    if path == "-" or path.startswith(_STREAMS):
        return True
    try:
        status = os.stat(os.path.join(folder, path))
        is_plain = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
        return not is_plain or os.path.samestat(status, os.fstat(0))
    except (OSError, ValueError):
        return False


def is_pipe(path: str, folder: str = "") -> bool:
    """Whether an input can be read only once. Unlike ``is_stream``, this excludes /dev/null."""
    return path != os.devnull and is_stream(path, folder)


def _hides_other_options(argument: Argument) -> bool:
    """Whether a ``-Wp,`` list holds more than the kind of option that it starts with."""
    is_depfile = argument.role == options.DEPENDENCY
    pieces = iter(argument.words[0].split(",")[1:])
    for piece in pieces:
        if piece in (("-MD", "-MMD", "-MT", "-MQ") if is_depfile else ("-D", "-U", "-I")):
            if not next(pieces, ""):
                return True
        elif not (piece == "-MP" if is_depfile else piece.startswith(("-D", "-U", "-I"))):
            return True
    return False


def _is_foreign(argument: Argument) -> bool:
    return bool(argument.name) or argument.value.endswith(options.FOREIGN_SUFFIXES)


def _tokenize(words: list[str]) -> list[Argument]:
    arguments = []
    language = ""
    remaining = iter(words)
    for word in remaining:
        if word == "-" or not word.startswith("-"):
            is_source = (
                language in options.SOURCE_LANGUAGES
                if language
                else word.endswith(options.SOURCE_SUFFIXES)
            )
            role = options.SOURCE if is_source else options.INPUT
            arguments.append(Argument(role, language, word, (word,)))
            continue
        name, role, takes_next = options.look_up(word)
        if not takes_next:
            argument = Argument(role, name, word[len(name) :], (word,))
        elif (operand := next(remaining, None)) is None:
            argument = Argument(reasons.UNSUPPORTED_COMMAND, name, "", (word,))
        else:
            argument = Argument(role, name, operand, (word, operand))
        if argument.role == options.LANGUAGE:
            language = "" if argument.value == "none" else argument.value
        arguments.append(argument)
    return arguments
