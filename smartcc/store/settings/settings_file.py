"""Reading and checking a settings file. This is slow to import, so its answers are remembered."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from typing import Any

from smartcc.store.settings import amounts, patterns, toml
from smartcc.store.settings.keys import (
    CHOICES,
    DEFAULTS,
    MAX_FILE_BYTES,
    PROJECT_FILE,
    PROJECT_KEYS,
)
from smartcc.toolchain.knobs import ALLOW_WORDS

_MOST_FAULTS = 5
_NOUNS = {"mode": "a mode", "effort": "an effort"}


def parse(path: str, content: bytes, keys: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
    """Return the valid settings, and a message for each fault. Keys and modes ignore case."""
    try:
        table = toml.parse(path, content, MAX_FILE_BYTES)
    except ValueError as error:
        return {}, [str(error)]
    text = content.decode("utf-8-sig")
    values: dict[str, Any] = {}
    faults: list[str] = []
    seen: set[str] = set()
    for spelling, value in table.items():
        key = spelling.strip().lower()
        if len(faults) >= _MOST_FAULTS and (key in seen or key not in keys):
            continue  # advice takes time, and this would not be shown
        seen.add(key)
        try:
            if known_key(spelling, keys) in values:
                raise ValueError(f"'{key}' is set twice")
            values[key] = checked(key, value)
        except ValueError as error:
            if len(faults) < _MOST_FAULTS:
                faults.append(f"{path}:{_line_of(spelling, text)}: {error}")
    return values, faults


def known_key(spelling: str, keys: Sequence[str]) -> str:
    key = spelling.strip().lower()
    if key in keys:
        return key
    if key in DEFAULTS:
        place = PROJECT_FILE if key in PROJECT_KEYS else "the user's config.toml"
        raise ValueError(f"'{key}' may be set only in {place}")
    raise ValueError(f"'{spelling[:40]}' is not a setting; {_advice(key, keys)}")


def checked(key: str, value: Any) -> Any:
    """Return the value in its clean form, or raise a ValueError that says what is wrong."""
    if key == "stock":
        return _patterns([value] if isinstance(value, str) else value)
    if key == "allow":
        words = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        return ",".join(sorted(listed(words, ALLOW_WORDS)))
    if key in amounts.READERS:
        amounts.READERS[key](str(value))
        return str(value).strip()
    if key in CHOICES and (word := str(value).strip().lower()) not in CHOICES[key]:
        noun = _NOUNS.get(key, f"a value of {key}")
        raise ValueError(f"'{word[:40]}' is not {noun}; {_advice(word, CHOICES[key])}")
    if not isinstance(value, str) or "\0" in value:
        raise ValueError(f"'{key}' must be text in quotes")
    return word if key in CHOICES else value.strip()


def listed(text: str, valid: Sequence[str]) -> frozenset[str]:
    """Parse names that are separated by commas or spaces. Raise ValueError for an unknown one."""
    names = frozenset(text.lower().replace("_", "-").replace(",", " ").split())
    if unknown := sorted(names - set(valid)):
        raise ValueError(f"'{unknown[0][:40]}' is not a choice here; {_advice(unknown[0], valid)}")
    return names


def _patterns(value: Any) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise ValueError("'stock' must be a list of patterns, such as [\"third_party/**\"]")
    lines = [each[1:] if each.startswith("./") else each for each in map(str.strip, value)]
    patterns.parse(lines)  # a malformed pattern is a ValueError
    return lines


def nearest(word: str, valid: Sequence[str]) -> str:
    return difflib.get_close_matches(word[:40], valid, n=1, cutoff=0)[0]


def _advice(word: str, valid: Sequence[str]) -> str:
    return f"the nearest is '{nearest(word, valid)}', of {', '.join(valid)}"


def _line_of(key: str, text: str) -> int:
    for number, line in enumerate(text.split("\n"), 1):
        start = line.lstrip(" \t[\"'")
        if start.startswith(key) and start[len(key) :].lstrip(" \t\"'").startswith(("=", ".", "]")):
            return number
    return 1
