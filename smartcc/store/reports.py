"""How each program's last search went, and on which workload. No build depends on it."""

from __future__ import annotations

from typing import Any

from smartcc.store.file_store import FileStore
from smartcc.store.home import Home


class Reports:
    def __init__(self, home: Home) -> None:
        self._store = FileStore(home, "reports-1")

    def record(self, program: str, facts: dict[str, Any]) -> None:
        self._store.put((program,), {"program": program, **facts})

    def of(self, program: str) -> dict[str, Any]:
        return self._store.get((program,)) or {}

    def all(self) -> dict[str, dict[str, Any]]:
        return {each["program"]: each for each in self._store.values()}

    def forget(self, program: str) -> None:
        self._store.remove((program,))
