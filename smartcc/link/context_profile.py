"""The rules for a link that reads a context-sensitive profile, which is taken after inlining."""

from __future__ import annotations

import os

from smartcc.link.request import LinkRequest, Unfit
from smartcc.toolchain import knobs, reasons


def words(link: LinkRequest) -> list[str]:
    """Return the option that names the profile.

    The counts are in the LTO objects' own profile. Copies of one profile are in folders of the same
    name, so different names mean different profiles.
    """
    paths = sorted(lto_object.profile for lto_object in link.lto_objects if lto_object.profile)
    if len({os.path.basename(os.path.dirname(path)) for path in paths}) > 1:
        raise Unfit(knobs.CS_PGO, reasons.LTO_FAILED, "its units have different profiles")
    return [f"-fprofile-use={path}" for path in paths[:1]]
