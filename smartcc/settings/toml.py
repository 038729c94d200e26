"""TOML as people save it, and its faults in their words."""

from __future__ import annotations

import re
import tomllib
from typing import Any


def parse(path: str, content: bytes, most_bytes: int) -> dict[str, Any]:
    """A ValueError names the file, and the line where there is one."""
    if len(content) > most_bytes:
        size = f"{most_bytes >> 20} MiB" if most_bytes >> 20 else f"{most_bytes >> 10} KiB"
        raise ValueError(f"{path}: the file is larger than {size}")
    try:
        return tomllib.loads(text := content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{path}: the file is not UTF-8; save it as that") from None
    except RecursionError:
        raise ValueError(f"{path}: the file nests too deeply") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(_syntax_fault(path, text, str(error))) from None


def _syntax_fault(path: str, text: str, message: str) -> str:
    cause, _, place = message.partition(" (at ")
    lines = text.split("\n")
    number = int(found[1]) if (found := re.match(r"line (\d+)", place)) else len(lines)
    if lines[number - 1].startswith(("<<<<<<<", "=======", ">>>>>>>")):
        cause = "a merge conflict is unresolved"
    elif cause == "Invalid value":
        cause = 'a value is not valid; text needs plain double quotes, as in key = "text"'
    return f"{path}:{number}: {cause}"
