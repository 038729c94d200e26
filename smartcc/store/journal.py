"""The last command that made each file, which is all that the tuner needs to rebuild it."""

from __future__ import annotations

import os

from smartcc.store.file_store import FileStore
from smartcc.store.home import Home
from smartcc.toolchain import digests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

FOLDER = "journal-2"
_CLOCK_TICK = 0.02  # a file's time comes from a coarser clock than time.time()


class Entry:
    """``code`` is the output's digest, or empty where smartcc did not see the command end.

    The command ``started`` before any source was read, and the real compiler took ``seconds`` of
    CPU time for this output. ``origin`` is as in the log. ``treated`` has, for each source's path,
    the digest of its ``unit`` with the ``recipe`` and ``profile`` that it got; a source that is
    absent was stock. ``link`` is the link's recipe, which found no LTO object for the ``lacking``
    sources. ``build`` is a shell command that repeats the build that ran the link. Zero or an empty
    ``origin`` means that this is not known.
    """

    def __init__(
        self,
        output: str,
        compiler: str,
        words: list[str],
        folder: str,
        variables: dict[str, str],
        code: str,
        *,
        started: float = 0.0,
        seconds: float = 0.0,
        origin: str = "",
        treated: dict[str, dict[str, str]] | None = None,
        link: str = "",
        build: str = "",
        lacking: list[str] | None = None,
    ) -> None:
        self.output, self.compiler, self.words = output, compiler, words
        self.folder, self.variables, self.code = folder, variables, code
        self.started, self.seconds, self.origin = started, seconds, origin
        self.treated, self.link, self.build = treated or {}, link, build
        self.lacking = lacking or []

    @property
    def is_stock(self) -> bool:
        """Whether the file is known to be what the user's own command, unchanged, makes."""
        is_changed = self.link or any(each["recipe"] for each in self.treated.values())
        return bool(self.origin) and not is_changed and self.made_the_file()

    def known_code(self) -> str:
        """Its ``code``, or else that of the file as it is now, if there is one."""
        return self.code or (digests.of_code(self.output) if os.path.isfile(self.output) else "")

    def made_the_file(self) -> bool:
        """Without a digest, only a file that the command failed to replace can be told apart."""
        try:
            if self.code:
                return digests.of_code(self.output) == self.code
            return os.path.getmtime(self.output) > self.started - _CLOCK_TICK
        except OSError:
            return False


class Journal:
    def __init__(self, home: Home) -> None:
        self._store = FileStore(home, FOLDER)
        if os.path.isdir(home.path("journal-1")):
            from smartcc.store import migrations

            migrations.journal(home, self._store)

    def record(self, entry: Entry) -> None:
        self._store.put((entry.output,), vars(entry))

    def find(self, path: str) -> Entry | None:
        fields = self._store.get((os.path.realpath(path),))
        return Entry(**fields) if fields else None

    def entries(self) -> Iterator[Entry]:
        return (Entry(**fields) for fields in self._store.values())

    def forget_gone(self) -> None:
        for entry in list(self.entries()):
            if not os.path.isdir(entry.folder):
                self._store.remove((entry.output,))
