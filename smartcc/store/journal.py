"""The last command that made each file, which is all that the tuner needs to rebuild it."""

from __future__ import annotations

import os

from smartcc.store.file_store import FileStore
from smartcc.store.home import Home
from smartcc.toolchain import digests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

FOLDER = "journal-2"
_CLOCK_TICK = 0.02  # a file's time comes from a coarser clock than time.time()


class Entry:
    """The command that last made one output file, and what smartcc did with it.

    ``code`` is the output's digest, or empty if smartcc did not see the command end. ``started`` is
    a time before any source was read, and ``seconds`` is the CPU time that the real compiler took
    for this output. ``origin`` is as in the log. Zero or an empty ``origin`` means that the value
    is not known.

    ``treated`` maps each source's path to the digest of its ``unit`` and the ``recipe`` and
    ``profile`` that it got. A source that is absent was stock. ``link`` is the link's recipe, and
    ``lacking`` lists the sources for which the link found no LTO object. ``build`` is a shell
    command that repeats the build that ran the link.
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
        """Return the recorded digest, or else the digest of the file now, or "" if it is gone."""
        return self.code or (digests.of_code(self.output) if os.path.isfile(self.output) else "")

    def made_the_file(self) -> bool:
        """Whether the output on disk is the one that this command made.

        Without a digest, this detects only a file that is older than the command.
        """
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

    def maker_of_copy(self, path: str, among: Iterable[Entry]) -> Entry | None:
        """Return the last command that made this file in a folder that has been removed since."""
        if self.find(path) or not os.path.isfile(path):
            return None
        code, name = digests.of_code(path), os.path.basename(path)
        same = (e for e in among if e.code == code and os.path.basename(e.output) == name)
        gone = (each for each in same if not os.path.isdir(os.path.dirname(each.output)))
        return max(gone, key=lambda each: each.started, default=None)

    def entries(self) -> Iterator[Entry]:
        return (Entry(**fields) for fields in self._store.values())

    def forget_gone(self) -> None:
        for entry in list(self.entries()):
            if not os.path.isdir(entry.folder):
                self._store.remove((entry.output,))
