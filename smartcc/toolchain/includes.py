"""Learning from the user's own command, unchanged, whether it includes a pipe."""

from __future__ import annotations

import os

from smartcc.toolchain import depfile, files, options
from smartcc.toolchain.command import is_pipe
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.unit import Call


def listing_variables(call: Call, path: str) -> dict[str, str]:
    """Return environment variables that make the compiler list each source's headers in ``path``.

    They would change a depfile that the command asks for, so in that case there are none, and the
    depfile is read instead.
    """
    if call.command.having(options.DEPENDENCY):
        return {}
    if call.compiler.family != GCC:
        return {"CC_PRINT_HEADERS": "1", "CC_PRINT_HEADERS_FILE": path}
    return {} if " " in path else {"SUNPRO_DEPENDENCIES": f"{path} unit"}


def was_listed(call: Call, listing: str) -> bool:
    """Whether a command that was given ``listing_variables`` really ran the compiler.

    gcc always writes the listing. With clang, the answer is assumed to be yes.
    """
    return call.compiler.family != GCC or os.path.exists(listing)


def stream_among(call: Call, listing: str) -> str:
    """Return the path of a pipe or device that the command included, or "" if there is none."""
    read = [each for path in (listing, *_depfiles(call)) for each in depfile.read(path, True)]
    if call.compiler.family != GCC and os.path.exists(listing):
        read += os.fsdecode(files.content(listing)).splitlines()
    return next(filter(is_pipe, read), "")


def _depfiles(call: Call) -> list[str]:
    """Return the paths where the command may have written its own depfiles.

    In a command that links, gcc puts the output's name before each source's.
    """
    command = call.command
    if not (given := command.having(options.DEPENDENCY)):
        return []
    stems = [os.path.splitext(each)[0] for each in command.outputs()]
    own = [os.path.splitext(os.path.basename(each.value))[0] for each in command.sources]
    linked = [*own, *(f"{stems[0]}-{name}" for name in own)] if command.links else []
    named = [each.value.partition(",")[0] for each in given if each.name not in ("-MT", "-MQ")]
    return [*named, *(f"{stem}.d" for stem in (*stems, *linked))]
