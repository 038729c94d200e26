"""Recordings: the counts of real runs, each in a folder with the facts that are needed to use them.

The compilers' own libraries write the counts there, whenever a process of the run ends.
"""

from __future__ import annotations

import contextlib
import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.store.file_store import write_whole
from smartcc.store.home import Home

FORMAT, FOLDER = 1, "recordings"
_FACTS, _TIMES = "recording.json", "times.json"


@dataclass(frozen=True)
class Recording:
    """One recorded run of ``command`` in ``folder``.

    ``outputs`` are the files that were built with counters, and ``programs`` are those that the
    command named. ``compiler`` is a label. ``sources`` maps each unit's digest to its path, and
    ``functions`` holds the ids that gcc gave the unit's functions.
    """

    name: str
    command: str
    folder: str
    started: float  # seconds since 1970
    compiler: str
    outputs: list[str]
    programs: list[str]
    sources: dict[str, str]
    functions: dict[str, dict[str, int]]

    def place(self, home: Home) -> Path:
        return Path(home.path(FOLDER, self.name))

    def counts(self, home: Home) -> Path:
        return self.place(home) / "counts"

    def has_counts(self, home: Home) -> bool:
        return any(each.is_file() for each in self.counts(home).rglob("*"))

    def times(self, home: Home) -> dict[str, dict[str, float]]:
        """Return where the run's time went, or {} if it was not sampled."""
        try:
            found = json.loads((self.place(home) / _TIMES).read_bytes())
            return {name: {p: float(s) for p, s in each.items()} for name, each in found.items()}
        except (OSError, ValueError, TypeError, AttributeError):
            return {}

    def is_of(self, folder: str) -> bool:
        return any(Path(each).is_relative_to(folder) for each in (self.folder, *self.outputs))


def store(home: Home, recording: Recording) -> None:
    text = json.dumps({"format": FORMAT, **asdict(recording)})
    write_whole(str(recording.place(home) / _FACTS), text.encode())


def store_times(home: Home, recording: Recording, times: dict[str, dict[str, float]]) -> None:
    with contextlib.suppress(FileNotFoundError):  # the recording has been dropped
        write_whole(str(recording.place(home) / _TIMES), json.dumps(times).encode())


def of_project(home: Home, folder: str) -> list[Recording]:
    """Return the recordings of the project in this folder, oldest first."""
    found = map(_read, Path(home.path(FOLDER)).glob(f"*/{_FACTS}"))
    return sorted((each for each in found if each.is_of(folder)), key=lambda each: each.started)


def drop(home: Home, recording: Recording) -> None:
    (recording.place(home) / _FACTS).unlink(missing_ok=True)
    shutil.rmtree(recording.place(home), ignore_errors=True)


def _read(path: Path) -> Recording:
    try:
        fields = json.loads(path.read_bytes())
        if fields.pop("format") > FORMAT:
            raise SmartccError(f"{path} is from a newer smartcc; upgrade smartcc.")
        return Recording(**fields | {"name": path.parent.name})
    except (ValueError, TypeError, KeyError, AttributeError):
        raise SmartccError(f"the recording {path.parent} is damaged; remove that folder.") from None
