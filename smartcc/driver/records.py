"""What each call leaves behind: a count, a journal entry, a line of SMARTCC_LOG, a worker."""

from __future__ import annotations

import os

from smartcc.driver.request import Request
from smartcc.kd import counters
from smartcc.toolchain import options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from smartcc.settings.lookup import Settings

_CALLS_BETWEEN_SWEEPS = 10_000


class Outcome:
    """How a call was, or would be, carried out."""

    def __init__(
        self, origin: str, reason: str | None, source: str | None, commands: list[list[str]]
    ) -> None:
        self.origin, self.reason, self.source, self.commands = origin, reason, source, commands
        self.error: str | None = None

    @classmethod
    def stock(cls, request: Request, reason: str, error: str | None = None) -> Outcome:
        outcome = cls("stock", reason, request.source, [request.invocation.stock])
        outcome.error = error
        return outcome


def keep(request: Request, outcome: Outcome, status: int | None) -> None:
    """Record a call that ended with ``status``, or that is about to run. This never fails."""
    if request.invocation.nested:
        return
    settings = request.invocation.settings
    writers: tuple[Callable[[], None], ...] = (
        lambda: _log(settings.look_up("log")[0], outcome),
        lambda: _count(settings, outcome.reason or outcome.origin),
        lambda: _journal(request, status),
        lambda: _wake(request, status),
    )
    for write in writers:
        try:
            write()
        except Exception:  # a full disk or a missing home must not fail a build
            continue


def _count(settings: Settings, name: str) -> None:
    if counters.add(settings.home, name) % _CALLS_BETWEEN_SWEEPS == 0:
        from smartcc.kd import housekeeping

        housekeeping.keep_within(settings.home, settings.amount("disk_limit"))


def _wake(request: Request, status: int | None) -> None:
    if status or not (request.is_recorded and request.command.links):
        return
    from smartcc.kd import wakeup

    settings, output = request.invocation.settings, os.path.realpath(request.command.outputs()[0])
    if os.path.exists(wakeup.mark(settings.home, output)):
        from smartcc.driver import spawn

        if settings.look_up("mode", settings.project(request.folder))[0] == "auto":
            spawn.wake(settings.home, output, settings.environment)


def _log(path: str, outcome: Outcome) -> None:
    if path:
        import json

        with open(path, "ab", buffering=0) as file:  # one write, so lines never interleave
            file.write(json.dumps(vars(outcome)).encode() + b"\n")


def _journal(request: Request, status: int | None) -> None:
    if not request.is_recorded or status:
        return
    from smartcc.kd.journal import Entry, Journal
    from smartcc.toolchain import digests

    invocation, words = request.invocation, request.command.words
    variables = options.replay_variables(invocation.environment)
    for output in map(os.path.realpath, request.command.outputs()):
        code = "" if status is None else digests.of_code(output)
        entry = Entry(output, invocation.compiler, words, request.folder, variables, code)
        Journal(invocation.settings.home).record(entry)
