"""Recognising a project's tests, the code that it bundles, and compilers by their names.

Each path here is relative, since the folders above a project say nothing of it.
"""

from __future__ import annotations

import re

_FOR_TESTS = re.compile(
    r"""(?ix) (^|/)(t|tests?|testing|testsuite|unit_?tests?|bench\w*|examples?|fuzz\w*)/
    | (^|/)(_?test|check[-_]|bench|fuzz)[^/]*$
    | ([-_.]|unit|perf|run|self)(tests?|bench|fuzz\w*|spec)([-_.\d][^/]*)?$"""
)
_BUNDLED = r"""(?ix) (^|/)((?<!release/)_?deps  # but not the folder in which Cargo links
    | subprojects|vendor(ed)?|extern(als?)?|(third|3rd)[-_]?party
    | vcpkg_installed
    | (google(test|mock)|gtest|gmock|catch2|cmocka|doctest|cpputest)([-_.][^/]*)?)/"""
_COMPILER = r"""(?x) cc1(plus|obj)? | lto1\S* | collect2 | smartc(c|\+\+)
    | (\w+-)*( (g?cc|[cg]\+\+|clang(\+\+)?)(-[\d.]+)? | ld(\.(bfd|gold|lld|mold))? )"""


def is_for_tests(path: str) -> bool:
    """Whether the path is named like a test, a benchmark or an example."""
    return bool(_FOR_TESTS.search(path))


def is_bundled(path: str) -> bool:
    """Whether the path lies in the folder of a dependency or a test framework."""
    return bool(re.search(_BUNDLED, path))


def is_compiler(process_name: str) -> bool:
    """Whether the process is a compiler or a linker, and not a tool such as clang-tidy."""
    return bool(re.fullmatch(_COMPILER, process_name))
