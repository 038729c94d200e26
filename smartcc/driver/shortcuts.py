"""Commands that run in place of the user's own, where that saves compiling a source twice."""

from __future__ import annotations

from smartcc.commands.scratch import Scratch
from smartcc.driver.choosing import allowed_links
from smartcc.driver.request import Request
from smartcc.toolchain import steps
from smartcc.toolchain.recipe import STOCK
from smartcc.toolchain.unit import WRITING_ROLES, Call


def stock_in_steps(request: Request, call: Call, scratch: Scratch, stem: str) -> list[list[str]]:
    """Return a command that compiles and links as its steps, if it is to be linked a second time.

    The steps leave the objects behind for that link. Return [] if they might not do all that the
    user's command does: they write no side files, and hide the driver's complaints.
    """
    command, invocation = call.command, request.invocation
    if not (command.sources and request.allowed_for_link) or request.links:
        return []
    link = allowed_links.of(command, request.allowed_for_link, invocation.settings.home)[0]
    if not link or invocation.is_wrapped or command.having(*WRITING_ROLES):
        return []
    dry_run = scratch.run([*invocation.stock, "-###"])
    if dry_run.status or b"warning: " in dry_run.stderr or b"error: " in dry_run.stderr:
        return []
    return steps.call_steps(call, [steps.Treatment(u, STOCK) for u in call.units()], link, stem)
