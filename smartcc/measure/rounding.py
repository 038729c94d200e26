"""Comparing outputs where the user has allowed floating-point results to change."""

from __future__ import annotations

import math
import re
from itertools import zip_longest

_DECIMAL = re.compile(rb"(?<![\d.])-?\d{1,400}\.(\d{1,400})(?:[eE]([-+]?\d{1,3}))?(?!\d)")
RELATIVE_TOLERANCE = 1e-6


def agree(first: bytes, second: bytes) -> bool:
    """Whether two texts are the same but for the rounding of their decimal fractions."""
    if first == second:
        return True
    first_at = second_at = 0
    for one, other in zip_longest(_DECIMAL.finditer(first), _DECIMAL.finditer(second)):
        if not (one and other and _are_close(one, other)):
            return False
        if first[first_at : one.start()] != second[second_at : other.start()]:
            return False
        first_at, second_at = one.end(), other.end()
    return first[first_at:] == second[second_at:]


def _are_close(one: re.Match[bytes], other: re.Match[bytes]) -> bool:
    """Compare two decimal numbers.

    The last printed digit may be one off, however small the true difference.
    """
    last_digit = min(int(each[2] or 0) - len(each[1]) for each in (one, other))
    slack = float(f"1.01e{last_digit}")
    return math.isclose(float(one[0]), float(other[0]), rel_tol=RELATIVE_TOLERANCE, abs_tol=slack)
