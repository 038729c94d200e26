"""The fast path for the commonest call: a compile that stayed stock before and has not changed.

It imports few modules and checks only the dates of files. A wrong answer can lose a speed-up, but
cannot make the build wrong.
"""

from __future__ import annotations

from smartcc.commands import process
from smartcc.driver import records
from smartcc.driver.request import Request
from smartcc.store import reading
from smartcc.store.file_store import Memo, stamp
from smartcc.toolchain import options, reasons

_LASTING = (
    *(reasons.NO_GAIN_EXPECTED, reasons.PINNED, reasons.FLOAT_SENSITIVE, reasons.DEFINES_LIBC),
    *(reasons.SLOW_COMPILE, reasons.NEW_CALL),
)


class KnownStock:
    """Remembers why a compile stayed stock.

    Create it before reading the KD, so that a change to the KD in the meantime invalidates the
    note.
    """

    def __init__(self, request: Request) -> None:
        invocation, command = request.invocation, request.command
        self._request, self._memo = request, Memo(invocation.settings.home)
        self._is_plain = len(command.sources) == 1 and not (
            command.links
            or request.locks
            or request.frozen
            or request.strict
            or invocation.is_indirect
        )
        self._key = "known stock", request.folder, invocation.file, *command.words
        self._basis = (
            *reading.state(invocation.settings.home),
            *(invocation.environment.get(name) for name in options.COMPILE_VARIABLES),
            bool(request.high_effort),
            bool(request.direct_calls),
        )

    def reason(self) -> str:
        kept = self._memo.get(self._key) if self._is_plain else None
        reason, basis, stamps = kept or ("", None, {})
        is_same = basis == self._basis and all(stamp(path) == was for path, was in stamps.items())
        return reason if is_same else ""

    def note(self, reason: str | None, inputs: list[str]) -> None:
        if self._is_plain and reason in _LASTING:
            stamps = {path: stamp(path) for path in (self._request.invocation.file, *inputs)}
            self._memo.put(self._key, (reason, self._basis, stamps))

    def run(self, reason: str) -> int:
        """Run the stock command and return its exit status, which is negative for a signal."""
        request = self._request
        process.catch_signals()
        try:
            child = process.start(request.invocation.stock, request.invocation.environment, {})
            status = process.wait(child)[0]
            outcome = records.Outcome.stock(request, reasons.COMPILE_ERROR if status else reason)
            outcome.seconds = process.children_seconds()
            records.keep(request, outcome, status)
        except process.Interrupted as interruption:
            return -interruption.signal
        return status
