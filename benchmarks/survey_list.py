"""The rows of ``survey.toml``, which explains their keys."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass

from benchmarks.catalogue import FOLDER

GROUPS = DEVELOPMENT, HELD_OUT = "development", "held-out"


@dataclass(frozen=True)
class Source:
    group: str
    name: str
    language: str
    system: str
    needs_docs: bool = False
    inputs: str = ""
    command: str = ""
    driver: str = ""


SOURCES = {
    f"{group}/{name}": Source(group, name, **row)
    for group, rows in tomllib.loads((FOLDER / "survey.toml").read_text()).items()
    for name, row in rows.items()
}


def rows(group: str, only_timed: bool = False) -> list[str]:
    chosen = (row for row, each in SOURCES.items() if each.command or not only_timed)
    return [row for row in chosen if SOURCES[row].group == group]
