"""When a build runs smartcc through ccache, this makes smartcc run ccache instead.

A ccache in front of smartcc would answer without calling it, though the right object also depends
on the KD, the lock and variables such as SMARTCC_MODE, which ccache cannot be made to watch. A hit
would also leave no journal entry and no LTO object.

So smartcc declines each call that ccache makes to fill its cache: it fails a preprocessor run or a
compiler check, and writes no object for a compile in depend mode. ccache then stores nothing, and
replaces its own process with the user's command. That call finds a note under its process id, and
runs the real compiler through the same ccache. Nested calls decline too, since what ccache stored
of them would also answer for the build's own calls.
"""

from __future__ import annotations

import os

from smartcc.commands import ancestry
from smartcc.commands.invocation import CCACHE
from smartcc.store.home import Home

_NOTES = "outer-ccache"


def decline(words: list[str], environment: dict[str, str]) -> int | None:
    """Return the exit status that declines a call from ccache, or None to carry the call out."""
    parent = os.getppid()
    caller = ancestry.past_shell(parent)
    program = ancestry.program(caller)
    if os.path.basename(program) != CCACHE:
        return None
    status = _declining_status(words, is_direct=caller == parent)
    if status is not None:
        try:
            folder = Home.find(environment).make(_NOTES)
            os.symlink(program, os.path.join(folder, ancestry.unique_name(caller)))
        except OSError:  # without the note, the compile still works but is not cached
            pass
    return status


def take_over(environment: dict[str, str]) -> str:
    """Return the path of the ccache that has just given up on this call, or "" if none has."""
    folder = Home.find(environment).path(_NOTES)
    if not os.path.isdir(folder):
        return ""
    for pid in (os.getpid(), os.getppid()):  # the parent may be a script that starts smartcc
        try:
            program = os.readlink(note := os.path.join(folder, ancestry.unique_name(pid)))
            os.unlink(note)
        except OSError:
            continue
        return program
    return ""


def _declining_status(words: list[str], is_direct: bool) -> int | None:
    """Return the exit status that makes ccache store nothing, or None to carry the call out.

    A script between ccache and smartcc may need the object, so its compile is carried out.
    """
    if "-E" in words:
        return 1
    from smartcc.toolchain import reasons
    from smartcc.toolchain.command import Command, is_stream

    command = Command(words)
    if not is_direct or command.having(reasons.NO_OBJECT):
        return None
    if command.links:  # ccache runs no link as its child, so this is its check of the compiler
        return None if command.sources else 1
    if len(command.sources) != 1 or is_stream(output := command.outputs()[0]):
        return None
    try:
        if os.path.lexists(output):  # ccache would store the last build's object
            os.unlink(output)
    except OSError:
        return None
    return 0
