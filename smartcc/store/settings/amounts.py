"""Times, sizes and shares as people type them."""

from __future__ import annotations

import math
import re

_NUMBER = r"\s*(\d+(?:\.\d+)?)\s*"
_DURATION = re.compile(rf"(?:{_NUMBER}h)?(?:{_NUMBER}m)?(?:{_NUMBER}s?)?")
_SIZE = re.compile(rf"{_NUMBER}([kmgt])(i?)b?")


def seconds(text: str) -> float:
    match = _DURATION.fullmatch(text.strip().lower())
    parts = [float(part or 0) for part in match.groups()] if match else [0.0] * 3
    if not (total := parts[0] * 3600 + parts[1] * 60 + parts[2]):
        raise ValueError(f"'{text[:40]}' is not a time such as 90, 90s, 5m or 1h30m")
    return total


def size(text: str) -> float:
    if not (match := _SIZE.fullmatch(text.strip().lower())):
        raise ValueError(f"'{text[:40]}' is not a size such as 500MB or 2GB")
    return float(match[1]) * math.pow(1024 if match[3] else 1000, "kmgt".index(match[2]) + 1)


def percent(text: str) -> float:
    match = re.fullmatch(f"{_NUMBER}%?", text.strip())
    if not match or float(match[1]) > 100:
        raise ValueError(f"'{text[:40]}' is not a share from 0% to 100%")
    return float(match[1])


READERS = {
    "background_budget": seconds,
    "background_busy": percent,
    "disk_limit": size,
    "test_silence": seconds,
}
