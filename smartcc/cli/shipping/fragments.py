"""A plan's options as a file for make or CMake to include."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from pathlib import Path

from smartcc.cli.shipping.options import FILES, PlainOptions
from smartcc.errors import SmartccError
from smartcc.store.file_store import write_whole
from smartcc.store.home import shared

NAMES = {"make": "smartcc.mk", "cmake": "smartcc-flags.cmake"}
FOLDER = "smartcc-flags"
# make cannot name a file with any other character, and others would break CMake's lists and quotes.
_PLAIN = re.compile(r"[\w./+@,-]+")


def write(options: PlainOptions, tool: str, root: Path, folder: Path) -> Path:
    """Write the file for make or CMake into ``folder``, and return its path.

    ``root`` is the project's top folder, which the file refers to by a relative path.
    """
    top = os.path.relpath(root, folder)
    for name in (top, *options.units, *options.links):
        if not _PLAIN.fullmatch(name):
            raise SmartccError(f"{NAMES[tool]} cannot name {name!r}; rename it, or use the lock.")
    rows = _for_make(options) if tool == "make" else _for_cmake(options)
    facts = {"TOP": top, "COMPILER": options.compiler, "FOLDER": FOLDER, "ROWS": "\n".join(rows)}
    facts |= {"OTHERS": "\n".join(_others_for_cmake(options)), "MACHINE": options.machine}
    template = Path(shared("fragments", NAMES[tool])).read_text()
    folder.mkdir(parents=True, exist_ok=True)
    write_files(options, folder / FOLDER)
    text = re.sub("@([A-Z]+)@", lambda found: facts[found[1]], template)
    write_whole(str(folder / NAMES[tool]), text.encode())
    return folder / NAMES[tool]


def write_files(options: PlainOptions, folder: Path) -> None:
    for name, content in options.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_whole(str(folder / name), content)
    used = {name.partition("/")[0] for name in options.files}
    for old in folder.glob("[0-9a-f]" * 32):
        if old.name not in used and not old.is_symlink():
            shutil.rmtree(old)


def _words(flags: list[str], files: str) -> str:
    return " ".join(
        f'"{flag.replace(FILES, files)}"' if FILES in flag else shlex.quote(flag) for flag in flags
    )


def _for_make(options: PlainOptions) -> list[str]:
    files, rows = "$(smartcc_files)", [f"smartcc_other_links := {' '.join(options.other_links)}"]
    rows.append(f"smartcc_has_both := {'yes' if options.has_both_compilers else ''}")
    for name, (flags, level) in sorted(options.units.items()):
        rows.append(f"smartcc_unit.{name} := {_words(flags, files)}")
        if level:
            rows.append(f"smartcc_level.{name} := {_words(level, files)}")
    rows += (f"smartcc_link.{n} := {_words(f, files)}" for n, f in options.links.items())
    lists, flag_lists = _for_others(options)
    rows += (f"smartcc_any.{key} := {' '.join(names)}" for key, names in lists.items())
    return rows + [f"smartcc_any.{k} := {_words(f, files)}" for k, f in flag_lists.items()]


def _for_others(options: PlainOptions) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Return the lists of names and the lists of options that other compilers need."""
    others = options.others
    names = {"with_lto": sorted(others.with_lto)}
    for kind, by_family in ("units", others.units), ("links", others.links):
        names |= {f"{kind}.{family}": sorted(set(each)) for family, each in by_family.items()}
    flags = {
        f"{kind}.{version}": words
        for version, each in options.versions.items()
        for kind, words in vars(each).items()
    }
    return {k: v for k, v in names.items() if v}, {k: v for k, v in flags.items() if v}


def _for_cmake(options: PlainOptions) -> list[str]:
    rows = [f"    set(other_links {_quoted(options.other_links)})"]
    for name, (flags, level) in sorted(options.units.items()):
        rows.append(f'    smartcc_unit("{name}" {_quoted(flags + level)})')
    return rows + [f'    set("link.{n}" {_quoted(flags)})' for n, flags in options.links.items()]


def _others_for_cmake(options: PlainOptions) -> list[str]:
    lists, flag_lists = _for_others(options)
    rows = [f'  set(any.{key} "{";".join(names)}")' for key, names in lists.items()]
    return rows + [f"  set(any.{key} {_quoted(flags)})" for key, flags in flag_lists.items()]


def _quoted(flags: list[str]) -> str:
    return '"' + _words(flags, "${smartcc_files}").replace('"', '\\"') + '"'
