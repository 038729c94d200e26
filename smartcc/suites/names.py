"""The names by which projects set their tests, benchmarks and examples apart."""

from __future__ import annotations

import re

_FOR_TESTS = re.compile(
    r"""(?ix) (^|/)(t|tests?|testing|testsuite|unit_?tests?|bench\w*|examples?|fuzz\w*)/
    | (^|/)(_?test|check[-_]|bench|fuzz)[^/]*$
    | ([-_.]|unit|perf|run|self)(tests?|bench|fuzz\w*|spec)([-_.\d][^/]*)?$"""
)


def is_for_tests(path: str) -> bool:
    """The path is relative, since the folders above a project say nothing of it."""
    return bool(_FOR_TESTS.search(path))
