"""What ``smartcc build`` and the compiler calls of the build that it drives tell each other.

For each run of the build, VARIABLE names a folder. If that holds a KD, the calls get its plan, and
otherwise they are stock. Each call lists its outputs there. If the folder has KEPT, the calls also
mirror their files in it (toolchain/mirroring.py), since the build may remove them before it ends.
COMPILES leads to a folder that all runs share.
"""

from __future__ import annotations

import os

from smartcc.store.home import BUILD_VARIABLE, DATABASE

VARIABLE, KEPT, COMPILES, _OUTPUTS = BUILD_VARIABLE, "kept", "compiles", "outputs"


def has_plan(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, DATABASE))


def note_outputs(folder: str, outputs: list[str]) -> None:
    try:
        with open(os.path.join(folder, _OUTPUTS), "ab", buffering=0) as file:  # one write for all
            file.write(b"".join(os.fsencode(os.path.realpath(each)) + b"\0" for each in outputs))
    except OSError:  # the call may run as another user, and must not fail for that
        return


def outputs(folder: str) -> list[str]:
    if not os.path.exists(listing := os.path.join(folder, _OUTPUTS)):
        return []
    with open(listing, "rb") as file:
        return list(dict.fromkeys(os.fsdecode(file.read()).split("\0")[:-1]))


def keeps_files(folder: str) -> bool:
    return os.path.isdir(kept_root(folder))


def kept_root(folder: str) -> str:
    return os.path.join(folder, KEPT)
