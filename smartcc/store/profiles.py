"""The execution profiles of tuned units, each in a folder that is named by its content."""

from __future__ import annotations

from pathlib import Path

from smartcc.store.file_store import write_whole
from smartcc.store.home import Home
from smartcc.toolchain import digests
from smartcc.toolchain.pgo import profile

FOLDER = "profiles"


def store(home: Home, files: dict[str, bytes]) -> str:
    """Store a profile's files, and return their folder's path within the state folder."""
    own = sorted(files.keys() - {profile.PORTABLE})
    name = digests.of_bytes(b"".join(files[each] for each in own)).hex()
    for file, content in files.items():
        write_whole(str(Path(home.make(FOLDER, name), file)), content)
    return f"{FOLDER}/{name}"


def load(home: Home, folder: str) -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in sorted(Path(home.path(folder)).glob("*"))}
