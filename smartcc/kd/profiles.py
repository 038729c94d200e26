"""The execution profiles of tuned units, each in a folder that is named by its content."""

from __future__ import annotations

import hashlib
from pathlib import Path

from smartcc.kd.home import Home
from smartcc.kd.shelf import write_whole

FOLDER = "profiles"


def store(home: Home, files: dict[str, bytes]) -> str:
    """Return the folder's path within the state folder."""
    name = hashlib.blake2b(
        b"".join(files[each] for each in sorted(files)), digest_size=16
    ).hexdigest()
    for file, content in files.items():
        write_whole(str(Path(home.make(FOLDER, name), file)), content)
    return f"{FOLDER}/{name}"


def load(home: Home, folder: str) -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in sorted(Path(home.path(folder)).glob("*"))}
