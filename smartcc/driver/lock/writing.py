"""Writing a smartcc.lock and its profiles."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

import tomlkit

from smartcc.driver.lock import lock_file, macros, stored_profiles
from smartcc.driver.lock.lock_file import Tables
from smartcc.driver.lock.lookup import PROFILES, UNITY
from smartcc.errors import SmartccError
from smartcc.store.file_store import write_whole
from smartcc.toolchain import knobs
from smartcc.toolchain.pgo import line_counts, profile

_HEADING = f"# Written by `smartcc lock`. Commit it, and {PROFILES} if that is there.\n"
_ORDER = ("source", "output", "compiler", "options", "recipe", "profile", "processor", "after_edit")
_LINE = 100
# The nearest .gitignore wins, so this one undoes a project's patterns such as *.gcda.
_GITIGNORE = "# Written by `smartcc lock`, so that git keeps the profiles.\n" + "".join(
    f"!{name}\n" for name in (".gitignore", profile.PORTABLE, *stored_profiles.FILES)
)


def write(path: Path, tables: Tables, profiles: dict[str, Path], portable: bytes) -> None:
    """Write the lock, its compilers' own profiles, and the text of its ``portable`` one, if any.

    New profiles are added first and old ones are removed last, so the lock is valid at every
    moment.
    """
    folder = path.parent / PROFILES
    if linked := [
        each for each in (folder, *(folder / name for name in profiles)) if each.is_symlink()
    ]:
        raise SmartccError(f"{linked[0]} is a symbolic link; make it a folder.")
    if len(content := text(tables).encode()) > lock_file.MAX_BYTES:
        raise SmartccError(
            f"{path} would be larger than {lock_file.MAX_BYTES >> 20} MiB; lock each part of the "
            "project in its own folder."
        )
    if len(portable) > line_counts.MAX_BYTES:
        raise SmartccError(
            f"{folder / profile.PORTABLE} would be larger than {line_counts.MAX_BYTES >> 20} MiB; "
            "lock each part of the project in its own folder."
        )
    for name, source in profiles.items():
        for file in source.iterdir() if source != folder / name else ():
            if file.name in stored_profiles.FILES:
                (folder / name).mkdir(parents=True, exist_ok=True)
                write_whole(str(folder / name / file.name), file.read_bytes())
    if portable:
        folder.mkdir(exist_ok=True)
        write_whole(str(folder / profile.PORTABLE), portable)
    write_whole(str(path), content)
    if not portable:
        (folder / profile.PORTABLE).unlink(missing_ok=True)
    for old in folder.iterdir() if folder.is_dir() else ():
        if (
            old.name not in profiles
            and re.fullmatch("[0-9a-f]{32}", old.name)
            and not old.is_symlink()
        ):
            shutil.rmtree(old)


def keep_in_git(folder: Path) -> None:
    """Keep the profiles in this folder from being ignored by git."""
    file = folder / ".gitignore"
    if folder.is_dir() and not (folder.is_symlink() or os.path.lexists(file)):
        write_whole(str(file), _GITIGNORE.encode())


def text(tables: Tables) -> str:
    lines = [f"{_HEADING}format = {_oldest_format(tables)}"]
    for kind, entries in tables.items():
        for entry in entries:
            lines.append(f"\n[[{kind}]]")
            for name in sorted(entry, key=lambda each: (*_ORDER, each).index(each)):
                lines.append(f"{name} = {_value(entry[name])}")
    return "\n".join(lines) + "\n"


def _oldest_format(tables: Tables) -> int:
    """Return the oldest format that can hold the tables, so a team need not upgrade all at once."""
    entries = [entry for each in tables.values() for entry in each]
    given = [str(entry.get("options")) for entry in entries]
    recipes = " ".join(str(entry["recipe"]) for entry in entries)
    if knobs.PORTABLE in recipes:
        return lock_file.FORMAT
    if knobs.SMALL_BLOCKS in recipes or knobs.FAST_PATHS in recipes:
        return lock_file.FORMAT_WITH_FAST_PATHS
    if macros.has_digest(given) or any(UNITY in each for each in given):
        return lock_file.FORMAT_WITH_DIGESTS
    if knobs.DIRECT_CALLS in recipes:
        return lock_file.FORMAT_WITH_DIRECT_CALLS
    return lock_file.PLAIN_FORMAT


def _value(value: object) -> str:
    if isinstance(value, dict):
        (table := tomlkit.inline_table()).update(value)
        return table.as_string()
    item = tomlkit.item(value)
    if isinstance(item, tomlkit.items.Array) and len(item.as_string()) > _LINE:
        item.multiline(True)
    return item.as_string()
