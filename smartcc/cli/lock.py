"""``smartcc lock``."""

from __future__ import annotations

import argparse
import math
import os
import re
import shutil
from contextlib import closing
from pathlib import Path

import tomlkit

from smartcc.cli import output
from smartcc.errors import SmartccError
from smartcc.kd.file_store import Memo, write_whole
from smartcc.lock import lock_file
from smartcc.lock.lock_file import Tables, key_of
from smartcc.lock.lookup import PROFILES, Lock
from smartcc.measure.clock import Clock
from smartcc.rebuild.locking import Locking
from smartcc.rebuild.replay import Replay
from smartcc.settings.keys import LOCK_FILE
from smartcc.settings.lookup import Settings

_HEADING = f"# Written by `smartcc lock`. Commit it, and {PROFILES} if that is there.\n"
_ORDER = ("source", "output", "compiler", "options", "recipe", "profile", "processor", "after_edit")
_LINE = 100


def run(arguments: argparse.Namespace) -> int:
    settings, path = Settings(dict(os.environ)), Path.cwd() / LOCK_FILE
    if arguments.check and not path.exists():
        raise SmartccError(f"there is no {path}; write it with `smartcc lock`.")
    try:
        had = lock_file.read(str(path)) if path.exists() else {"unit": [], "link": []}
    except ValueError as error:
        raise SmartccError(f"{error}; correct that, or restore the file.") from None
    with closing(Replay(settings.home, Clock(math.inf))) as replay:
        locking = Locking(Lock(str(path), Memo(settings.home)), had, replay, settings)
        tables = locking.tables()
    if not tables["unit"] and not had["unit"]:
        raise SmartccError(
            f"smartcc has built no optimised unit under {path.parent}; build with CC=smartcc first."
        )
    if lost := [folder for folder in locking.profiles.values() if not folder.is_dir()]:
        raise SmartccError(f"the profile {lost[0]} is missing; restore it, or tune again.")
    changed = _changed(had, tables)
    changed += (
        n for n in locking.profiles if not changed and not (path.parent / PROFILES / n).is_dir()
    )
    data = {"path": str(path), "units": len(tables["unit"]), "changed": changed}
    if arguments.check and changed:
        output.result(arguments, data, changed)
        raise SmartccError(f"{LOCK_FILE} is out of date for {changed[0]}; run `smartcc lock`.")
    if changed:
        _write(path, tables, locking.profiles)
    treated = sum(bool(entry["recipe"]) for entry in tables["unit"])
    holds = f"{output.count(len(tables['unit']), 'unit')}, {treated} with a recipe"
    output.result(
        arguments, data, [f"{LOCK_FILE} {'now holds' if changed else 'is up to date:'} {holds}."]
    )
    return 0


def _changed(had: Tables, now: Tables) -> list[str]:
    before, after = ({key_of(e): e for kind in each for e in each[kind]} for each in (had, now))
    return sorted({key[0] for key in before | after if before.get(key) != after.get(key)})


def _write(path: Path, tables: Tables, profiles: dict[str, Path]) -> None:
    """New profiles come first and old ones go last, so that the lock is whole at each moment."""
    folder = path.parent / PROFILES
    if linked := [
        each for each in (folder, *(folder / name for name in profiles)) if each.is_symlink()
    ]:
        raise SmartccError(f"{linked[0]} is a symbolic link; make it a folder.")
    for name, source in profiles.items():
        for file in source.iterdir() if source != folder / name else ():
            (folder / name).mkdir(parents=True, exist_ok=True)
            write_whole(str(folder / name / file.name), file.read_bytes())
    write_whole(str(path), text(tables).encode())
    for old in folder.iterdir() if folder.is_dir() else ():
        if (
            old.name not in profiles
            and re.fullmatch("[0-9a-f]{32}", old.name)
            and not old.is_symlink()
        ):
            shutil.rmtree(old)


def text(tables: Tables) -> str:
    lines = [f"{_HEADING}format = {lock_file.FORMAT}"]
    for kind, entries in tables.items():
        for entry in entries:
            lines.append(f"\n[[{kind}]]")
            for name in sorted(entry, key=lambda each: (*_ORDER, each).index(each)):
                lines.append(f"{name} = {_value(entry[name])}")
    return "\n".join(lines) + "\n"


def _value(value: object) -> str:
    if isinstance(value, dict):
        (table := tomlkit.inline_table()).update(value)
        return table.as_string()
    item = tomlkit.item(value)
    if isinstance(item, tomlkit.items.Array) and len(item.as_string()) > _LINE:
        item.multiline(True)
    return item.as_string()
