"""The build that runs a link, as a shell command that brings it up to date again."""

from __future__ import annotations

import os

from smartcc.commands import ancestry

_MAKES, _NINJAS = ("make", "gmake", "bmake", "remake"), ("ninja", "ninja-build", "samu")
_GO_BETWEENS = (
    *(*ancestry.SHELLS, "env", "time", "nice", "timeout"),
    *("cmake", "meson", "libtool", "slibtool", "ccache", "sccache", "distcc", "icecc"),
)
_COMPILERS = ("SMARTCC_CC", "SMARTCC_CXX")
_READ_BY_MAKE = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS")
_TAKE_A_FILE = ("-f", "--file", "--makefile", "-I", "--include-dir", "-o", "--old-file")
_BARE_LETTERS = "BbdeikLmrRsSvw"  # make's options that take no value, which may be run together


def command() -> str:
    """That of the outermost build tool above this process; empty if there is none.

    A make that was started without MAKELEVEL is a build of its own, whichever make is above it.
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
                folder = os.readlink(f"/proc/{pid}/cwd")  # which is where -C has led
                kept = _plain(words, "-C", "--directory")
                is_inside = name in _MAKES and not any(map(_is_folder_option, words))
                found = f"cd {quoted(folder)} && " * is_inside
                found += _spelled(pid, [argv[0], *["-C", folder] * (not is_inside), *kept])
            elif folder and (name, words[:1]) == ("cmake", ["--build"]):
                rest = words[1:] if words[1:2] and words[1].startswith("-") else words[2:]
                found = _spelled(pid, [argv[0], "--build", folder, *_plain(rest, "--preset")])
            elif folder and (name, words[:1]) == ("meson", ["compile"]):
                found = _spelled(pid, [argv[0], "compile", "-C", folder, *_plain(words[1:], "-C")])
            elif name not in _GO_BETWEENS:
                break
            pid = ancestry.parent(pid)
    except OSError:  # no /proc, or another user's process
        pass
    return found


def quoted(word: str) -> str:
    """``shlex`` would load ``re`` into every link."""
    if word and all(each.isalnum() or each in "%+,-./:=@_" for each in word):
        return word
    return "'" + word.replace("'", "'\\''") + "'"


def _argv(pid: int) -> list[str]:
    argv = ancestry.read(pid, "cmdline").split("\0")[:-1]
    if argv and os.path.basename(argv[0]).startswith("python"):  # meson, or a wheel's launcher
        return argv[1:]
    return argv


def _spelled(pid: int, argv: list[str]) -> str:
    """With the variables that the tool was started with, where they decide the code."""
    name = os.path.basename(argv[0])
    given = dict(each.partition("=")[::2] for each in ancestry.read(pid, "environ").split("\0"))
    needed = _COMPILERS + _READ_BY_MAKE * (name in _MAKES)
    variables = [f"{each}={quoted(given[each])}" for each in needed if each in given]
    tool = argv[0] if os.path.isabs(argv[0]) else name
    return " ".join([*variables, *map(quoted, [tool, *argv[1:]])])


def _is_folder_option(word: str) -> bool:
    return word.startswith("--directory") or _split(word)[1].startswith("-C")


def _split(word: str) -> tuple[str, str]:
    """``-sBj2`` as the letters ``sB`` and the option ``-j2``."""
    if not word.startswith("-") or word.startswith("--"):
        return "", word
    rest = word[1:].lstrip(_BARE_LETTERS)
    return word[1 : len(word) - len(rest)], f"-{rest}" if rest else ""


def _plain(words: list[str], *folder_options: str) -> list[str]:
    """Without what names the folder, what forces a rebuild, and targets that clean or install."""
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
