"""Finds the build that is running a link, as a shell command that can run that build again."""

from __future__ import annotations

import os

from smartcc.commands import ancestry
from smartcc.store.home import COMPILER_LINKS

_MAKES, _NINJAS = ("make", "gmake", "bmake", "remake"), ("ninja", "ninja-build", "samu")
_INTERMEDIARIES = (
    *(*ancestry.SHELLS, "env", "time", "nice", "timeout"),
    *("cmake", "meson", "libtool", "slibtool", "ccache", "sccache", "distcc", "icecc"),
)
_COMPILERS = ("SMARTCC_CC", "SMARTCC_CXX")
_READ_BY_MAKE = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS")
_TAKE_A_FILE = ("-f", "--file", "--makefile", "-I", "--include-dir", "-o", "--old-file")
_BARE_LETTERS = "BbdeikLmrRsSvw"  # make's options that take no value, which may be run together


def command() -> str:
    """Return the command of the outermost build tool above this process, or "" if there is none.

    A make that was started without MAKELEVEL is a separate build, even if another make is above it.
    """
    found = folder = ""
    has_top_make = False
    pid = os.getppid()
    try:
        while argv := _argv(pid):
            name, words = os.path.basename(argv[0]), argv[1:]
            if name in _MAKES:
                if has_top_make:
                    break
                has_top_make = "\0MAKELEVEL=" not in "\0" + ancestry.read(pid, "environ")
            if name in _MAKES + _NINJAS:
                folder = os.readlink(f"/proc/{pid}/cwd")  # -C has already changed to it
                kept = _plain(words, "-C", "--directory")
                is_inside = name in _MAKES and not any(map(_is_folder_option, words))
                found = f"cd {quoted(folder)} && " if is_inside else ""
                folder_option = [] if is_inside else ["-C", folder]
                found += _shell_command(pid, [argv[0], *folder_option, *kept])
            elif folder and (name, words[:1]) == ("cmake", ["--build"]):
                rest = words[1:] if words[1:2] and words[1].startswith("-") else words[2:]
                found = _shell_command(pid, [argv[0], "--build", folder, *_plain(rest, "--preset")])
            elif folder and (name, words[:1]) == ("meson", ["compile"]):
                found = _shell_command(
                    pid, [argv[0], "compile", "-C", folder, *_plain(words[1:], "-C")]
                )
            elif name not in _INTERMEDIARIES:
                break
            pid = ancestry.parent(pid)
    except OSError:  # no /proc, or another user's process
        pass
    return found


def quoted(word: str) -> str:
    """Quote a word for the shell. ``shlex`` is avoided because every link would import ``re``."""
    if word and all(each.isalnum() or each in "%+,-./:=@_" for each in word):
        return word
    return "'" + word.replace("'", "'\\''") + "'"


def _argv(pid: int) -> list[str]:
    argv = ancestry.read(pid, "cmdline").split("\0")[:-1]
    if argv and os.path.basename(argv[0]).startswith("python"):  # meson, or a wheel's launcher
        return argv[1:]
    return argv


def _shell_command(pid: int, argv: list[str]) -> str:
    """Return the shell command, led by those of the tool's variables that affect the code."""
    name = os.path.basename(argv[0])
    given = dict(each.partition("=")[::2] for each in ancestry.read(pid, "environ").split("\0"))
    needed = (*_COMPILERS, *_READ_BY_MAKE) if name in _MAKES else _COMPILERS
    variables = [f"{each}={quoted(given[each])}" for each in needed if each in given]
    first = given.get("PATH", "").partition(os.pathsep)[0]
    if os.path.basename(os.path.dirname(first)) == COMPILER_LINKS:  # as `smartcc build` sets it
        variables.insert(0, f'PATH={quoted(first)}:"$PATH"')
    tool = argv[0] if os.path.isabs(argv[0]) else name
    return " ".join([*variables, *map(quoted, [tool, *argv[1:]])])


def _is_folder_option(word: str) -> bool:
    return word.startswith("--directory") or _split(word)[1].startswith("-C")


def _split(word: str) -> tuple[str, str]:
    """Split ``-sBj2`` into the letters ``sB``, which take no value, and the option ``-j2``."""
    if not word.startswith("-") or word.startswith("--"):
        return "", word
    rest = word[1:].lstrip(_BARE_LETTERS)
    return word[1 : len(word) - len(rest)], f"-{rest}" if rest else ""


def _plain(words: list[str], *folder_options: str) -> list[str]:
    """Drop the options that name the folder or force a rebuild, and clean or install targets."""
    kept: list[str] = []
    remaining = iter(words)
    for whole in remaining:
        letters, word = _split(whole)
        if letters := letters.replace("B", ""):
            kept.append(f"-{letters}")
        if word in folder_options:
            next(remaining, None)
        elif word in _TAKE_A_FILE:
            kept += [word, next(remaining, "")]
        elif word and not (word.startswith(folder_options) or _undoes_or_installs(word)):
            kept.append(word)
    followed = zip(kept, [*kept[1:], "-"], strict=False)
    return [w for w, after in followed if w not in ("--target", "-t") or after[:1] != "-"]


def _undoes_or_installs(word: str) -> bool:
    if word.startswith("-"):
        return word in ("--always-make", "--clean-first", "--clean", "--target=install")
    parts = [] if "=" in word else word.replace("/", "-").replace("_", "-").split("-")
    ends = parts[:1] + parts[-1:]
    return any(each.endswith("clean") or each in ("install", "uninstall") for each in ends)
