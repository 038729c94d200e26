"""What each call leaves behind: a count, a journal entry and a line of SMARTCC_LOG."""

from __future__ import annotations

import os

from smartcc.driver.request import Request
from smartcc.kd import counters
from smartcc.kd.home import Home
from smartcc.toolchain import digests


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
    environment = request.invocation.environment
    for write in (_log, _count_and_journal):
        try:
            write(request, outcome, status, environment)
        except Exception:  # a full disk or a missing home must not fail a build
            continue


def _log(request: Request, outcome: Outcome, _: int | None, environment: dict[str, str]) -> None:
    if (path := environment.get("SMARTCC_LOG")) and not request.invocation.nested:
        import json

        with open(path, "ab", buffering=0) as file:  # one write, so lines never interleave
            file.write(json.dumps(vars(outcome)).encode() + b"\n")


def _count_and_journal(
    request: Request, outcome: Outcome, status: int | None, environment: dict[str, str]
) -> None:
    if request.invocation.nested:
        return
    home = Home.find(environment)
    counters.add(home, outcome.reason or outcome.origin)
    if not request.is_recorded or status:
        return
    from smartcc.kd.journal import Entry, Journal
    from smartcc.toolchain.options import REPLAY_VARIABLES

    variables = {name: environment[name] for name in REPLAY_VARIABLES if name in environment}
    compiler, words = request.invocation.compiler, request.command.words
    for output in map(os.path.realpath, request.command.outputs()):
        code = "" if status is None else digests.of_code(output)
        Journal(home).record(Entry(output, compiler, words, request.folder, variables, code))
