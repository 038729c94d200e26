"""The compilers that a shim, such as a script named ``cc``, has led to.

Results for the first compiler are kept under the shim's own stamp, and each later compiler adds a
mark to that stamp. This is not a cache that may be dropped: without it, another compiler would
become the first and get those results.
"""

from __future__ import annotations

from smartcc.store.file_store import FileStore, Memo, stamp
from smartcc.toolchain import digests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class Shims:
    def __init__(self, memo: Memo) -> None:
        self._store = FileStore(memo.home, "shims-1")

    def note(self, file: str, label: str, program: str, earlier: Callable[[], str]) -> str:
        """Record that the shim leads to this compiler and program, and return the mark for it.

        ``earlier`` gives the label of the first one, if that was met before any mark was kept.
        """
        key, behind = (file, stamp(file)), f"{label} {program} {stamp(program)}"
        kept = self._store.get(key) or (earlier() or label, None)
        first = behind if kept[0] == label else kept[0]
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
