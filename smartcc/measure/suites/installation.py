"""Which programs and libraries a build system installs."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Installation:
    """The binaries that are installed, and the source folders of the ``projects`` that install any.

    A bundled dependency is not among those projects, as its rules say nothing of the user's files.
    """

    files: Collection[str]
    projects: Collection[str]

    def includes(self, path: str, sources: Collection[str]) -> bool | None:
        """Whether a file with these sources is installed; None if its project installs nothing."""
        if path in self.files:
            return True
        has_rules = any(Path(s).is_relative_to(p) for s in sources for p in self.projects)
        return False if has_rules else None


def is_binary(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(4) in (b"\x7fELF", b"!<ar", b"!<th")
