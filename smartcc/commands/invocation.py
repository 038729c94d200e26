"""Finding the real compiler for a call, from smartcc's name, its first argument or a setting."""

from __future__ import annotations

import os

from smartcc.commands import process
from smartcc.errors import SmartccError
from smartcc.store.settings.keys import DEFAULTS
from smartcc.store.settings.lookup import Settings

OWN_NAMES = {"smartcc": "cc", "smartc++": "cxx"}  # with the setting that names the real one
CCACHE = "ccache"
WRAPPERS = (CCACHE, "sccache", "distcc", "icecc", "buildcache")
_COMPILER_NAMES = ("cc", "c++", "gcc", "g++", "clang", "clang++", "c89", "c99")
# This variable is set for wrappers, which may call smartcc again. It lists the programs that the
# call has already passed through.
CHAIN = "SMARTCC_CHAIN"


class Invocation:
    """A call of smartcc, split into the ``wrappers``, ``compiler`` and ``words`` that stock runs.

    If a ccache stood in front of smartcc, ``ccache`` is its path, and it is run behind smartcc
    instead.
    """

    def __init__(
        self, name: str, words: list[str], environment: dict[str, str], ccache: str = ""
    ) -> None:
        self.settings = Settings(environment)
        self.nested = CHAIN in environment
        while name in OWN_NAMES and words and os.path.basename(words[0]) in OWN_NAMES:
            name, words = os.path.basename(words[0]), words[1:]
        self.wrappers: list[str] = []
        if name not in OWN_NAMES:
            words = [name, *words]
        elif not (words and _names_a_program(words[0], environment)):
            words = [*_configured(name, self.settings), *words]
        while _starts_with_a_wrapper(words):
            self.wrappers.append(_locate(words[0], environment, name)[0])
            words = words[1:]
            if words and os.path.basename(words[0]) in OWN_NAMES:
                name, words = os.path.basename(words[0]), words[1:]
            if not (words and _names_a_program(words[0], environment)):
                words = [DEFAULTS[OWN_NAMES.get(name, "cc")], *words]
        self.compiler, self.file = _locate(words[0], environment, name)
        self.words = words[1:]
        self.is_indirect = _may_call_back(self.file)  # the file only leads to the real compiler
        chain = _chain(environment)
        if ccache and ccache not in chain:  # or ccache would lead back here for ever
            # ccache has set this variable, so that it does not run twice for one compile.
            environment = {k: v for k, v in environment.items() if k != "CCACHE_DISABLE"}
            programs = map(os.path.realpath, (*self.wrappers, self.file))
            if CCACHE not in map(os.path.basename, programs):
                self.wrappers.insert(0, ccache)
                chain.append(ccache)
        self.environment = environment
        self.is_wrapped = bool(self.wrappers) or self.is_indirect
        if self.is_wrapped:
            chain.append(os.path.abspath(self.file))
            self.environment = {**environment, CHAIN: os.pathsep.join(chain)}

    @property
    def may_be_cached(self) -> bool:
        """Whether a wrapper runs the compiler, by its own name or as a symlink."""
        return bool(self.wrappers) or os.path.basename(os.path.realpath(self.file)) in WRAPPERS

    @property
    def stock(self) -> list[str]:
        return [*self.wrappers, self.compiler, *self.words]


def _chain(environment: dict[str, str]) -> list[str]:
    return environment[CHAIN].split(os.pathsep) if CHAIN in environment else []


def _configured(name: str, settings: Settings) -> list[str]:
    value, default = settings.look_up(OWN_NAMES[name])[0], DEFAULTS[OWN_NAMES[name]]
    words = [value] if "/" in value and os.path.isfile(value) else value.split()
    if words and os.path.basename(words[0]) in OWN_NAMES:
        words = words[1:]
    return words if words and not words[0].startswith("-") else [default, *words]


def _starts_with_a_wrapper(words: list[str]) -> bool:
    """Whether the first word is a known wrapper, or a launcher followed by a compiler's path."""
    if os.path.basename(words[0]) in WRAPPERS:
        return True
    if len(words) < 2 or _has_a_compilers_name(words[0]) or not os.path.isabs(words[1]):
        return False
    return _has_a_compilers_name(words[1]) and any(process.find_all(words[1], {}))


def _has_a_compilers_name(word: str) -> bool:
    """Whether the word is named like a compiler, such as x86_64-linux-gnu-gcc-12.2.

    Whatever follows a dot must be a version.
    """
    name = os.path.basename(word).removesuffix("-posix").rstrip("0123456789.").rstrip("-")
    return name.rpartition("-")[2] in _COMPILER_NAMES


def _names_a_program(word: str, environment: dict[str, str]) -> bool:
    """Whether a first argument is a compiler to launch, rather than an option or an input."""
    name = os.path.basename(word)
    if word.startswith(("-", "@")):
        return False
    if name in WRAPPERS or _has_a_compilers_name(word):
        return True
    is_input = "." in name.removesuffix(".sh").removesuffix(".py")
    return not is_input and any(process.find_all(word, environment))


def _locate(word: str, environment: dict[str, str], name: str) -> tuple[str, str]:
    """Return how to call a program, and its file, skipping smartcc and the chain so far."""
    chain = _chain(environment)
    for index, path in enumerate(process.find_all(word, environment)):
        target = os.readlink(path) if os.path.islink(path) else ""
        ours = target and os.path.basename(os.path.realpath(path)) in OWN_NAMES
        if ours and "/" in word:
            return _locate(os.path.basename(word), environment, name)
        if not ours and not (os.path.abspath(path) in chain and _may_call_back(path)):
            return (path if index else word), path
    variable = "SMARTCC_CXX" if "++" in name else "SMARTCC_CC"
    raise SmartccError(
        f"cannot find the compiler '{word}'; install gcc or clang, or set {variable} to one."
    )


def _may_call_back(path: str) -> bool:
    if os.path.basename(os.path.realpath(path)) in WRAPPERS:
        return True
    if not os.access(path, os.R_OK):
        return False
    with open(path, "rb", buffering=0) as file:
        return file.read(2) == b"#!"
