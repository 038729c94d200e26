"""The variables that make share/runtime/redirect.c load a build in place of the user's files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

# Under LD_AUDIT, glibc sets too little aside for a library such as jemalloc.
_MORE_STATIC_TLS = "glibc.rtld.optional_static_tls=65536"


def variables(
    redirector: str,
    originals: Sequence[str],
    places: Sequence[Path],
    environment: Mapping[str, str],
) -> dict[str, str]:
    tunables = filter(None, (_MORE_STATIC_TLS, environment.get("GLIBC_TUNABLES")))
    found = {"LD_AUDIT": redirector, "GLIBC_TUNABLES": ":".join(tunables)}
    for number, (original, place) in enumerate(zip(originals, places, strict=False)):
        found |= {f"SMARTCC_FROM_{number}": original, f"SMARTCC_TO_{number}": str(place)}
    return found
