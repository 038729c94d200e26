"""Learning from the user's own command, unchanged, whether it includes a pipe."""

from __future__ import annotations

import os

from smartcc.toolchain import depfile, files, options
from smartcc.toolchain.command import is_pipe
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.unit import Call


def listing_variables(call: Call, path: str) -> dict[str, str]:
    """With these, the compiler adds each source's headers to the file.

    They would change a depfile that the command asks for, so then that is read instead.
    """
    if call.command.having(options.DEPENDENCY):
        return {}
    if call.compiler.family != GCC:
        return {"CC_PRINT_HEADERS": "1", "CC_PRINT_HEADERS_FILE": path}
    return {} if " " in path else {"SUNPRO_DEPENDENCIES": f"{path} unit"}


def was_listed(call: Call, listing: str) -> bool:
    """Whether a command with those variables has run the compiler. gcc always writes the file."""
    return call.compiler.family != GCC or os.path.exists(listing)


def stream_among(call: Call, listing: str) -> str:
    """One that the command has read, if there is any."""
    read = [each for path in (listing, *_depfiles(call)) for each in depfile.read(path, True)]
    if call.compiler.family != GCC and os.path.exists(listing):
        read += os.fsdecode(files.content(listing)).splitlines()
    return next(filter(is_pipe, read), "")


def _depfiles(call: Call) -> list[str]:
    """Where the command may have written its own. For a link, gcc puts a prefix before a name."""
    command = call.command
    if not (given := command.having(options.DEPENDENCY)):
        return []
    stems = [os.path.splitext(each)[0] for each in command.outputs()]
    own = [os.path.splitext(os.path.basename(each.value))[0] for each in command.sources]
    linked = [*own, *(f"{stems[0]}-{name}" for name in own)] * command.links
    named = [each.value.partition(",")[0] for each in given if each.name not in ("-MT", "-MQ")]
    return [*named, *(f"{stem}.d" for stem in (*stems, *linked))]
