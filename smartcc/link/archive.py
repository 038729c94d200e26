"""Static libraries in GNU's format, ordinary and thin."""

from __future__ import annotations

import os

MAGIC, THIN_MAGIC = b"!<arch>\n", b"!<thin>\n"
_HEADER_SIZE = 60
_INDEX_WIDTHS = {b"/": 4, b"/SYM64/": 8}  # the bytes of a number in each kind of symbol index
_LONG_NAMES = b"//"


class _Archive:
    """A parsed archive.

    ``places`` maps the offset of each member's header, as the index gives it, to the member's
    number.
    """

    def __init__(self, path: str) -> None:
        self.members: list[tuple[str, bytes]] = []
        self.places: dict[int, int] = {}
        self.index_name = self.index = b""
        try:
            self._read(path)
        except OSError as error:
            raise ValueError(f"cannot read {error.filename}: {error.strerror}") from None
        except ValueError as error:
            raise ValueError(f"cannot read the archive {path}: {error}") from None

    def _read(self, path: str) -> None:
        whole = _content(path)
        if not whole.startswith((MAGIC, THIN_MAGIC)):
            raise ValueError("it does not start as one")
        at, names = len(MAGIC), b""
        while at < len(whole):
            start = at + _HEADER_SIZE
            name, length = whole[at : at + 16].rstrip(), whole[at + 48 : at + 58].strip()
            if whole[at + 58 : start] != b"`\n" or not length.isdigit():
                raise ValueError(f"the header at byte {at} is damaged")
            is_member = name != _LONG_NAMES and name not in _INDEX_WIDTHS
            is_outside = is_member and whole.startswith(THIN_MAGIC)
            size = 0 if is_outside else int(length)
            if len(content := whole[start : start + size]) < size:
                raise ValueError("it is cut short")
            if is_member:
                file = _member_name(name, names)
                if is_outside:
                    content = _content(os.path.join(os.path.dirname(path), file))
                self.places[at] = len(self.members)
                self.members.append((file, content))
            elif name == _LONG_NAMES:
                names = content
            else:
                self.index_name, self.index = name, content
            at = start + size + size % 2


def members(path: str | os.PathLike[str]) -> list[tuple[str, bytes]]:
    """Return each member's name and content, in order.

    In a thin archive, the names are paths relative to the archive's folder.
    """
    return _Archive(os.fspath(path)).members


def rewrite(
    path: str | os.PathLike[str], contents: dict[int, bytes], output: str | os.PathLike[str]
) -> None:
    """Write an ordinary copy of an archive, replacing the members numbered in ``contents``.

    The copy keeps the original's symbol index, because ``ar`` needs a plugin to index LTO objects.
    """
    archive = _Archive(os.fspath(path))
    names, records = bytearray(), []
    for number, (name, content) in enumerate(archive.members):
        records.append(_record(b"/%d" % len(names), contents.get(number, content)))
        names += os.fsencode(os.path.basename(name)) + b"/\n"
    head = [_record(_LONG_NAMES, bytes(names))] if names else []
    if archive.index:
        starts = [len(MAGIC) + len(_record(b"", archive.index)) + sum(map(len, head))]
        for record in records:
            starts.append(starts[-1] + len(record))
        moved = {old: starts[number] for old, number in archive.places.items()}
        try:
            index = _moved_index(archive.index, _INDEX_WIDTHS[archive.index_name], moved)
        except (KeyError, OverflowError):
            raise ValueError(f"the symbol index of {path} does not fit its members") from None
        head.insert(0, _record(archive.index_name, index))
    with open(output, "wb") as file:
        file.writelines([MAGIC, *head, *records])


def _moved_index(index: bytes, width: int, moved: dict[int, int]) -> bytes:
    end = width * (int.from_bytes(index[:width], "big") + 1)
    offsets = (int.from_bytes(index[at : at + width], "big") for at in range(width, end, width))
    corrected = b"".join(moved[each].to_bytes(width, "big") for each in offsets)
    return index[:width] + corrected + index[end:]


def _record(name: bytes, content: bytes) -> bytes:
    header = b"%-16s%-12d%-6d%-6d%-8d%-10d`\n" % (name, 0, 0, 0, 644, len(content))
    return header + content + (b"\n" if len(content) % 2 else b"")


def _member_name(field: bytes, names: bytes) -> str:
    if not field.startswith(b"/") and field.endswith(b"/"):
        return os.fsdecode(field[:-1])
    # GNU ar leaves a short name's last character in the field of a thin archive's member.
    start = field[1:15].strip()
    if field.startswith(b"/") and start.isdigit() and (end := names.find(b"/\n", int(start))) > 0:
        return os.fsdecode(names[int(start) : end])
    raise ValueError(f"{os.fsdecode(field)!r} is not the name of a member in GNU's format")


def _content(path: str) -> bytes:
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe would be used up
        raise ValueError(f"{path} is not a regular file")
    with open(path, "rb") as file:
        return file.read()
