"""The starter KD that ships with smartcc, and its record of vetted recipes."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from smartcc.store.file_store import write_whole
from smartcc.store.home import shared

FOLDER = Path(shared("starter"))


@dataclass
class Vetting:
    """Which recipes have been vetted.

    ``right_on_corpus`` gave right results on the whole corpus. ``recipes`` are those of them that
    also did so on random programs.
    """

    right_on_corpus: list[str]
    recipes: list[str]
    csmith_programs: int = 0
    last_csmith_seed: int = 0


def _path(folder: Path, family: str) -> Path:
    return folder / f"{family}.vetted.json"


def read_vetting(folder: Path, family: str) -> Vetting:
    path = _path(folder, family)
    return Vetting(**json.loads(path.read_bytes())) if path.exists() else Vetting([], [])


def write_vetting(folder: Path, family: str, vetting: Vetting) -> None:
    write_whole(str(_path(folder, family)), f"{json.dumps(asdict(vetting), indent=1)}\n".encode())


def vetted(family: str) -> list[str]:
    return read_vetting(FOLDER, family).recipes
