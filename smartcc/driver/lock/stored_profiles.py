"""Checks the profile folders that are stored beside a lock file."""

from __future__ import annotations

import os

from smartcc.toolchain import digests, files
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import profile

FILES = sorted((*profile.FILE_NAMES.values(), profile.FUNCTIONS))
_OF_GCC = profile.FILE_NAMES[GCC], profile.FUNCTIONS


def fault(folder: str) -> str:
    """Return a phrase that says what is missing from a profile or that it is damaged, or "".

    The folder is named by the digest of its files. Git may have changed the text file's line ends.
    """
    there = [name for name in FILES if os.path.isfile(os.path.join(folder, name))]
    try:
        contents = {name: files.content(os.path.join(folder, name)) for name in there}
    except OSError as error:
        return f"the profile {error.filename} cannot be read ({error.strerror})"
    if listing := contents.get(profile.FUNCTIONS):
        contents[profile.FUNCTIONS] = listing.replace(b"\r\n", b"\n")
    if digests.of_bytes(b"".join(contents.values())).hex() == os.path.basename(folder):
        return ""
    if not there:
        return f"the profile {folder} is missing"
    if len(absent := [name for name in _OF_GCC if name not in there]) == 1:
        return f"the profile file {os.path.join(folder, absent[0])} is missing"
    return f"the profile {folder} is damaged"
