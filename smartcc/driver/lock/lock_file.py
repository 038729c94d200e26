"""Reading and checking a smartcc.lock. It comes from other people, so nothing in it is trusted."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from smartcc.driver.lock import macros
from smartcc.store.settings import toml
from smartcc.toolchain.recipe import Recipe

# Format 3 added direct calls. Format 4 added digests for macros' values, and unity builds.
# Format 5 added the allocator for small blocks, and the fast paths. Format 6 added recipes that
# name the portable profile.
FORMAT, FORMAT_WITH_FAST_PATHS = 6, 5
FORMAT_WITH_DIGESTS, FORMAT_WITH_DIRECT_CALLS, PLAIN_FORMAT = 4, 3, 2
MAX_BYTES = 16 << 20
Entry = dict[str, Any]
Tables = dict[str, list[Entry]]
Check = Callable[[Any], object]


def _text(pattern: str) -> Check:
    return lambda value: (
        isinstance(value, str) and re.fullmatch(pattern, value, re.DOTALL | re.ASCII)
    )


def _list_of(check: Check) -> Check:
    return lambda value: isinstance(value, list) and all(map(check, value))


def _is_inside(value: Any) -> bool:
    return bool(_text(r"[^/\0][^\0]*")(value)) and ".." not in PurePosixPath(value).parts


_ANY, _WORD, _DIGEST = _text(".*"), _text(r"\w[\w.+-]*"), _text("[0-9a-f]{32}")
_PROCESSOR = {
    "arch": _WORD,
    "tune": _WORD,
    "caches": _list_of(lambda size: type(size) is int and size >= 0),
    "has": _list_of(_WORD),
}
_SHARED = {"compiler": _text(r"(gcc|clang) [\d.]+"), "recipe": _ANY}
_REQUIRED = {
    "unit": {"source": _is_inside, "options": _list_of(_ANY), **_SHARED},
    "link": {"output": _is_inside, **_SHARED},
}
_OPTIONAL: dict[str, Check] = {
    "profile": _DIGEST,
    "after_edit": _ANY,
    "inputs": _list_of(_is_inside),
    "content": _DIGEST,
    "processor": lambda value: (
        isinstance(value, dict)
        and value.keys() == _PROCESSOR.keys()
        and all(check(value[name]) for name, check in _PROCESSOR.items())
    ),
}
# "twins" is the stored name for the list of sources whose LTO objects a link takes.
_OPTIONAL_FOR_LINKS = {"twins": _list_of(_is_inside), "overrides": _list_of(_text(r"[\w.$]+"))}


def key_of(entry: Entry) -> tuple[str, ...]:
    return entry.get("source") or entry["output"], entry["compiler"], *entry.get("options", ())


def read(path: str) -> Tables:
    """Return the ``unit`` and ``link`` entries, or raise a ValueError naming the file and fault."""
    with open(path, "rb") as file:
        document = toml.parse(path, file.read(MAX_BYTES + 1), MAX_BYTES)
    try:
        if type(found := document.pop("format", None)) is not int:
            raise ValueError("it does not give its format")
        if found > FORMAT:
            raise ValueError(f"it has format {found}, from a newer smartcc")
        if unknown := sorted(document.keys() - _REQUIRED.keys()):
            raise ValueError(f"'{unknown[0][:40]}' is neither unit nor link")
        return {kind: _checked(kind, document.get(kind, [])) for kind in _REQUIRED}
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def without_values(tables: Tables) -> Tables:
    """Replace macros' values by digests. Up to format 3, the options held the values themselves."""
    units = [each | {"options": macros.without_values(each["options"])} for each in tables["unit"]]
    return tables | {"unit": units}


def index(path: str) -> dict[str, Any]:
    """Return the lock's ``links``, its ``units`` by source, and any ``fault`` in reading it.

    If there is a fault, the other two are empty.
    """
    try:
        tables = without_values(read(path))
    except (OSError, ValueError) as error:
        fault = f"{path}: {error.strerror}" if isinstance(error, OSError) else str(error)
        return {"fault": fault, "links": [], "units": {}}
    units: Tables = {}
    for entry in tables["unit"]:
        units.setdefault(entry["source"], []).append(entry)
    return {"fault": "", "links": tables["link"], "units": units}


def _checked(kind: str, entries: Any) -> list[Entry]:
    if not _list_of(lambda entry: isinstance(entry, dict))(entries):
        raise ValueError(f"each {kind} must be a [[{kind}]] table")
    seen: set[tuple[str, ...]] = set()
    for number, entry in enumerate(entries, 1):
        try:
            _check(entry, _REQUIRED[kind], _OPTIONAL if kind == "unit" else _OPTIONAL_FOR_LINKS)
            if key_of(entry) in seen:
                raise ValueError(f"{key_of(entry)[0]} is there twice")
            seen.add(key_of(entry))
        except ValueError as error:
            raise ValueError(f"in {kind} {number}, {error}") from None
    return list(entries)


def _check(entry: Entry, required: dict[str, Check], optional: dict[str, Check]) -> None:
    for name, value in entry.items():
        if not (check := (required | optional).get(name)):
            raise ValueError(f"'{name[:40]}' is not a key")
        if not check(value):
            raise ValueError(f"'{name}' is not as `smartcc lock` writes it")
    family = entry.get("compiler", "").partition(" ")[0]
    needed = set(required)
    if not needed - entry.keys():
        texts = entry["recipe"], entry.get("after_edit", "")
        for recipe in (Recipe.parse(text, family) for text in texts):
            needed |= {"profile"} if recipe.has_own_profile else set()
            needed |= {"processor"} if recipe.is_for_this_processor else set()
        edited = {"after_edit", "inputs", "content"}
        needed |= edited if edited & entry.keys() else set()
    if missing := sorted(needed - entry.keys()):
        raise ValueError(f"'{missing[0]}' is missing")
