"""Records each call in the counters, the journal and SMARTCC_LOG, and wakes the worker."""

from __future__ import annotations

import os

from smartcc.driver.request import Request
from smartcc.store import counters
from smartcc.toolchain import options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from smartcc.store.home import Home
    from smartcc.store.journal import Entry
    from smartcc.store.settings.lookup import Settings
    from smartcc.toolchain.command import Command
    from smartcc.toolchain.recipe import Recipe
    from smartcc.toolchain.steps import Treatment

_CALLS_BETWEEN_SWEEPS = 10_000
_LOGGED = ("origin", "reason", "source", "commands", "error")


class Linked:
    """What a link got without a run.

    ``is_untuned`` is true if neither a tuned result nor a lock gave it its recipe. ``withheld`` has
    a clause for each allowed choice that it did not get, which says why.
    """

    def __init__(self, is_untuned: bool = False, withheld: list[str] | None = None) -> None:
        self.is_untuned, self.withheld = is_untuned, withheld or []

    @classmethod
    def of(cls, entry: Entry, home: Home) -> Linked:
        from smartcc.store.file_store import Memo

        started, fields = Memo(home).get(("linked", entry.output)) or (None, {})
        if started == entry.started:
            return cls(**fields)
        return cls(entry.origin in ("predicted", "recognised"))

    def keep(self, entry: Entry, home: Home) -> None:
        from smartcc.store.file_store import Memo

        if self.is_untuned or self.withheld:
            Memo(home).put(("linked", entry.output), (entry.started, vars(self)))


class Outcome:
    """How a call was, or would be, carried out.

    ``seconds`` is the real compiler's CPU time. ``treatments`` are what the sources got, and are
    empty for a stock call. ``link`` is the link's recipe. ``lacking`` lists the sources for which
    the link found no LTO object.
    """

    def __init__(
        self, origin: str, reason: str | None, source: str | None, commands: list[list[str]]
    ) -> None:
        self.origin, self.reason, self.source, self.commands = origin, reason, source, commands
        self.error: str | None = None
        self.seconds = 0.0
        self.treatments: list[Treatment] = []
        self.link: Recipe | None = None
        self.lacking: list[str] = []
        self.linked = Linked()

    def as_json(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in _LOGGED}

    @classmethod
    def stock(cls, request: Request, reason: str, error: str | None = None) -> Outcome:
        outcome = cls("stock", reason, request.source, [request.invocation.stock])
        outcome.error = error
        return outcome


class Compiled:
    """What ``lock --check`` needs to know of a journal entry's call, even once its folder is gone.

    ``sources`` maps each source, by the path that a lock goes by, to the digest of its text.
    ``treated`` lists those that got a recipe, and ``locks`` the lock files that the call found.
    """

    def __init__(
        self, reason: str, sources: dict[str, str], treated: list[str], locks: list[str]
    ) -> None:
        self.reason, self.sources, self.treated, self.locks = reason, sources, treated, locks

    @classmethod
    def of(cls, entry: Entry, home: Home) -> Compiled:
        from smartcc.store.file_store import Memo

        started, fields = Memo(home).get(("compiled", entry.output)) or (None, {})
        return cls(**fields) if started == entry.started else cls("", {}, [], [])

    def keep(self, entry: Entry, home: Home) -> None:
        from smartcc.store.file_store import Memo

        Memo(home).put(("compiled", entry.output), (entry.started, vars(self)))


def keep(request: Request, outcome: Outcome, status: int | None) -> None:
    """Record a call that ended with ``status``, or that is about to run. This never fails."""
    if request.invocation.nested:
        return
    settings = request.invocation.settings
    writers: tuple[Callable[[], None], ...] = (
        lambda: _log(settings.look_up("log")[0], outcome),
        lambda: _count(settings, outcome.reason or outcome.origin),
        lambda: _journal(request, outcome, status),
        lambda: _wake(request, status),
    )
    for write in writers:
        try:
            write()
        except Exception:  # a full disk or a missing home must not fail a build
            continue


def _count(settings: Settings, name: str) -> None:
    if counters.add(settings.home, name) % _CALLS_BETWEEN_SWEEPS == 0:
        from smartcc.store import housekeeping

        housekeeping.keep_within(settings.home, settings.amount("disk_limit"))


def _wake(request: Request, status: int | None) -> None:
    if status or request.is_driven or not (request.is_recorded and request.command.links):
        return
    from smartcc.store import wakeup

    settings, output = request.invocation.settings, os.path.realpath(request.command.outputs()[0])
    if os.path.exists(wakeup.mark(settings.home, output)):
        from smartcc.driver import spawn

        if settings.look_up("mode", settings.project(request.folder))[0] == "auto":
            spawn.wake(settings.home, output, settings.environment)


def _log(path: str, outcome: Outcome) -> None:
    if path:
        import json

        with open(path, "ab", buffering=0) as file:  # one write, so lines never interleave
            file.write(json.dumps(outcome.as_json()).encode() + b"\n")


def _journal(request: Request, outcome: Outcome, status: int | None) -> None:
    if not request.is_recorded or status:
        return
    from smartcc.store.journal import Entry, Journal
    from smartcc.toolchain import digests

    invocation, command = request.invocation, request.command
    variables = options.replay_variables(invocation.environment, request.folder)
    treated: dict[str, dict[str, dict[str, str]]] = {}
    for each in outcome.treatments:
        output = command.outputs()[0] if command.links else command.object_of(each.unit.source)
        got = {"unit": each.unit.digest(), "recipe": each.recipe.text, "profile": each.profile}
        treated.setdefault(output, {})[each.unit.path] = got
    is_known = outcome.reason or outcome.treatments or outcome.link
    for output, share in _shares(command).items():
        entry = Entry(
            os.path.realpath(output),
            invocation.compiler,
            command.words,
            request.folder,
            variables,
            "" if status is None else digests.of_code(output),
            started=request.started,
            seconds=outcome.seconds * share,
            origin=outcome.origin if is_known else "",
            treated=treated.get(output),
            link=outcome.link.text if outcome.link else "",
            build=_build() if command.links else "",
            lacking=outcome.lacking,
        )
        Journal(invocation.settings.home).record(entry)
        _compiled(request, outcome, output).keep(entry, invocation.settings.home)
        outcome.linked.keep(entry, invocation.settings.home)
        if not command.links and command.instruction_sets():
            from smartcc.link import instruction_sets

            instruction_sets.note(invocation.settings.home, entry.output)
        if not command.links and any(w.startswith(options.NO_BUILTINS) for w in command.words):
            from smartcc.link import no_builtin

            no_builtin.note(invocation.settings.home, entry.output)


def _compiled(request: Request, outcome: Outcome, output: str) -> Compiled:
    from smartcc.toolchain import digests

    command = request.command
    own = (each for each in command.sources if command.links or command.object_of(each) == output)
    paths = {each: request.origin(each) for each in own if each.value != "-"}
    treated = (each.unit.source for each in outcome.treatments if each.recipe)
    return Compiled(
        outcome.reason or "",
        {path: digests.of_files("", [path]) for path in paths.values()},
        [paths[each] for each in treated if each in paths],
        sorted({lock.path for lock in request.locks.values()}),
    )


def _build() -> str:
    from smartcc.driver import build_tool

    return build_tool.command()


def _shares(command: Command) -> dict[str, float]:
    """Divide the command's time among its outputs, in proportion to the size of their sources."""
    if len(outputs := command.outputs()) == 1:
        return {outputs[0]: 1.0}
    sizes = dict.fromkeys(outputs, 1)
    for source in command.sources:
        if os.path.isfile(source.value):
            sizes[command.object_of(source)] += os.path.getsize(source.value)
    total = sum(sizes.values())
    return {output: size / total for output, size in sizes.items()}
