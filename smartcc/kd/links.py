"""The recipe that a tuned program's link needs. Every link asks, so this is kept outside SQLite."""

from __future__ import annotations

import os

from smartcc.kd.file_store import FileStore
from smartcc.kd.home import Home


class Links:
    def __init__(self, home: Home) -> None:
        self._store = FileStore(home, "links-1")

    def record(self, output: str, program: str, compiler: str, recipe: str) -> None:
        fields = {"output": output, "program": program, "compiler": compiler, "recipe": recipe}
        self._store.put((output,), fields)

    def find(self, output: str) -> dict[str, str] | None:
        """The ``recipe``, and the identity of the ``compiler`` that it was confirmed with."""
        found: dict[str, str] | None = self._store.get((os.path.realpath(output),))
        return found

    def all(self) -> list[dict[str, str]]:
        return sorted(self._store.values(), key=lambda each: each["output"])

    def forget(self, program: str) -> None:
        for fields in self.all():
            if fields["program"] == program:
                self._store.remove((fields["output"],))
