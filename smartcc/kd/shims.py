"""Which compilers a shim, such as a script named ``cc``, has led to.

Results for the first one are kept under the shim's own stamp, and each other one adds a mark to it.
This is no memo: were it dropped, another compiler would become the first and get those results.
"""

from __future__ import annotations

from smartcc.kd.file_store import FileStore, Memo, stamp
from smartcc.toolchain import digests

_MEMO_WITHOUT_MARKS = "memo-0.1.0"


class Shims:
    def __init__(self, memo: Memo) -> None:
        self._store = FileStore(memo._home, "shims-1")
        self._earlier = FileStore(memo._home, _MEMO_WITHOUT_MARKS)

    def note(self, file: str, label: str, program: str, facts_key: tuple[str, ...]) -> str:
        """Record that the shim leads to this compiler and program, and return the mark for it."""
        key, behind = (file, stamp(file)), f"{label} {program} {stamp(program)}"
        first, _ = kept = self._store.get(key) or (self._first_label(facts_key) or label, None)
        first = behind if first == label else first
        mark = "" if first == behind else f" {digests.of_words((behind,))}"
        try:
            if kept != (first, mark):
                self._store.put(key, (first, mark))
        except OSError:  # where nothing can be written, no result can be either
            return mark
        return mark

    def stamp(self, file: str) -> str:
        """A compiler's stamp, with the mark of what it last led to if it is a shim."""
        own = stamp(file)
        return own + str((self._store.get((file, own)) or ("", ""))[1])

    def _first_label(self, facts_key: tuple[str, ...]) -> str:
        """The family and version that a release without marks took the shim for, if it met it."""
        return " ".join((self._earlier.get(facts_key) or ())[:2])
