"""Plain values in small files, one for each key.

Any number of compiles can read and write at once without a lock or a costly import: a write is a
rename, so a reader sees the old value or the new one. A damaged value reads as missing.
"""

from __future__ import annotations

import marshal
import os

from smartcc.store import builds
from smartcc.store.home import Home
from smartcc.toolchain import digests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, TypeVar

    T = TypeVar("T")

_MARSHAL_VERSION = 4  # read by every supported Python


class FileStore:
    def __init__(self, home: Home, name: str) -> None:
        self.home, self.name = home, name

    def _place(self, key: tuple[str, ...]) -> tuple[str, str, str]:
        digest = digests.of_words(key)
        return self.name, digest[:2], digest[2:]

    def get(self, key: tuple[str, ...]) -> Any:
        return _load(self.home.path(*self._place(key)))

    def put(self, key: tuple[str, ...], value: Any) -> None:
        place = self._place(key)
        path = self.home.path(*place)
        if not os.path.isdir(os.path.dirname(path)):
            self.home.make(*place[:-1])
        content = marshal.dumps(value, _MARSHAL_VERSION)
        write_whole(path, content + digests.of_bytes(content))

    def remove(self, key: tuple[str, ...]) -> None:
        try:
            os.unlink(self.home.path(*self._place(key)))
        except FileNotFoundError:
            return

    def values(self) -> Iterator[Any]:
        for folder, _, names in os.walk(self.home.path(self.name)):
            for name in names:
                if "." not in name and (value := _load(os.path.join(folder, name))) is not None:
                    yield value


class Memo(FileStore):
    """A cache of answers that can be worked out again. Each build of smartcc has its own."""

    def __init__(self, home: Home, name: str = "") -> None:
        super().__init__(home, name or f"memo-{builds.name(home)}")

    def put(self, key: tuple[str, ...], value: Any) -> None:
        try:
            super().put(key, value)
        except OSError:  # a full or read-only disk only makes the next call slower
            return

    def folder_for(self, key: tuple[str, ...]) -> str:
        """Create and return a folder for an answer that must be a file."""
        return self.home.make(self.name, "files", digests.of_words(key))

    def recall(self, key: tuple[str, ...], work_out: Callable[[], T], basis: object = None) -> T:
        """Return the cached answer, or call ``work_out`` if there is none or ``basis`` changed."""
        kept: tuple[T, object] | None = self.get(key)
        if kept is None or kept[1] != basis:
            kept = work_out(), basis
            self.put(key, kept)
        return kept[0]


def cache_name(home: Home) -> str:
    """Return the name of the store for large answers, which is evicted first at the disk limit."""
    return f"cache/{builds.name(home)}"


def write_whole(path: str, content: bytes) -> None:
    """Replace a file in one step."""
    passing = f"{path}.{os.urandom(6).hex()}"
    try:
        with open(passing, "wb") as file:
            file.write(content)
        os.replace(passing, path)
    except BaseException:
        if os.path.exists(passing):
            os.unlink(passing)
        raise


def stamp(path: str) -> str:
    """Return text that changes when the file does, or "" if the file is missing or empty."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}" if status.st_size else ""


def is_unicode(text: str) -> bool:
    """Whether the text has no surrogates, which Python uses for bytes that are not UTF-8."""
    return text.isascii() or not any("\ud800" <= letter <= "\udfff" for letter in text)


def _load(path: str) -> Any:
    """Return the value in a file, or None if the file is missing or damaged.

    marshal may take minutes and gigabytes on garbage, so the digest after the value is checked
    first.
    """
    try:
        with open(path, "rb") as file:
            whole = file.read()
    except OSError:
        return None
    content, digest = whole[: -digests.SIZE], whole[-digests.SIZE :]
    return marshal.loads(content) if digests.of_bytes(content) == digest else None
