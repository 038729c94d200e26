"""Background tuning's files. What the user registered is a setting; the rest is state."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import time
from pathlib import Path
from typing import Any

from smartcc.errors import SmartccError
from smartcc.store import wakeup
from smartcc.store.file_store import write_whole
from smartcc.store.home import Home
from smartcc.toolchain import digests

FORMAT = 1
_LOG_BYTES = 1 << 20
Registration = dict[str, Any]


def is_project(registration: Registration) -> bool:
    return not registration["workload"]["argv"]


class Registry:
    """The programs and projects that are registered for background tuning.

    A registration has the ``program``, the ``outputs`` of its links, and how to tune it. For a
    whole project, the program is its folder, and the workload has no command.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._settings, self.folder = Path(wakeup.registry(home)), Path(home.path(wakeup.FOLDER))

    def register(self, registration: Registration) -> None:
        self.forget_work(registration["program"])
        self.update(registration)

    def update(self, registration: Registration) -> None:
        self._settings.mkdir(mode=0o700, parents=True, exist_ok=True)
        text = json.dumps({"format": FORMAT, **registration}, indent=1)
        write_whole(str(self._path(registration["program"])), f"{text}\n".encode())
        self._mark_outputs()

    def unregister(self, program: str) -> bool:
        if not self._path(program).exists():
            return False
        self._path(program).unlink()
        self.forget_work(program)
        self._mark_outputs()
        return True

    def registrations(self) -> list[Registration]:
        found = []
        for path in self._settings.glob("*.json"):
            try:
                registration = json.loads(path.read_bytes())
                if registration["format"] > FORMAT:
                    raise SmartccError(f"{path} is from a newer smartcc; upgrade smartcc.")
            except (ValueError, TypeError, KeyError):
                raise SmartccError(f"{path} is damaged; remove it, and register again.") from None
            found.append(registration)
        return sorted(found, key=lambda each: each["program"])

    def work(self, program: str) -> Path:
        """The folder for a program's snapshot and notes."""
        return self.folder / "work" / digests.of_words((program,))

    def forget_work(self, program: str) -> None:
        shutil.rmtree(self.work(program), ignore_errors=True)

    def notes(self, program: str | None = None) -> dict[str, Any]:
        """Return the worker's latest notes on a program, or on itself if ``program`` is None."""
        with contextlib.suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._notes(program).read_bytes()))
        return {}

    def note(self, program: str | None, **facts: object) -> None:
        self._notes(program).parent.mkdir(parents=True, exist_ok=True)
        write_whole(str(self._notes(program)), json.dumps(self.notes(program) | facts).encode())

    def log(self, text: str) -> None:
        path = Path(self._home.make(wakeup.FOLDER), "log")
        if path.exists() and path.stat().st_size > _LOG_BYTES:
            write_whole(str(path), path.read_bytes()[-_LOG_BYTES // 2 :].partition(b"\n")[2])
        with path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}\n")

    def logged(self) -> list[str]:
        path = self.folder / "log"
        return (
            path.read_text(encoding="utf-8", errors="replace").splitlines() if path.exists() else []
        )

    def worker(self) -> int | None:
        """Return the process id of the running worker, or None.

        The process must have the lock file open, since after a reboot another may have its id.
        """
        with contextlib.suppress(OSError, ValueError):
            pid = int((self.folder / wakeup.LOCK).read_bytes())
            held = (
                os.readlink(link)
                for link in Path(f"/proc/{pid}/fd").glob(str(wakeup.LOCK_DESCRIPTOR))
            )
            if os.path.realpath(self.folder / wakeup.LOCK) in held:
                return pid
        return None

    def _path(self, program: str) -> Path:
        return self._settings / f"{digests.of_words((program,))}.json"

    def _notes(self, program: str | None) -> Path:
        return (self.work(program) if program else self.folder) / "notes.json"

    def _mark_outputs(self) -> None:
        outputs = (output for each in self.registrations() for output in each["outputs"])
        wanted = {Path(wakeup.mark(self._home, output)) for output in outputs}
        for path in set(self._settings.glob(f"*{wakeup.MARK_SUFFIX}")) - wanted:
            path.unlink()
        for path in wanted:
            path.touch()
